package sidecar

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
)

// A tab is a page in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context

	faults []string // exceptions, and whatever the content policy refused
}

func openTab(t *testing.T) *tab {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if found < 0 {
		t.Skip("chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(names[found]), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	p := &tab{t: t, ctx: ctx}
	console := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range console {
			// The API's own refusals are logged too, and some are provoked.
			if err == nil && !strings.Contains(message.Text, "the server responded with a status of 4") {
				p.faults = append(p.faults, message.Text)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		stop()
		if listening.Wait(); len(p.faults) > 0 {
			t.Errorf("the console has %q", p.faults)
		}
	})
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.ctx, steps...))
}

func (p *tab) visit(address string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

func (p *tab) scheme(name string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}})
	check(p.t, err)
}

// wait waits for a JavaScript expression to have a value.
func (p *tab) wait(expression, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(40 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && got == want {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("%s is %q (%v), want %q", expression, got, err, want)
		}
	}
}

// shows waits for the texts of the elements that a selector matches.
func (p *tab) shows(selector string, texts ...string) {
	p.t.Helper()
	p.wait(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector), strings.Join(texts, "|"))
}

// use activates a control from the keyboard.
func (p *tab) use(selector string) {
	p.t.Helper()
	p.wait(fmt.Sprintf(`(document.querySelector(%q)?.focus(), document.activeElement.matches(%[1]q))`, selector), "true")
	p.do(chromedp.KeyEvent(kb.Enter))
}

// late does something while the page's requests that contain text go unanswered,
// then lets them through. The page has acted on the answers once it shows them.
func (p *tab) late(text string, meanwhile func()) {
	p.t.Helper()
	p.wait(fmt.Sprintf(`((real, held) => {
		const gate = new Promise((open) => { window.release = () => held && (window.fetch = real, open(), true); });
		window.fetch = async (url, options) => { if (url.includes(%q)) { held = true; await gate; } return real(url, options); };
	})(window.fetch, false)`, text), "undefined")
	meanwhile()
	p.wait("release()", "true")
}

