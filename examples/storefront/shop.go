package main

import (
	"cmp"
	_ "embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"strconv"

	"github.com/salesrank/salesrank/client"
)

const pageSize = 5

//go:embed pages.html
var pagesHTML string

var pages = template.Must(template.New("").Parse(pagesHTML))

type shop struct {
	ranks   *client.Client
	inStock *client.Filter // made once; the client carries it to each new version
}

func newShop(ranks *client.Client) http.Handler {
	s := &shop{ranks, ranks.NewFilter(inStock)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.serveHome)
	mux.HandleFunc("GET /product", s.serveProduct)
	mux.HandleFunc("GET /best-sellers", s.serveBestSellers)
	return mux
}

// tile is a product in a list, with what the ranking says of it, if anything.
type tile struct {
	product
	Rank int
	Note string
}

// serveHome shows every product with its best badge, from one batch.
func (s *shop) serveHome(w http.ResponseWriter, _ *http.Request) {
	tiles, ids := make([]tile, len(catalog)), make([]string, len(catalog))
	for i, p := range catalog {
		tiles[i].product, ids[i] = p, p.ID
	}
	if snapshot, err := s.ranks.Snapshot(); err == nil {
		batch, _ := snapshot.BatchBadges(nil, ids) // empty after an error
		for i, badges := range batch {
			if best, ok := client.BestBadge(badges); ok {
				tiles[i].Note = client.Headline(best)
			}
		}
	}
	render(w, "home", tiles)
}

func (s *shop) serveProduct(w http.ResponseWriter, r *http.Request) {
	p, known := findProduct(r.FormValue("id"))
	badges, _ := s.ranks.Badges(p.ID) // no ranks is no reason to lose a sale
	if !known && len(badges) == 0 {
		http.NotFound(w, r)
		return
	}
	render(w, "product", map[string]any{"Product": p, "Badges": badges})
}

// bestSellers is one page of a list, all from one version.
type bestSellers struct {
	client.Page
	Version          string
	InStock          bool
	Crumbs, Children []client.Category
	Tiles            []tile
	NextPage         int // 0 on the last
}

func (s *shop) serveBestSellers(w http.ResponseWriter, r *http.Request) {
	number, err := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	if err != nil || number < 1 {
		http.Error(w, "page must be a number from 1", http.StatusBadRequest)
		return
	}
	list, err := s.bestSellers(r.FormValue("version"), cmp.Or(r.FormValue("category"), client.Overall), number, r.FormValue("stock") != "")
	switch {
	case errors.Is(err, client.ErrUnknownCategory):
		http.NotFound(w, r)
	case err != nil:
		render(w, "no-ranks", nil)
	default:
		render(w, "best-sellers", list)
	}
}

func (s *shop) bestSellers(version, category string, number int, onlyInStock bool) (*bestSellers, error) {
	// Page 2 asks for the version of page 1, so that a swap between the two
	// neither repeats a product nor skips one.
	snapshot, err := s.ranks.SnapshotAt(version)
	if errors.Is(err, client.ErrVersionGone) {
		snapshot, err = s.ranks.Snapshot()
	}
	if err == nil && onlyInStock {
		snapshot, err = snapshot.Filter(s.inStock)
	}
	if err != nil {
		return nil, err
	}

	list := &bestSellers{Version: snapshot.Version(), InStock: onlyInStock}
	if list.Page, err = snapshot.Page(category, number, pageSize); err != nil {
		return nil, err
	}
	if list.Crumbs, err = snapshot.Breadcrumbs(category); err != nil {
		return nil, err
	}
	if category == client.Overall { // whose place is the first at the top of the tree
		list.Crumbs, list.Children = nil, slices.Collect(snapshot.Children(""))[1:]
	} else {
		list.Children = slices.Collect(snapshot.Children(category))
	}
	for _, row := range list.Rows {
		p, _ := findProduct(row.Product)
		list.Tiles = append(list.Tiles, tile{p, row.Rank, movement(row)})
	}
	if len(list.Rows) > 0 && number*pageSize < list.Total {
		list.NextPage = number + 1
	}
	return list, nil
}

func movement(row client.Row) string {
	if row.Previous > row.Rank {
		return "up from #" + strconv.Itoa(row.Previous)
	}
	return ""
}

func render(w http.ResponseWriter, page string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := pages.ExecuteTemplate(w, page, data); err != nil {
		slog.Warn("cannot render", "page", page, "error", err)
	}
}
