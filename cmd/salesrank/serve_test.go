//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
)

// A terminal runs salesrank in a folder of its own.
type terminal struct {
	*testing.T
	dir string
}

func (t terminal) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t terminal) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "salesrank", strings.Fields(line)...)
	cmd.Dir = t.dir
	return cmd
}

func (t terminal) run(line string) string {
	t.Helper()
	out, err := t.command(line).Output()
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return string(out)
}

func (t terminal) write(name, text string) {
	t.check(os.WriteFile(filepath.Join(t.dir, name), []byte(text), 0o644))
}

func (t terminal) await(want string, read func() string) (match []string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got := read()
		if match = regexp.MustCompile(want).FindStringSubmatch(got); match != nil {
			return match
		} else if time.Now().After(deadline) {
			t.Fatalf("never saw %s in %s", want, got)
		}
	}
}

func TestLiveProcesses(t *testing.T) {
	t.Parallel()
	term := terminal{t, t.TempDir()}
	order := func(id, product string, quantity int, ago time.Duration) string {
		return fmt.Sprintf("order,product,quantity,time\n%s,%s,%d,%s\n", id, product, quantity, time.Now().Add(-ago).UTC().Format(time.RFC3339))
	}
	prints := func(line string) func() string {
		return func() string {
			out, _ := term.command(line).CombinedOutput()
			return string(out)
		}
	}
	term.check(errors.Join(os.Mkdir(filepath.Join(term.dir, "orders"), 0o755), os.Mkdir(filepath.Join(term.dir, "store"), 0o755)))
	term.write("orders/1.csv", order("1", "hat", 2, 3*time.Hour))
	for _, line := range []string{"run orders store --state ledger --live 50ms --delay 0", "serve store --dir local --live --poll 50ms --listen 127.0.0.1:0"} {
		cmd := term.command(line)
		term.check(cmd.Start())
		defer func() { term.check(errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())) }()
	}
	term.await("(?s)^Live as of .*#1 overall", prints("get local hat --live"))

	term.write("orders/.2.csv", order("2", "kite", 5, 0))
	term.check(os.Rename(filepath.Join(term.dir, "orders/.2.csv"), filepath.Join(term.dir, "orders/2.csv")))
	term.await("(?s)^Live as of .*#2 overall", prints("get local hat --live"))
	term.await(`(?s)kite.*hat`, prints("top local --live"))
	term.await(`overall,1,kite`, prints("export local --live"))

	term.run("rollback store --to " + term.await(`\d{8}T\S+`, prints("versions store"))[0])
	term.await("has no live ranks", prints("get local hat --live"))
}

// TestServeProcess runs a sidecar as its own process, from before the first
// publish to SIGTERM.
func TestServeProcess(t *testing.T) {
	t.Parallel()
	term := terminal{t, t.TempDir()}
	dir, check, command, run, write, await := term.dir, term.check, term.command, term.run, term.write, term.await
	get := func(address string) func() string {
		return func() string {
			response, err := http.Get(address)
			check(err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			check(err)
			return string(body)
		}
	}

	write("recalled.txt", "")
	write("stock.csv", "sku,left\nc,3\n")
	check(os.Mkdir(filepath.Join(dir, "store"), 0o755))
	log, err := os.Create(filepath.Join(dir, "log"))
	check(err)
	defer log.Close()
	serve := command("serve store --dir local --poll 50ms --hide recalled.txt --filter stock=stock.csv --admin-listen 127.0.0.1:0")
	serve.Env, serve.Stderr = append(os.Environ(), "SALESRANK_LISTEN=127.0.0.1:0,unix:api.sock"), log
	check(serve.Start())
	addresses := await(`(?s)address=(http\S+).*metrics" address=(http\S+)\n`, func() string {
		text, err := os.ReadFile(log.Name())
		check(err)
		return string(text)
	})
	api, admin := addresses[1], addresses[2]
	await("no version", get(admin+"/readyz"))
	await("offers only", get(admin+"/v1/status"))

	write("1.csv", "category,product\noverall,a\noverall,b\noverall,c\n")
	write("2.csv", "category,product\noverall,b\noverall,a\noverall,c\n")
	run("build 1.csv --at 2025-12-25T20:00:00Z --out 1.rank")
	run("build 2.csv --at 2025-12-25T21:00:00Z --previous 1.rank --out 2.rank")
	run("publish 1.rank store")
	await("#2 overall", get(api+"/v1/badges?product=b"))
	run("publish 2.rank store")
	await("#1 overall", get(api+"/v1/badges?product=b"))
	for line, target := range map[string]string{
		"get local a b --json":               "/v1/badges?product=a&product=b",
		"top local --page 2 --size 1 --json": "/v1/ranking?page=2&size=1",
		"movers local --json":                "/v1/movers",
	} {
		if printed, served := run(line), get(api+target)(); printed != served {
			t.Errorf("%s prints %s, and %s gives %s", line, printed, target, served)
		}
	}

	await(`"total":1,"rows":\[\{"rank":3`, get(api+"/v1/ranking?filter=stock"))
	write("stock.csv", "sku,left\na,1\nb,2\nc,3\n")
	await(`"total":3`, get(api+"/v1/ranking?filter=stock"))

	storefront, err := client.Open(filepath.Join(dir, "local"))
	check(err)
	defer storefront.Close()
	write("recalled.txt", "b\r\n")
	await(`"badges":\[\]`, get(api+"/v1/badges?product=b"))
	await("^hidden$", func() string {
		if badges, err := storefront.Badges("b"); err != nil || len(badges) > 0 {
			return "shown"
		}
		return "hidden"
	})
	check(os.Remove(filepath.Join(dir, "recalled.txt")))
	await("salesrank_list_files_failing 1", get(admin+"/metrics"))
	await(`"total":2`, get(api+"/v1/ranking"))

	socket := filepath.Join(dir, "api.sock")
	_, err = os.Stat(socket)
	check(err)
	check(serve.Process.Signal(syscall.SIGTERM))
	check(serve.Wait())
	if _, err := os.Stat(socket); err == nil {
		t.Error("the socket is left behind")
	}
}
