package publisher

import (
	"context"
	"fmt"
	"time"
)

// Rollback serves a listed version at once, and withdraws those published after
// it. With no version named, it cancels a pending activation or else goes one
// good version back. With pin, later publishes are stored but not served.
// Live ranks are off until a later version is served.
func (p *Publisher) Rollback(ctx context.Context, to string, pin bool) (Status, error) {
	c, err := p.beginPublished(ctx)
	if err != nil {
		return Status{}, err
	}
	target, ok := c.Find(to)
	switch {
	case to != "" && !ok:
		return Status{}, fmt.Errorf("%s has no version %q; 'salesrank versions' lists them", p.store, to)
	case to == "" && c.Next != "":
		target, _ = c.Find(c.Current)
	case to == "":
		if target, ok = newestGood(c.Versions[:c.Index(c.Current)]); !ok {
			return Status{}, fmt.Errorf("%s has no good version before %s to roll back to", p.store, c.Current)
		}
	}
	if whole, err := p.stores(ctx, target); err != nil {
		return Status{}, err
	} else if !whole {
		return Status{}, fmt.Errorf("%s has lost the file of %s; name another version with --to", p.store, target.ID)
	}
	at := c.Index(target.ID)
	for i := at; i < len(c.Versions); i++ {
		c.Versions[i].Withdrawn = i > at
	}
	for i := range c.Versions { // their live ranks hold the orders of the withdrawn hours
		c.Versions[i].Live = false
	}
	c.Current, c.Pinned, c.Next, c.ActivateAt = target.ID, pin, "", time.Time{}
	return c.status(), p.commit(ctx, c)
}

// Release lifts the pin and serves the newest version published since the
// rollback. If there is none, the pinned one stays until the next publish.
// Without a pin it does nothing.
func (p *Publisher) Release(ctx context.Context) (Status, error) {
	c, err := p.beginPublished(ctx)
	if err != nil {
		return Status{}, err
	}
	if !c.Pinned {
		return c.status(), nil
	}
	if newest, ok := newestGood(c.Versions); ok {
		c.Current = newest.ID
	}
	c.Pinned = false
	return c.status(), p.commit(ctx, c)
}

func (p *Publisher) beginPublished(ctx context.Context) (*change, error) {
	c, err := p.begin(ctx)
	if err == nil && c.Current == "" {
		return nil, fmt.Errorf("nothing has been published to %s", p.store)
	}
	return c, err
}
