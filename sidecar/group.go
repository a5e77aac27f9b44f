package sidecar

import (
	"bytes"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/valyala/fasthttp"
)

// A group is the servers, one for each ranking, that share an address and a page of metrics.
type group struct {
	servers  []*Server // complete before serving starts
	registry *prometheus.Registry
}

func newGroup() *group {
	g := &group{registry: prometheus.NewRegistry()}
	g.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return g
}

// rankings returns the names that ranking= takes.
func (g *group) rankings() (names []string) {
	for _, s := range g.servers {
		if s.name != "" {
			names = append(names, s.name)
		}
	}
	return names
}

// choose returns the server of the ranking that a request names, or with an error, the one
// that is to refuse it. A request for ranks must name one if there are several, since another
// country's ranks would look right.
func (g *group) choose(ctx *fasthttp.RequestCtx) (*Server, error) {
	first := g.servers[0]
	if first.name == "" {
		return first, nil
	}
	name, path := ctx.QueryArgs().Peek("ranking"), ctx.Path()
	switch i := slices.IndexFunc(g.servers, func(s *Server) bool { return s.name == string(name) }); {
	case i >= 0:
		return g.servers[i], nil
	case len(name) > 0:
		return first, refusef(fasthttp.StatusNotFound, "no ranking %.100q: this sidecar has %q", name, g.rankings())
	case string(path) == "/readyz": // one ranking that fails takes no other out of service
		return g.servers[max(slices.IndexFunc(g.servers, func(s *Server) bool { return s.client.Status().Version != "" }), 0)], nil
	case len(g.servers) > 1 && bytes.HasPrefix(path, []byte("/v1/")) && string(path) != "/v1/status":
		return first, badf("no ranking: add ?ranking=NAME, one of %q", g.rankings())
	}
	return first, nil
}
