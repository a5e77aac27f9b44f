package publisher

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/internal/diff"
	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/internal/table"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

// A Job ranks orders and publishes the result.
type Job struct {
	// Orders and Rank are given to [builder.Rank], with previous ranks from the
	// store's newest good version of an earlier hour.
	Orders []string
	Rank   builder.RankOptions
	// Publish is given to [Publisher.Publish].
	Publish Options
	// DayMovers gives the file movers since the store's version of 24 hours earlier,
	// which it must fetch.
	DayMovers bool
	// Out, if set, is a path at which to keep the rankfile, even if a gate refuses it.
	Out string
	// MaxSilence, if set, fails a run whose newest order is so much older than
	// its as-of time, so that a dead feed shows.
	MaxSilence time.Duration
	// Preview, with Rank.DryRun, gets how the top would change and what the gates say.
	// Such a run writes nothing to the store or to Out.
	Preview io.Writer
	// Ranked and Published, if set, are told of each of the two steps that goes well.
	Ranked    func(*builder.Summary)
	Published func(Result)
}

func (j *Job) check() error {
	if j.MaxSilence < 0 {
		return message.Usagef("--max-silence %s: it cannot be negative", j.MaxSilence)
	}
	inputs := slices.Concat(j.Orders, j.Rank.Catalog, []string{j.Rank.Categories})
	return cmp.Or(j.Rank.Check(), j.Publish.check(), table.CheckNotInput(j.Out, inputs))
}

// Run runs a job once.
func (p *Publisher) Run(ctx context.Context, job Job) (Result, error) {
	return p.run(ctx, job, builder.Rank, nil)
}

type rankFunc func(context.Context, io.Writer, []string, builder.RankOptions) (*builder.Summary, error)

// run calls written, if it is set, with the path of the file before it is published.
func (p *Publisher) run(ctx context.Context, job Job, rank rankFunc, written func(path string) error) (_ Result, err error) {
	if err := job.check(); err != nil {
		return Result{}, err
	}
	if job.Out == "" || job.Rank.DryRun {
		if job.Out, err = p.scratch.path("new.rank"); err != nil {
			return Result{}, err
		}
	}
	job.Rank.Previous = func(asOf time.Time, use func(*rankfile.File) error) error {
		return p.readPrevious(ctx, job.Rank.Name, asOf, use)
	}
	if job.DayMovers {
		job.Rank.DayBefore = func(asOf time.Time, use func(*rankfile.File) error) error {
			return p.readPrevious(ctx, job.Rank.Name, asOf.Add(-24*time.Hour+time.Second), use)
		}
	}
	var summary *builder.Summary
	err = disk.Write(job.Out, 0o444, func(w io.Writer) (err error) {
		summary, err = rank(ctx, w, job.Orders, job.Rank)
		return err
	})
	if err == nil && written != nil {
		err = written(job.Out)
	}
	if err != nil {
		return Result{}, err
	}
	if job.Ranked != nil {
		job.Ranked(summary)
	}
	if silence := summary.AsOf.Sub(summary.NewestOrder); job.MaxSilence > 0 && silence > job.MaxSilence {
		return Result{}, fmt.Errorf("the newest order is from %s, %s before the as-of time, and --max-silence is %s; is the feed alive?",
			summary.NewestOrder.Format(time.RFC3339), silence, job.MaxSilence)
	}
	if job.Rank.DryRun {
		return Result{Version: summary.Version}, p.preview(ctx, &job)
	}
	result, err := p.Publish(ctx, job.Out, job.Publish)
	if err == nil && job.Published != nil {
		job.Published(result)
	}
	return result, err
}

func (p *Publisher) readPrevious(ctx context.Context, name string, asOf time.Time, use func(*rankfile.File) error) error {
	path, err := p.previous(ctx, asOf)
	if err != nil {
		return err
	} else if path == "" {
		return use(nil)
	}
	return loader.Read(path, func(old *rankfile.File) error {
		if old.Header().Name != name {
			old = nil // that is for the gate to refuse, or Force to allow
		}
		return use(old)
	})
}

// preview returns the gates' refusal, if there would be one.
func (p *Publisher) preview(ctx context.Context, job *Job) error {
	c, err := p.begin(ctx)
	if err != nil {
		return err
	}
	w := cmp.Or(job.Preview, io.Discard)
	return readCandidate(job.Out, func(file *candidate) error {
		show := func(old *rankfile.File) error {
			text, err := diff.Preview(old, file.File)
			fmt.Fprint(w, text)
			return err
		}
		against, err := p.readNewestGood(ctx, c.Versions, show)
		if against == "" && err == nil {
			err = show(nil)
		}
		if _, listed := c.Find(file.version.ID); err == nil && !listed && !job.Publish.Force {
			err = p.gate(ctx, c.Manifest, file, job.Publish)
		}
		if err == nil {
			_, err = fmt.Fprintln(w, "The gates would let it through. This was a dry run, so nothing was changed.")
		}
		return err
	})
}
