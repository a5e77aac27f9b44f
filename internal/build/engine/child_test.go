package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/atomicfile"
	"github.com/salesrank/salesrank/internal/build/score"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

// childVariable holds a childRun for a copy of the test binary to do.
const childVariable = "ENGINE_TEST_CHILD"

// A childRun is a run in a process of its own, which can be killed or measured.
type childRun struct {
	Orders                               []string
	State, Categories, Catalog, Previous string
	Out                                  string // if empty, the run only folds
	Rules                                score.Rules
	BuyerCap                             int64
	AsOf                                 time.Time
	FoldSize                             int  // 0 for the usual
	Stages                               bool // say when each begins
}

func TestMain(m *testing.M) {
	job := os.Getenv(childVariable)
	if job == "" {
		os.Exit(m.Run())
	}
	var c childRun
	err := json.Unmarshal([]byte(job), &c)
	if err == nil {
		fmt.Println("started")
		err = c.run(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (c childRun) run(ctx context.Context) error {
	if f, err := os.Create(os.Getenv("ENGINE_TEST_CPUPROFILE")); err == nil && pprof.StartCPUProfile(f) == nil {
		defer pprof.StopCPUProfile()
	}
	TuneCollector()
	foldSize = cmp.Or(c.FoldSize, foldSize)
	options := Options{Orders: c.Orders, State: c.State, Categories: c.Categories, Rules: c.Rules, BuyerCap: c.BuyerCap, AsOf: c.AsOf}
	if c.Out == "" {
		_, err := start(ctx, options, func(r *run) error { return r.read(ctx) })
		return err
	}
	options.Catalog = loading(c.Catalog)
	if c.Previous != "" {
		options.Previous = func(_ time.Time, use func(*rankfile.File) error) error { return loader.Read(c.Previous, use) }
	}
	if c.Stages {
		began, last := time.Now(), ""
		options.Progress = func(stage string, _, _ int64) {
			if stage != last {
				fmt.Fprintf(os.Stderr, "%6.1f s  %s\n", time.Since(began).Seconds(), stage)
			}
			last = stage
		}
	}
	return atomicfile.Write(c.Out, 0o644, func(w io.Writer) error {
		summary, err := Rank(ctx, w, options)
		if c.Stages && err == nil {
			fmt.Fprintf(os.Stderr, "%d rows, %d products\n", summary.Input.Rows, summary.Products)
		}
		return err
	})
}

// startChild starts a run, and returns once it is under way.
func (s *shop) startChild(c childRun) *exec.Cmd {
	job, err := json.Marshal(c)
	s.must(err)
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+string(job)), os.Stderr
	out, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	_, err = io.ReadFull(out, make([]byte, len("started\n")))
	s.must(err)
	return cmd
}
