package main

import (
	"cmp"
	_ "embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/client/label"
	"github.com/salesrank/salesrank/sidecar/history"
)

const pageSize = 5

// bestSeller keeps the mark from first place in a list of one. With sales figures, set MinUnits too.
var bestSeller = client.BestSellerRule{MinListSize: 2}

//go:embed pages.html
var pagesHTML string

var pages = template.Must(template.New("").Parse(pagesHTML))

type shop struct {
	ranks   *client.Client
	store   *history.Store // nil if the shop shows no history
	inStock *client.Filter // made once; the client carries it to each new version
}

func newShop(ranks *client.Client, store *history.Store) http.Handler {
	s := &shop{ranks, store, ranks.NewFilter(inStock)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.serveHome)
	mux.HandleFunc("GET /product", s.serveProduct)
	mux.HandleFunc("GET /best-sellers", s.serveBestSellers)
	mux.HandleFunc("GET /right-now", s.serveRightNow)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "There is no such page.") })
	return mux
}

// tile is a product in a list, with what the ranking says of it, if anything.
type tile struct {
	product
	Rank int
	Note string
}

// serveHome shows every product with its best badge, from one batch.
func (s *shop) serveHome(w http.ResponseWriter, r *http.Request) {
	tiles, ids := make([]tile, len(catalog)), make([]string, len(catalog))
	for i, p := range catalog {
		tiles[i].product, ids[i] = p, p.ID
	}
	if snapshot, err := s.ranks.Snapshot(); err == nil {
		language := label.For(cmp.Or(r.FormValue("lang"), r.Header.Get("Accept-Language")))
		batch, _ := snapshot.BatchBadges(nil, ids) // empty after an error
		for i, badges := range batch {
			if mark, earned, _ := snapshot.BestSeller(ids[i], bestSeller); earned {
				tiles[i].Note = language.Headline(mark)
			} else if best, ok := client.BestBadge(badges); ok {
				tiles[i].Note = language.Badge(best)
			}
		}
	}
	render(w, "home", tiles)
}

// serveProduct also takes a variant's id, which has its parent's badges.
func (s *shop) serveProduct(w http.ResponseWriter, r *http.Request) {
	id := r.FormValue("id")
	var badges []client.Badge
	if snapshot, err := s.ranks.Snapshot(); err == nil { // no ranks is no reason to lose a sale
		badges, _ = snapshot.Badges(id)
		parent, _ := snapshot.Parent(id)
		id = cmp.Or(parent, id)
	}
	p, known := findProduct(id)
	if !known && len(badges) == 0 {
		refuse(w, http.StatusNotFound, "We have no such product.")
		return
	}
	var past history.History
	if s.store != nil && len(badges) > 0 {
		past, _ = s.store.Product(r.Context(), id, "")
	}
	language := label.For(cmp.Or(r.FormValue("lang"), r.Header.Get("Accept-Language")))
	render(w, "product", map[string]any{"Product": p, "Badges": badges, "Best": past.Best, "Language": language})
}

// serveRightNow shows a category's live Top-10, or the hourly one where there are no live ranks.
func (s *shop) serveRightNow(w http.ResponseWriter, r *http.Request) {
	var page client.Page
	snapshot, err := s.ranks.Live()
	if err == nil {
		page, err = snapshot.Page(cmp.Or(r.FormValue("category"), client.Overall), 1, 10)
	}
	switch {
	case errors.Is(err, client.ErrUnknownCategory):
		refuse(w, http.StatusNotFound, "We have no such category.")
	case err != nil:
		render(w, "no-ranks", nil)
	default:
		w.Header().Set("Refresh", "5")
		render(w, "right-now", map[string]any{"Name": page.Name, "Tiles": tiles(page.Rows), "AsOf": cmp.Or(snapshot.LiveAsOf(), snapshot.AsOf())})
	}
}

// A view is what an address asks of the best sellers.
type view struct {
	Category, Version string
	Number            int    // of the page
	Of                string // a product whose page is wanted instead
	InStock, New      bool
}

