package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

// startDemo returns the address of a demo that has a ranking. stop interrupts it.
func startDemo(t *testing.T) (site string, stop func() error) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	messages, stderr := io.Pipe()
	cmd := newDemoCommand()
	cmd.SetArgs([]string{"--listen", "127.0.0.1:0", "--every", "1h", "--open=false"})
	cmd.SetOut(io.Discard)
	cmd.SetErr(stderr)
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.ExecuteContext(ctx)
		stderr.Close()
	}()
	address := regexp.MustCompile(`http://[\d.:]+`)
	for lines := bufio.NewScanner(messages); site == ""; site = address.FindString(lines.Text()) {
		if !lines.Scan() {
			t.Fatalf("the demo ended: %v", <-ended)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, messages) }()
	return site, func() error {
		interrupt()
		return <-ended
	}
}

func demoAnswer(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestDemoServesUntilInterruptedAndLeavesNothing(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	t.Setenv("TMP", scratch)
	site, stop := startDemo(t)
	for path, want := range map[string]string{
		"/":                           "<html",
		"/v1/badges?product=B0HELMET": " in Sports Equipment",
		"/v1/ranking?category=Sports+Equipment+>+Cycling+>+Helmets": "Larkmoor Aero Bike Helmet",
	} {
		if got := demoAnswer(t, site+path); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %.200s", path, want, got)
		}
	}
	if err := stop(); err != nil {
		t.Error(err)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
