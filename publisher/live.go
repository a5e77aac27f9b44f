package publisher

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/internal/clock"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/store"
)

const (
	// liveVersions is how many of the newest versions keep their live ranks in the store.
	liveVersions = 3
	// handover is how long a version's live ranks go on once another is current, for the
	// pods that are still fetching that.
	handover = 5 * time.Minute
)

// Live is [Publisher.Hourly], and also publishes what has moved since the hour, once in each
// period of every. The job must have a ledger. Live ranks pass no gates.
func (p *Publisher) Live(ctx context.Context, job Job, delay, every time.Duration) error {
	if every < 10*time.Millisecond || every > 10*time.Minute {
		return message.Usagef("--live %s: it must be from 10ms to 10m", every)
	} else if err := cmp.Or(job.checkHourly(delay), job.Rank.CheckLive()); err != nil {
		return err
	}
	job.Publish.live = true
	started, stopped := make(chan *stream), make(chan struct{})
	go func() {
		defer close(stopped)
		(&broadcast{Publisher: p}).run(ctx, every, started)
	}()
	var before *builder.Live
	p.hourly(ctx, job, delay, min(every, time.Minute), func(ctx context.Context, job Job) (Result, error) {
		s := &stream{every: every}
		rank := func(ctx context.Context, w io.Writer, inputs []string, opts builder.RankOptions) (summary *builder.Summary, err error) {
			summary, s.live, err = builder.RankLive(ctx, w, inputs, opts, before)
			return summary, err
		}
		result, err := p.run(ctx, job, rank, s.openBase)
		if err == nil {
			_, _ = s.next(ctx) // the long first read, which must not hold up the last hour's; a failure will come again
			select {
			case started <- s:
				before = s.live
				return result, nil
			case <-ctx.Done():
			}
		}
		if s.live != nil {
			_ = s.live.Close()
		}
		return result, err
	})
	<-stopped
	return nil
}

// A broadcast publishes the live ranks of the versions that pods may be serving.
//
// Its streams take turns, oldest first. So an increment holds every order that an earlier
// one did, whatever their versions, and a pod can change over without a step back.
type broadcast struct {
	*Publisher
	streams  []*stream
	manifest *manifest.Manifest
	tag      store.Tag
	last     time.Time // of any increment
}

func (b *broadcast) run(ctx context.Context, every time.Duration, started <-chan *stream) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	defer b.end(func(*stream) bool { return true })
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-started:
			b.end(func(old *stream) bool { return old.base.Version() == s.base.Version() })
			b.streams, b.tag = append(b.streams, s), ""
		case <-ticker.C:
		}
		b.tick(ctx)
	}
}

func (b *broadcast) tick(ctx context.Context) {
	if len(b.streams) == 0 {
		return
	}
	// Followers heed the manifest themselves, so one that cannot be read stops nothing.
	if data, tag, err := b.store.Newest(ctx, manifest.FileName, b.tag); err == nil {
		if m, err := manifest.Decode(data); err == nil {
			b.manifest, b.tag = m, tag
		}
	}
	b.end(b.over)
	for _, s := range b.streams {
		if b.manifest == nil || !b.manifest.Pinned {
			// No increment is dated before another's, even on a clock that steps back.
			now := time.UnixMicro(max(clock.Now(ctx).UnixMicro(), b.last.UnixMicro()+1))
			b.last = now
			b.report(ctx, s, s.publish(clock.With(ctx, func() time.Time { return now }), b.store, b.config.Key))
		}
	}
}

// over reports whether a stream has failed for good, or has no more readers.
func (b *broadcast) over(s *stream) bool {
	if b.tag == "" {
		return s.live.Err() != nil
	}
	m, version := b.manifest, s.base.Version()
	if version == m.CurrentAt(time.Now()) || version == m.Next || s.wanted.IsZero() {
		s.wanted = time.Now()
	}
	v, _ := m.Find(version)
	return s.live.Err() != nil || !v.Live || !m.Pinned && time.Since(s.wanted) > handover
}

func (b *broadcast) end(over func(*stream) bool) {
	b.streams = slices.DeleteFunc(b.streams, func(s *stream) bool {
		if !over(s) {
			return false
		} else if err := s.live.Close(); err != nil {
			b.warn("a copy of the ledger stays until the next hour", err)
		}
		return true
	})
}

// report logs a failure once for as long as it lasts.
func (b *broadcast) report(ctx context.Context, s *stream, err error) {
	switch log := b.config.Logger; {
	case log == nil || ctx.Err() != nil:
	case err != nil && (s.failure == nil || s.failure.Error() != err.Error()):
		log.Error("live ranks were not published; the last ones stay", "version", s.base.Version(), "error", err)
	case err == nil && s.failure != nil:
		log.Info("live ranks go on", "version", s.base.Version())
	}
	s.failure = err
}
