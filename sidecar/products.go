package sidecar

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/label"
	"github.com/salesrank/salesrank/rankfile"
)

// lookUp reads a batch of products into c.products, and their badges into c.badges.
func (s *Server) lookUp(c *call) (*client.Snapshot, error) {
	if err := c.readProducts(); err != nil {
		return nil, err
	}
	snap, err := s.snapshot(c)
	if err != nil {
		return nil, err
	}
	c.badges, err = snap.BatchBadges(c.badges, c.products)
	return snap, err
}

// appendProduct appends the members that name a product, and its parent if it is a ranked variant.
func (c *call) appendProduct(snap *client.Snapshot, product string, ranked bool) error {
	if c.body = appendText(c.body, `"product":`, product); !ranked {
		return nil
	}
	parent, err := snap.Parent(product)
	if parent != "" {
		c.body = appendText(c.body, `,"parent":`, parent)
	}
	return err
}

func (s *Server) badges(c *call) error {
	snap, err := s.lookUp(c)
	if err != nil {
		return err
	}
	language := c.language()
	c.body = append(c.body, `,"products":[`...)
	for i, product := range c.products {
		c.body = append(separate(c.body), '{')
		if err := c.appendProduct(snap, product, len(c.badges[i]) > 0); err != nil {
			return err
		}
		c.body = append(appendBadges(c.body, c.badges[i], language), '}')
	}
	c.body = append(c.body, "]}\n"...)
	return nil
}

func (s *Server) best(c *call) error {
	snap, err := s.lookUp(c)
	if err != nil {
		return err
	}
	language := c.language()
	c.body = append(c.body, `,"products":[`...)
	for i, product := range c.products {
		c.body = append(separate(c.body), '{')
		badge, ranked := client.BestBadge(c.badges[i])
		if err := c.appendOneBadge(snap, product, badge, ranked, language); err != nil {
			return err
		}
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
	c.body = append(c.body, ',')
	err = c.appendOneBadge(snap, product, badge, ranked, c.language())
	c.body = append(c.body, "}\n"...)
	return err
}

// appendOneBadge appends a product and its badge. If the request has a rule for the Best
// Seller mark, a first place that does not meet it gets a plain headline.
func (c *call) appendOneBadge(snap *client.Snapshot, product string, badge client.Badge, ranked bool, language *label.Language) error {
	units, errUnits := c.number("min_units", 0, 0, math.MaxInt32)
	size, errSize := c.number("min_list_size", 0, 0, rankfile.MaxProducts)
	if err := cmp.Or(errUnits, errSize, c.appendProduct(snap, product, ranked)); err != nil {
		return err
	}
	if c.body = append(c.body, `,"badge":`...); !ranked {
		c.body = append(c.body, "null"...)
		return nil
	}
	plain, marked := client.Badge.String, client.Headline
	if language != nil {
		plain, marked = language.Badge, language.Headline
	}
	c.body = appendBadge(c.body, &badge, language)
	if units > 0 || size > 0 {
		_, earned, err := snap.BestSeller(product, client.BestSellerRule{MinUnits: int64(units), MinListSize: size})
		if err != nil {
			return err
		} else if earned = earned && badge.Rank == 1 && badge.Of >= size; !earned {
			marked = plain
		}
		c.body = strconv.AppendBool(append(c.body, `,"best_seller":`...), earned)
	}
	c.body = append(appendText(c.body, `,"headline":`, marked(badge)), '}')
	return nil
}

// searchDepth is how many of the best products' titles a search reads.
const searchDepth = 200_000

// titles finds products by a part of their stored titles, in any letter case.
func (s *Server) titles(c *call) error {
	size, err := c.number("size", 50, 1, maxPageSize)
	if err != nil {
		return err
	}
	text := strings.ToLower(string(c.query.Peek("search")))
	if text == "" {
		return badf("no text to look for: add ?search=TEXT")
	}
	snap, category, err := s.list(c)
	if err != nil {
		return err
	}
	var whole, partial []client.Row
	read, titled := 0, false
	for row, err := range snap.Rows(category.ID) {
		if err != nil {
			return err
		}
		if title := strings.ToLower(row.Title); title == text {
			whole = append(whole, row)
		} else if len(partial) < size && strings.Contains(title, text) {
			partial = append(partial, row)
		}
		titled = titled || row.Title != ""
		if read++; read == searchDepth || len(whole) == size || read == maxPageSize && !titled {
			break
		}
	}
	rows := append(whole, partial...)
	c.body = append(appendRows(c.body, `,"rows":`, rows[:min(size, len(rows))]), "}\n"...)
	return nil
}
