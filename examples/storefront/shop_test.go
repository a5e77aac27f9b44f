package main

import (
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/clienttest"
	"github.com/salesrank/salesrank/internal/livetest"
	"github.com/salesrank/salesrank/sidecar/history"
)

var lists = []clienttest.List{
	{Category: client.Overall, Products: []string{"B0BOTTLE", "B0LIGHTS", "B0HELMET", "B0PAN", "B0TENT", "B0LOCK", "B0STOVE"}},
	{Category: "bikes & co", Name: "<b>Cycling</b>", Products: []string{"B0HELMET", "B0LIGHTS", "B0LOCK"}},
}

// visit checks that a page renders with the given texts, and without those
// that follow a minus sign.
func visit(t *testing.T, shop http.Handler, url string, texts ...string) (page string) {
	t.Helper()
	response := httptest.NewRecorder()
	shop.ServeHTTP(response, httptest.NewRequest(http.MethodGet, url, nil))
	page = response.Body.String()
	if response.Code != http.StatusOK {
		t.Fatalf("%s: status %d", url, response.Code)
	}
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "-"); strings.Contains(page, text) == unwanted {
			t.Errorf("%s: has %q: %v, in\n%s", url, text, unwanted, page)
		}
	}
	return page
}

func TestPagesShowRanks(t *testing.T) {
	shop := newShop(clienttest.New(t, lists...), nil)
	visit(t, shop, "/", "#1 Best Seller in &lt;b&gt;Cycling", "Balloon whisk")
	visit(t, shop, "/product?id=B0HELMET", "#3 overall", "category=bikes%20%26%20co", "-<b>Cycling")
	visit(t, shop, "/product?id=B0WHISK", "$9", "-Best-seller rank")
	visit(t, shop, "/best-sellers", "7 ranked", "bike lights", "Next page", "-bike lock")
	visit(t, shop, "/best-sellers?category=bikes+%26+co&stock=1", "2 in stock", "#3</b>", "-bike lights", "-Next page")

	for url, want := range map[string]int{"/x": 404, "/product?id=x": 404, "/best-sellers?category=x": 404, "/best-sellers?page=0": 400} {
		response := httptest.NewRecorder()
		if shop.ServeHTTP(response, httptest.NewRequest(http.MethodGet, url, nil)); response.Code != want || !strings.Contains(response.Body.String(), "See all products") {
			t.Errorf("%s: status %d, want %d", url, response.Code, want)
		}
	}
}

func TestTheNextPageKeepsItsVersion(t *testing.T) {
	ranks := clienttest.NewShop(t)
	ranks.Publish(lists...)
	shop := newShop(ranks.Client, nil)
	next := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(visit(t, shop, "/best-sellers"))[1]

	ranks.Publish(clienttest.List{Category: client.Overall, Products: []string{"B0STOVE", "B0BOTTLE"}})
	visit(t, shop, "/best-sellers"+html.UnescapeString(next), "#6</b>", "bike lock")
	visit(t, shop, "/best-sellers?version=long-gone", "2 ranked", "up from #7")
}

func TestTheShopSellsWithoutRanks(t *testing.T) {
	stale := clienttest.NewShop(t, client.MaxAge(time.Hour))
	stale.PublishAt(time.Now().Add(-6*time.Hour), lists...)
	for _, ranks := range []*client.Client{clienttest.New(t), stale.Client} {
		shop := newShop(ranks, nil)
		visit(t, shop, "/", "Commuter bike helmet", "-<mark>")
		visit(t, shop, "/product?id=B0HELMET", "$65", "-#3 overall")
		visit(t, shop, "/best-sellers", "being counted")
	}
}

func TestVariantsLanguagesReleasesAndClimbers(t *testing.T) {
	ranks := clienttest.NewShop(t)
	ranks.Parents, ranks.Released = map[string]string{"B0LOCK-RED": "B0LOCK"}, map[string]time.Time{"B0TENT": time.Now().AddDate(0, 0, -3)}
	ranks.PublishAt(time.Now().Add(-25*time.Hour), clienttest.List{Category: client.Overall, Products: []string{"B0PAN", "B0BOTTLE"}})
	ranks.Publish(lists...)
	ranks.Publish(lists...)
	store, err := history.Open(ranks.Dir)
	if err != nil {
		t.Fatal(err)
	}
	shop := newShop(ranks.Client, store)
	visit(t, shop, "/product?id=B0PAN", "#4 overall", "Its best in 30 days", "#1 overall, ")
	visit(t, shop, "/product?id=B0LOCK-RED&lang=de", "Folding bike lock", "Nr. 6 insgesamt", "category=overall&amp;of=B0LOCK")
	visit(t, shop, "/best-sellers?category=overall&of=B0LOCK", "bike lock", "Previous page", "-Next page", "Climbing today", "up from #2")
	visit(t, shop, "/best-sellers?category=bikes+%26+co", "<h1>Best sellers in &lt;b&gt;Cycling", "-Previous page")
	visit(t, shop, "/best-sellers?new=1", "1 ranked", "Two-person tent")
}

func TestTheTopTenIsLiveWhereItCanBe(t *testing.T) {
	visit(t, newShop(clienttest.New(t, lists...), nil), "/right-now", "#7</b>", "As of ")

	live := livetest.Start(t, t.TempDir(), "B0BOTTLE", "B0PAN", "B0HELMET")
	ranks := livetest.Open(t, live.Store)
	live.Await(ranks, live.Sell("B0HELMET", 9))
	visit(t, newShop(ranks, nil), "/right-now", `#1</b> <a href="/product?id=B0HELMET">`, "up from #3", "As of 21:30:")
}
