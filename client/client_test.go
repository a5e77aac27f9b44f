package client_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

func TestFromAnEmptyDirectoryToClose(t *testing.T) {
	swaps := make(chan string, 10)
	shop := clienttest.NewShop(t, client.Option{}, client.OnSwap(func(s *client.Snapshot) { swaps <- s.Version() }))
	c := shop.Client
	if _, err := c.Badges("a"); !errors.Is(err, client.ErrNotReady) || c.Versions() != nil {
		t.Errorf("with no version: %v, %v", err, c.Versions())
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Wait(ended); !errors.Is(err, context.Canceled) || !errors.Is(err, client.ErrNotReady) {
		t.Errorf("Wait gave up with %v", err)
	}

	waited := make(chan error)
	go func() { waited <- c.Wait(t.Context()) }()
	first := shop.Publish(overall("a", "b"))
	must(t, <-waited)
	shop.Hide("b")
	second := shop.Publish(overall("b", "a"))
	if len(swaps) != 2 || <-swaps != first || <-swaps != second {
		t.Error("OnSwap was not called once for each version")
	}
	if s := c.Status(); s.Version != second || s.Swaps != 2 || s.Hidden != 1 || s.Failures != 0 || s.Err != nil || s.Stale {
		t.Errorf("status: %+v", s)
	}

	held := snapshot(t, c)
	must(t, errors.Join(c.Close(), c.Close()))
	_, lookup := c.Badges("a")
	_, older := c.SnapshotAt(first)
	for _, err := range []error{lookup, older, c.Wait(t.Context()), c.Refresh(), c.Status().Err} {
		if !errors.Is(err, client.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
	if b, err := held.Badges("a"); err != nil || len(b) != 1 || b[0].Rank != 2 || b[0].Previous != 1 || held.Previous() != first {
		t.Errorf("a snapshot after Close: %v, %v", b, err)
	}
}

func TestAgeCountsFromTheAsOfTime(t *testing.T) {
	shop := clienttest.NewShop(t)
	version := shop.PublishAt(time.Now().Add(-6*time.Hour), overall("a"))
	if s := shop.Client.Status(); s.Age < 6*time.Hour || s.Stale {
		t.Errorf("with no limit: %+v", s)
	}
	snapshot(t, shop.Client)

	restarted := open(t, shop.Dir, client.MaxAge(3*time.Hour))
	if badges, err := restarted.Badges("a"); badges != nil || !errors.Is(err, client.ErrStale) {
		t.Errorf("past the limit: %v, %v", badges, err)
	}
	if s := restarted.Status(); !s.Stale || s.Version != version || s.Age < 6*time.Hour {
		t.Errorf("past the limit: %+v", s)
	}

	shop.Publish(overall("a"))
	must(t, restarted.Wait(t.Context()))
	if _, err := restarted.SnapshotAt(version); err != nil {
		t.Errorf("an older version behind a fresh one: %v", err)
	}
}

func TestAVersionGoesStaleWithoutAScan(t *testing.T) {
	shop := clienttest.NewShop(t, client.MaxAge(time.Hour), client.Rescan(time.Hour))
	shop.PublishAt(time.Now().Add(-time.Hour+1500*time.Millisecond), overall("a"))
	eventually(t, "the limit", func() bool {
		_, err := shop.Client.Snapshot()
		return errors.Is(err, client.ErrStale)
	})
	if age := shop.Client.Status().Age; age < time.Hour {
		t.Errorf("stale at the age of %v", age)
	}
}

func TestPagingSurvivesASwap(t *testing.T) {
	shop := clienttest.NewShop(t)
	first := shop.Publish(overall("a", "b", "c", "d"))
	second := shop.Publish(overall("d", "c", "b", "a"))
	if v := shop.Client.Versions(); len(v) != 2 || v[0].Name != second || v[1].Name != first || !v[1].AsOf.Before(v[0].AsOf) || v[1].AsOf.IsZero() {
		t.Errorf("versions: %v", v)
	}
	for version, want := range map[string]string{first: "3:c 4:d", second: "3:b 4:a", "": "3:b 4:a"} {
		s, err := shop.Client.SnapshotAt(version)
		must(t, err)
		if page, err := s.Page(client.Overall, 2, 2); err != nil || brief(page.Rows) != want {
			t.Errorf("%q: %s, %v; want %s", version, brief(page.Rows), err, want)
		}
	}
	if _, err := shop.Client.SnapshotAt("20200101T000000Z-00000000"); !errors.Is(err, client.ErrVersionGone) {
		t.Error(err)
	}
}

func TestNegativeOptionsAreRefused(t *testing.T) {
	for i, option := range []client.Option{client.MaxAge(-1), client.Rescan(-1), client.KeepOpen(-1)} {
		if _, err := client.Open(t.TempDir(), option); err == nil {
			t.Errorf("option %d was accepted", i)
		}
	}
}

func TestAStorefrontLinksNoNetworkOrDatabaseCode(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("go is not on PATH")
	}
	must(t, err)
	allowed := []string{"salesrank", "roaring", "bitset", "golang-lru", "fsnotify", "golang.org/x/sys"}
	for name := range strings.FieldsSeq(string(out)) {
		host, _, _ := strings.Cut(name, "/")
		foreign := strings.Contains(host, ".") && !slices.ContainsFunc(allowed, func(a string) bool { return strings.Contains(name, a) })
		if foreign || host == "net" || host == "database" {
			t.Errorf("it links %s", name)
		}
	}
}
