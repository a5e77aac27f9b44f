package soak

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/internal/fleettest"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/store"
)

var liveHours = flag.Int("live-hours", 4, "hours that the live soak lasts")

// An observer is one reader of a pod. What it is shown must be right, and never less than before.
type observer struct {
	name        string
	look        func() view
	steps, live int
	versions    map[string]bool
}

func observe(p *pod, name string) []*observer {
	api := func() (v view) {
		body, err := p.get("/v1/ranking?live=true&size=1000")
		must(p.t, cmp.Or(err, json.Unmarshal(body, &v)))
		return v
	}
	storefront := func() (v view) {
		_, _ = io.WriteString(p.ask, "\n")
		must(p.t, p.tallies.Decode(&v))
		return v
	}
	return []*observer{{name: name + "'s sidecar", look: api, versions: map[string]bool{}}, {name: name + "'s storefront", look: storefront, versions: map[string]bool{}}}
}

func TestLiveSoak(t *testing.T) {
	server := fleettest.StartS3(t)
	runLiveSoak(t, server.Network, server.Location("live"))
}

func TestLiveSoakOnGoogleCloudStorage(t *testing.T) {
	network, location, _ := fleettest.StartGCS(t)
	runLiveSoak(t, network, location)
}

func runLiveSoak(t *testing.T, server *fleettest.Network, location string) {
	program, work, random := buildProgram(t), t.TempDir(), rand.New(rand.NewPCG(*seed, 3))
	t.Setenv("TMPDIR", t.TempDir())
	job := liveJob{Orders: filepath.Join(work, "orders.csv"), State: filepath.Join(work, "ledger"), Store: location, Keys: filepath.Join(work, "ranks")}
	must(t, run(t.Context(), program, "keygen", job.Keys))
	month, after := liveLog(random, *liveHours*int(time.Hour/stepEvery))
	log, err := os.Create(job.Orders)
	must(t, err)
	defer log.Close()
	write := func(rows []sale) {
		for _, row := range rows {
			_, err := fmt.Fprint(log, row)
			must(t, err)
		}
	}
	_, _ = log.WriteString("order,product,time,quantity,category\n")
	write(month)

	var running *exec.Cmd
	var messages bytes.Buffer
	restart := func() {
		kill(running)
		encoded, _ := json.Marshal(job)
		running = exec.Command(os.Args[0])
		running.Env, running.Stderr = append(os.Environ(), livePublisherJob+"="+string(encoded)), &messages
		must(t, running.Start())
	}
	defer func() {
		if kill(running); t.Failed() {
			t.Logf("the publishers said:\n%s", &messages)
		}
	}()
	warm, err := store.Open(location) // a new server can take many seconds over its first writes
	must(t, err)
	must(t, warm.Put(t.Context(), "warm", io.NewSectionReader(strings.NewReader("."), 0, 1)))
	job.Began = time.Now()
	restart()
	var pods []*pod
	var observers []*observer
	for i := range 2 {
		p := newPod(t, program, location, "--live", "--retain", "3", "--public-key", job.Keys+".pub", "--timeout", "1s")
		p.startSidecar()
		eventually(t, "the sidecar is ready", func() bool { _, err := p.get("/readyz"); return err == nil })
		p.startStorefront(liveClientDir)
		pods, observers = append(pods, p), append(observers, observe(p, fmt.Sprint("pod ", i))...)
	}

	mishaps, network := map[fleettest.Mishap]int{}, rand.New(rand.NewPCG(*seed, 4))
	server.Set(func(r *http.Request) fleettest.Mishap {
		if network.IntN(12) > 0 || !strings.Contains(r.URL.Path, manifest.LiveWhole) {
			return fleettest.None
		}
		m := []fleettest.Mishap{fleettest.Dropped, fleettest.Flipped, fleettest.Busy, fleettest.AnswerLost}[network.IntN(4)]
		mishaps[m]++
		return m
	})
	look := func() (least int) {
		least = len(after)
		for _, o := range observers {
			v := o.look()
			steps, err := v.stepsIn(month, after)
			if err != nil || steps < o.steps {
				t.Fatalf("%s had %d steps, and now %d over %s (live: %v): %v", o.name, o.steps, steps, v.Version, v.Live, err)
			}
			if o.steps, least = steps, min(least, steps); v.Live {
				o.live, o.versions[v.Version] = o.live+1, true
			}
		}
		return least
	}
	kills, nextKill := 0, time.Now()
	for written := 0; written < len(after); time.Sleep(10 * time.Millisecond) {
		due := min(2*int(job.now().Sub(opening)/stepEvery), len(after))
		write(after[written:due])
		written = due
		if look(); time.Now().Before(nextKill) {
			continue
		}
		switch p := pods[random.IntN(len(pods))]; kills % 3 {
		case 0:
			p.crash()
		case 1:
			kill(p.storefront)
			p.startStorefront(liveClientDir)
		case 2:
			restart()
		}
		kills, nextKill = kills+1, time.Now().Add(time.Duration(random.IntN(1500))*time.Millisecond)
	}
	eventually(t, "every pod has every order", func() bool { return look() == len(after)/2 })
	server.Set(nil)
	t.Logf("%d kills; mishaps: %v", kills, mishaps)
	for _, o := range observers {
		if t.Logf("%s: %d live answers over %d versions", o.name, o.live, len(o.versions)); len(o.versions) < 2 {
			t.Errorf("%s did not see live ranks cross an hour", o.name)
		}
	}
}
