package sidecar

import (
	"errors"
	"slices"

	"github.com/salesrank/salesrank/client"
)

// lookUp reads a batch of products into c.products, and their badges into c.badges.
func (s *Server) lookUp(c *call) error {
	if err := c.readProducts(); err != nil {
		return err
	}
	snap, err := s.snapshot(c)
	if err != nil {
		return err
	}
	c.badges, err = snap.BatchBadges(c.badges, c.products)
	return err
}

func (s *Server) badges(c *call) error {
	if err := s.lookUp(c); err != nil {
		return err
	}
	body := append(c.body, `,"products":[`...)
	for i, product := range c.products {
		body = appendText(separate(body), `{"product":`, product)
		body = append(appendBadges(body, c.badges[i]), '}')
	}
	c.body = append(body, "]}\n"...)
	return nil
}

func (s *Server) best(c *call) error {
	if err := s.lookUp(c); err != nil {
		return err
	}
	c.body = append(c.body, `,"products":[`...)
	for i, product := range c.products {
		c.body = appendText(separate(c.body), `{"product":`, product)
		c.appendOneBadge(client.BestBadge(c.badges[i]))
		c.body = append(c.body, '}')
	}
	c.body = append(c.body, "]}\n"...)
	return nil
}

func (s *Server) rank(c *call) error {
	product, err := c.product()
	if err != nil {
		return err
	}
	snap, err := s.snapshot(c)
	if err != nil {
		return err
	}
	badge, ranked, err := snap.BadgeIn(c.category(), product)
	if err != nil {
		return err
	}
	c.body = appendText(c.body, `,"product":`, product)
	c.appendOneBadge(badge, ranked)
	c.body = append(c.body, "}\n"...)
	return nil
}

func (c *call) appendOneBadge(badge client.Badge, ranked bool) {
	c.body = append(c.body, `,"badge":`...)
	if !ranked {
		c.body = append(c.body, "null"...)
		return
	}
	c.body = appendBadge(c.body, &badge)
	c.body = append(appendText(c.body, `,"headline":`, client.Headline(badge)), '}')
}

// history gives a product's badges in the version asked for and in the retained
// ones before it, oldest first.
func (s *Server) history(c *call) error {
	product, err := c.product()
	if err != nil {
		return err
	}
	newest, err := s.snapshot(c)
	if err != nil {
		return err
	}
	snaps := []*client.Snapshot{newest}
	retained := s.client.Versions()
	retained = retained[1+slices.IndexFunc(retained, func(v client.Version) bool { return v.Name == newest.Version() }):]
	for _, version := range retained[:min(len(retained), s.options.History-1)] {
		if version.AsOf.After(newest.AsOf()) {
			continue // newest was retired just now
		}
		snap, err := s.client.SnapshotAt(version.Name)
		if errors.Is(err, client.ErrVersionGone) || errors.Is(err, client.ErrCorrupt) || errors.Is(err, client.ErrStale) {
			continue
		} else if err != nil {
			return err
		}
		snaps = append(snaps, snap)
	}

	c.body = append(appendText(c.body, `,"product":`, product), `,"versions":[`...)
	for _, snap := range slices.Backward(snaps) {
		badges, err := snap.Badges(product)
		if err != nil {
			return err
		}
		c.body = appendOpening(separate(c.body), snap.Version(), snap.AsOf())
		c.body = append(appendBadges(c.body, badges), '}')
	}
	c.body = append(c.body, "]}\n"...)
	c.setETag(contentTag(c.body)) // it also changes when an older version is pruned
	return nil
}
