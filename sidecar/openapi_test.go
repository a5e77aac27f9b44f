package sidecar

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/salesrank/salesrank/client"
)

// document is openapi.json, made strict: clients are told that objects may gain
// members, but the server may send none that is not described.
var document = sync.OnceValues(func() (*openapi3.T, error) {
	data, err := files.ReadFile("openapi.json")
	if err != nil {
		return nil, err
	}
	strict := strings.ReplaceAll(string(data), `"type": "object"`, `"type": "object", "additionalProperties": false`)
	strict = regexp.MustCompile(`"additionalProperties": false,(\s*"additionalProperties")`).ReplaceAllString(strict, "$1") // a map
	loader := openapi3.NewLoader()
	doc, err := loader.LoadFromData([]byte(strict))
	if err != nil {
		return nil, err
	}
	return doc, doc.Validate(loader.Context)
})

func checkAgainstDocument(t *testing.T, request *http.Request, got reply) {
	t.Helper()
	doc, err := document()
	check(t, err)
	item := doc.Paths.Value(request.URL.Path)
	if item == nil || item.GetOperation(request.Method) == nil || got.status == 431 || got.status == 500 {
		return // any path can give these
	}
	operation := item.GetOperation(request.Method)
	for name := range request.URL.Query() {
		if got.status == 200 && operation.Parameters.GetByInAndName("query", name) == nil {
			t.Errorf("%s: the document lacks the parameter %s", got.target, name)
		}
	}
	response := operation.Responses.Status(got.status)
	if response == nil {
		t.Fatalf("%s: the document lacks status %d: %s", got.target, got.status, got.body)
	}
	for name := range response.Value.Headers {
		if got.header.Get(name) == "" {
			t.Errorf("%s: no %s header", got.target, name)
		}
	}
	if got.status == 304 {
		return
	}
	content := response.Value.Content.Get(got.header.Get("Content-Type"))
	if content == nil {
		t.Fatalf("%s: the document lacks the type %s", got.target, got.header.Get("Content-Type"))
	}
	if content.Schema != nil {
		var value any
		check(t, json.Unmarshal([]byte(got.body), &value))
		if err := content.Schema.Value.VisitJSON(value); err != nil {
			t.Errorf("%s: %v", got.target, err)
		}
	}
}

func TestDocumentAndManualListExactlyTheRoutes(t *testing.T) {
	doc, err := document()
	check(t, err)
	manual, err := os.ReadFile("../docs/http.md")
	check(t, err)
	r := newRig(t, Options{})
	served := 0
	for path, route := range r.server.routes {
		if strings.HasPrefix(path, "/page/") {
			continue
		}
		served++
		if item := doc.Paths.Value(path); item == nil || item.Get == nil || (item.Post != nil) != route.post {
			t.Errorf("the document is wrong about %s", path)
		}
		if !strings.Contains(string(manual), "`"+path+"`") {
			t.Errorf("docs/http.md lacks %s", path)
		}
	}
	if served != doc.Paths.Len() {
		t.Errorf("%d routes served, %d described", served, doc.Paths.Len())
	}
}

// Each status that the document promises is provoked, and each bound is tried
// from both sides.
func TestServerDoesAllThatTheDocumentSays(t *testing.T) {
	doc, err := document()
	check(t, err)
	r, empty := newRig(t, Options{}), newRig(t, Options{}, client.MaxAge(time.Hour))
	r.twoHours()
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			t.Run(operation.OperationID, func(t *testing.T) {
				ask := func(on *rig, name, value string, headers ...string) reply {
					query, body := url.Values{}, ""
					if operation.RequestBody != nil {
						body = `{"products": ["helmet"]}`
					} else if operation.Parameters.GetByInAndName("query", "product") != nil {
						query.Set("product", "helmet")
					} else if path == "/v1/titles" {
						query.Set("search", "helmet")
					}
					if name == "body" {
						body = value
					} else if name != "" {
						query.Set(name, value)
					}
					here := *on
					here.t = t
					return here.do(method, path+"?"+query.Encode(), body, headers...)
				}
				good := ask(r, "", "").is(200)
				seen := map[int]bool{200: true}
				seen[ask(empty, "", "").status] = true
				seen[ask(r, "", "", "If-None-Match", good.header.Get("ETag")).status] = true
				if operation.RequestBody != nil {
					seen[ask(r, "body", "{").status] = true
					seen[ask(r, "body", strings.Repeat(" ", maxBodyBytes+1)).status] = true
				}
				for _, p := range operation.Parameters {
					name, schema := p.Value.Name, p.Value.Schema.Value
					if schema.Default != nil && ask(r, name, fmt.Sprint(schema.Default)).body != good.body {
						t.Errorf("%s does not default to %v", name, schema.Default)
					}
					switch {
					case name == "ranking" || name == "lang" || name == "page_of": // these need a shop that has the thing named, and have their own tests
					case schema.Max != nil:
						ask(r, name, fmt.Sprint(int64(*schema.Min))).is(200)
						ask(r, name, fmt.Sprint(int64(*schema.Max))).is(200)
						ask(r, name, fmt.Sprint(int64(*schema.Min)-1)).is(400, name)
						seen[ask(r, name, fmt.Sprint(int64(*schema.Max)+1)).is(400, name).status] = true
					case p.Value.Required:
						seen[ask(r, name, "").is(400, name).status] = true
					default:
						other := ask(r, name, "nothing")
						if seen[other.status] = true; other.body == good.body {
							t.Errorf("%s has no effect", name)
						}
					}
				}
				if len(seen) != operation.Responses.Len() {
					t.Errorf("saw statuses %v of %d described", seen, operation.Responses.Len())
				}
			})
		}
	}
}

func TestManualNamesEveryMetric(t *testing.T) {
	manual, err := os.ReadFile("../docs/http.md")
	check(t, err)
	r := followingRig(t)
	r.do("GET", "/nowhere", "")
	var served, described []string
	for _, match := range regexp.MustCompile(`# TYPE (salesrank_\w+)`).FindAllStringSubmatch(r.get("/metrics").body, -1) {
		served = append(served, match[1])
	}
	for _, match := range regexp.MustCompile("`(salesrank_\\w+)").FindAllStringSubmatch(string(manual), -1) {
		described = append(described, match[1])
	}
	slices.Sort(described)
	if described = slices.Compact(described); !slices.Equal(served, described) {
		t.Errorf("served %v\ndescribed %v", served, described)
	}
}