func TestPageInChromium(t *testing.T) {
	t.Parallel()
	p := openTab(t)
	p.do(chromedp.EmulateViewport(1360, 900))
	step := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { p.t = t; test(t) })
	}
	const (
		firstRow = "tbody tr:first-child .name a"
		slash    = "/" + kb.Backspace // chromedp types a key's character even if the page took the key
	)

	step("fills when the first version arrives, and browses", func(t *testing.T) {
		r := newRig(t, Options{})
		defer p.do(chromedp.Navigate("about:blank"))
		p.visit(r.base)
		p.shows("#list strong", "Waiting for the first ranking")
		_, version := r.twoHours()
		p.shows("#version", version)
		p.shows("td.name", "ball", "helmet", "kettle", "visor", "cap")
		p.wait(`[...document.querySelectorAll("td .change")].map((e) => e.ariaLabel)`, "no change,up from #4,down from #2,down from #3,new in this list")

		p.use(`#tree [data-key="sport"]`)
		p.use(`#tree [data-key="hats"]`)
		p.shows(".crumbs a, h1", "Sports", "Helmets")
		p.shows("#tree span", "Whole shop", "Sports", "Helmets", "Sleds")
		p.use("#tab-climbers")
		p.shows("td.name", "helmet")
		p.use("#tab-entries")
		p.shows("td.name", "cap")
		p.wait("document.activeElement.id", "tab-entries")

		p.do(chromedp.KeyEvent(slash + "helmet" + kb.Enter))
		p.shows(".badges .label", "#2 overall", "#1 in Helmets", "#2 in Sports")
		p.shows("figcaption", "From #2 to #1 over 2 versions")
		p.wait(`((c) => c[1].cy.baseVal.value < c[0].cy.baseVal.value)(document.querySelectorAll("#plot circle"))`, "true")
		p.wait("document.activeElement.id", "product")
		r.Hide("helmet")
		p.shows("#product strong", "No rank")
		p.do(chromedp.KeyEvent(kb.Escape))
		p.wait(`document.getElementById("product").hidden`, "true")

		p.do(chromedp.KeyEvent(slash + "sle"))
		p.shows("#matches span", "Sleds")
		p.do(chromedp.KeyEvent(kb.ArrowDown + kb.Enter))
		p.shows("h1", "Sleds")
	})

	step("a late answer leaves the keyboard where the reader has put it", func(t *testing.T) {
		r := newRig(t, Options{})
		defer p.do(chromedp.Navigate("about:blank"))
		r.twoHours()
		p.visit(r.base)
		p.shows("h1", "Whole shop")

		p.do(chromedp.KeyEvent(slash + "sp"))
		p.shows("#matches span", "Sports")
		p.late("search=spx", func() { p.do(chromedp.KeyEvent("x" + kb.ArrowDown)) })
		p.shows("#matches span")
		p.wait("document.activeElement.id", "query")

		p.do(chromedp.KeyEvent(kb.Escape + slash + "l"))
		p.shows("#matches span", "Whole shop", "Helmets", "Sleds")
		p.late("search=le", func() { p.do(chromedp.KeyEvent("e" + kb.ArrowDown + kb.ArrowDown)) })
		p.shows("#matches span", "Sleds")
		p.do(chromedp.KeyEvent(kb.Enter))
		p.shows("h1", "Sleds")

		const typing = `[document.activeElement.id, document.getElementById("query").value]`
		p.late("badges", func() { p.do(chromedp.KeyEvent(slash + "cap" + kb.Enter + "e")) })
		p.shows("h2", "cap")
		p.wait(typing, "query,cape")

		p.do(chromedp.KeyEvent(kb.Escape))
		p.late("ranking", func() {
			p.do(chromedp.KeyEvent(kb.Escape))
			p.wait("location.hash.includes('product')", "false")
			p.do(chromedp.KeyEvent(slash + "k"))
		})
		p.shows("h2")
		p.wait(typing, "query,k")
	})

	step("follows swaps on the first page and holds still past it", func(t *testing.T) {
		r := newRig(t, Options{})
		defer p.do(chromedp.Navigate("about:blank"))
		products := numbered(60)
		r.Publish(overall(products...))
		p.visit(r.base)
		p.shows(firstRow, "p1")
		second := r.Publish(overall(products[1:]...))
		p.shows(firstRow, "p2")

		p.do(chromedp.KeyEvent(kb.ArrowRight))
		p.shows(firstRow, "p27")
		r.Publish(overall(products[2:]...))
		p.shows("#notice button", "Show it")
		p.do(chromedp.KeyEvent(kb.ArrowRight))
		p.shows(firstRow, "p52")
		r.prune(second)
		p.do(chromedp.KeyEvent(kb.ArrowLeft))
		p.shows(firstRow, "p28")
		p.wait(`document.getElementById("notice").hidden`, "true")

		r.server.SetFilter("in stock", r.Client.NewFilter(slices.Values([]string{"p9", "p40"})))
		p.visit(r.base + "#filter=in+stock")
		p.shows("td.rank, td.name", "7", "p9", "38", "p40")
	})

	step("shows markup as text, on a phone and in the dark", func(t *testing.T) {
		const script, image = "<script>", `<img src=x onerror="alert(1)"> 50%+/&#🚲`
		long := strings.Repeat("W", 300)
		r := newRig(t, Options{})
		defer p.do(chromedp.Navigate("about:blank"))
		r.Publish(clienttest.List{Category: script, Products: []string{image, long}}, clienttest.List{Category: long, Products: []string{long}})
		p.do(chromedp.EmulateViewport(360, 740))
		p.visit(r.base) // with no overall list, the first category stands in
		p.shows("h1", script)
		p.use(firstRow)
		p.shows("h2, .badges .label", image, "#1 in "+script)
		p.wait(`document.querySelectorAll("body script, #columns img").length`, "0")
		p.use("tbody tr:last-child .name a")
		p.shows("h2", long)
		p.wait("document.documentElement.scrollWidth <= innerWidth", "true")
		p.wait(`performance.getEntriesByType("resource").every(({ name }) => name.startsWith(location.origin))`, "true")
		for scheme, paper := range map[string]string{"light": "rgb(247, 245, 241)", "dark": "rgb(20, 19, 18)"} {
			p.scheme(scheme)
			p.wait("getComputedStyle(document.body).backgroundColor", paper)
		}
		if policy := r.get("/").header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("the content policy is %q", policy)
		}
	})

	step("still renders when the ranking is too old", func(t *testing.T) {
		r := newRig(t, Options{}, client.MaxAge(time.Hour))
		defer p.do(chromedp.Navigate("about:blank"))
		r.PublishAt(time.Now().Add(-6*time.Hour).Truncate(time.Second), overall("a"))
		p.visit(r.base)
		p.shows("#age, #list strong", "6 hours old", "This ranking is too old to show")
	})
}