// Link returns the address of another page of the same list and version.
func (v view) Link(number int) string {
	query := url.Values{"category": {v.Category}, "page": {strconv.Itoa(number)}, "version": {v.Version}}
	if v.InStock {
		query.Set("stock", "1")
	}
	if v.New {
		query.Set("new", "1")
	}
	return "?" + query.Encode()
}

// bestSellers is one page of a list, all from one version.
type bestSellers struct {
	view
	Title                  string
	Total                  int
	Crumbs, Children       []client.Category
	Tiles, Climbers        []tile
	PreviousPage, NextPage int // 0 at either end
}

func (s *shop) serveBestSellers(w http.ResponseWriter, r *http.Request) {
	number, err := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	if err != nil || number < 1 {
		refuse(w, http.StatusBadRequest, "The page must be a number from 1.")
		return
	}
	list, err := s.bestSellers(view{
		Category: cmp.Or(r.FormValue("category"), client.Overall), Version: r.FormValue("version"), Number: number,
		Of: r.FormValue("of"), InStock: r.FormValue("stock") != "", New: r.FormValue("new") != "",
	})
	switch {
	case errors.Is(err, client.ErrUnknownCategory):
		refuse(w, http.StatusNotFound, "We have no such category.")
	case err != nil:
		render(w, "no-ranks", nil)
	default:
		render(w, "best-sellers", list)
	}
}

func (s *shop) snapshot(v view) (*client.Snapshot, error) {
	// Page 2 asks for the version of page 1, so that a swap between the two
	// neither repeats a product nor skips one.
	snapshot, err := s.ranks.SnapshotAt(v.Version)
	if errors.Is(err, client.ErrVersionGone) {
		snapshot, err = s.ranks.Snapshot()
	}
	if err == nil && v.InStock {
		snapshot, err = snapshot.Filter(s.inStock)
	}
	if err == nil && v.New {
		snapshot, err = snapshot.NewReleases()
	}
	return snapshot, err
}

func (s *shop) bestSellers(v view) (*bestSellers, error) {
	snapshot, err := s.snapshot(v)
	if err != nil {
		return nil, err
	}
	held, _ := snapshot.PageOf(v.Category, v.Of, pageSize) // Page reports any error
	v.Version, v.Number = snapshot.Version(), cmp.Or(held, v.Number)
	page, err := snapshot.Page(v.Category, v.Number, pageSize)
	if err != nil {
		return nil, err
	}
	movers, _ := snapshot.DayMovers(v.Category)
	list := &bestSellers{view: v, Title: "Best sellers", Total: page.Total, Tiles: tiles(page.Rows), Climbers: tiles(movers.Climbers[:min(3, len(movers.Climbers))])}
	if v.New {
		list.Title = "New releases"
	}
	if v.Category == client.Overall { // whose place is the first at the top of the tree
		list.Children = slices.Collect(snapshot.Children(""))[1:]
	} else {
		list.Title += " in " + page.Name
		list.Children = slices.Collect(snapshot.Children(v.Category))
		list.Crumbs, err = snapshot.Breadcrumbs(v.Category)
	}
	last := (page.Total + pageSize - 1) / pageSize
	if list.PreviousPage = min(v.Number-1, last); v.Number < last {
		list.NextPage = v.Number + 1
	}
	return list, err
}

func tiles(rows []client.Row) (tiles []tile) {
	for _, row := range rows {
		p, _ := findProduct(row.Product)
		tiles = append(tiles, tile{p, row.Rank, movement(row)})
	}
	return tiles
}

func movement(row client.Row) string {
	if row.Previous > row.Rank {
		return "up from #" + strconv.Itoa(row.Previous)
	}
	return ""
}

func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	render(w, "sorry", why)
}

func render(w http.ResponseWriter, page string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := pages.ExecuteTemplate(w, page, data); err != nil {
		slog.Warn("cannot render", "page", page, "error", err)
	}
}
