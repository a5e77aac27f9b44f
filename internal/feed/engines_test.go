//go:build servers

package feed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/salesrank/salesrank/builder"
	"github.com/salesrank/salesrank/rankfile"
)

// An engine is the address of a server that .ci/servers has started.
type engine string

func (e engine) ask(method, path, body string, answer any) {
	request := must(http.NewRequest(method, string(e)+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	if strings.HasSuffix(body, "\n") {
		request.Header.Set("Content-Type", "application/x-ndjson")
	}
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))
	if response.StatusCode >= 300 || json.Unmarshal(text, answer) != nil {
		panic(fmt.Sprintf("%s %s: %.500s", method, path, text))
	}
}

// await sends Meilisearch a task, and waits for it to succeed.
func (e engine) await(method, path, body string) {
	var task struct {
		TaskUID int
		Status  string
	}
	for e.ask(method, path, body, &task); task.Status != "succeeded"; e.ask("GET", fmt.Sprint("/tasks/", task.TaskUID), "", &task) {
		if time.Sleep(50 * time.Millisecond); task.Status == "failed" {
			panic(path + " failed")
		}
	}
}

type document struct {
	ID, Title string
	Sort      float64
	Ranked    bool
}

// Each engine holds a third of the products. It gets a full feed, and then the changes of
// an hour in which some products leave.
func TestEnginesSortAsWeDo(t *testing.T) {
	at := shop(t, builder.RankOptions{})
	before, after := at(744), at(745)
	held, want := map[string]bool{}, map[string]float64{}
	var bulk, documents string
	for i, id := range apply(t, map[string]float64{}, before, nil) {
		if i%3 == 0 {
			held[id] = true
			bulk += fmt.Sprintf("{\"index\":{\"_id\":%q}}\n{\"id\":%[1]q,\"title\":\"kept\"}\n", id)
			documents += fmt.Sprintf("{\"id\":%q,\"title\":\"kept\"}\n", id)
		}
	}
	order := slices.DeleteFunc(apply(t, want, after, nil), func(id string) bool { return !held[id] })
	feeds := func(opts Options, send func(string)) {
		for _, step := range [][2]*rankfile.File{{nil, before}, {before, after}} {
			var text bytes.Buffer
			opts.Since, opts.Key, opts.Field = step[0], "id", "sort"
			must(Write(t.Context(), &text, step[1], opts))
			send(text.String())
		}
	}
	compare := func(t *testing.T, found []document) {
		if len(found) != len(held) || len(order) == len(held) {
			t.Fatalf("it holds %d products, and had %d, of which %d are ranked", len(found), len(held), len(order))
		}
		for i, d := range found {
			if d.Title != "kept" || d.Ranked != (i < len(order)) || d.Ranked && want[d.ID] != want[order[i]] {
				t.Fatalf("place %d has %+v", i+1, d)
			}
		}
	}

	t.Run("OpenSearch", func(t *testing.T) {
		e := engine(os.Getenv("SALESRANK_TEST_OPENSEARCH"))
		e.ask("PUT", "/products", `{"mappings": {"properties": {"sort": {"type": "double"}}}}`, new(any))
		e.ask("POST", "/products/_bulk", bulk, new(any))
		feeds(Options{Format: "opensearch"}, func(text string) { e.ask("POST", "/products/_bulk?refresh=true", text, new(any)) })
		var answer struct {
			Hits struct {
				Hits []struct {
					Source document `json:"_source"`
				}
			}
		}
		e.ask("POST", "/products/_search", `{"size": 10000, "sort": [{"sort": "desc"}]}`, &answer)
		var found []document
		for _, hit := range answer.Hits.Hits {
			found = append(found, hit.Source)
		}
		compare(t, found)
	})
	t.Run("Meilisearch", func(t *testing.T) {
		e := engine(os.Getenv("SALESRANK_TEST_MEILISEARCH"))
		e.await("POST", "/indexes/products/documents?primaryKey=id", documents)
		e.await("PATCH", "/indexes/products/settings", `{"sortableAttributes": ["sort"], "pagination": {"maxTotalHits": 10000}}`)
		feeds(Options{Format: "meilisearch", Only: held}, func(text string) { e.await("PUT", "/indexes/products/documents", text) })
		var answer struct{ Hits []document }
		e.ask("POST", "/indexes/products/search", `{"limit": 10000, "sort": ["sort:desc"]}`, &answer)
		compare(t, answer.Hits)
	})
}
