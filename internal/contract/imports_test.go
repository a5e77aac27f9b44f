package contract

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/salesrank/salesrank/"

// goList returns the lines that go list prints.
func goList(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = "../.."
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func within(path string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

// mayImport says what of this module each room may import, beside itself. The
// first room that holds a package decides. The builder's rooms are listed in the
// order in which the data passes them, and none imports a later one.
var mayImport = []struct {
	room    string
	imports []string
}{
	{"rankfile", []string{"internal/memory", "internal/parallel"}},
	{"internal/manifest", nil},
	{"builder/internal/records", shared},
	{"builder/internal/dates", nil},
	{"builder/internal/database", shared},
	{"builder/internal/orders", append(shared, "builder/internal/database", "builder/internal/dates")},
	{"builder/internal/catalog", append(shared, "builder/internal/database", "builder/internal/dates", "builder/internal/records")},
	{"builder/internal/count", append(shared, "builder/internal/records", "builder/internal/orders")},
	{"builder/internal/ledger", append(shared, "builder/internal/records", "builder/internal/dates", "builder/internal/orders", "builder/internal/count")},
	{"builder/internal/lists", append(shared, "internal/rankwriter", "builder/internal/records", "builder/internal/catalog")},
	{"builder/internal/spark", append(shared, "builder/internal/catalog", "builder/internal/lists")},
	{"builder", append(shared, "internal/rank", "internal/rankwriter")},
	{"publisher", append(shared, "builder", "loader", "internal/store", "internal/manifest", "internal/diff")},
	{"client/clienttest", []string{"client", "loader", "rankfile", "internal/rankwriter"}},
	{"client", []string{"loader", "rankfile"}},
	{"sidecar/follower", []string{"loader", "rankfile", "internal/disk", "internal/livelog", "internal/manifest", "internal/store"}},
	{"sidecar/history", []string{"rankfile", "internal/manifest", "internal/memory", "internal/store"}},
	{"sidecar", append(shared, "client", "loader", "internal/manifest")},
	{"examples", []string{"client", "loader", "rankfile", "builder", "publisher", "sidecar"}},
}

// shared is the plumbing that knows nothing of any room.
var shared = []string{
	"rankfile", "internal/category", "internal/clock", "internal/disk", "internal/memory", "internal/message", "internal/parallel", "internal/score", "internal/table",
}

func TestRoomsImportOnlyWhatTheyMay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		for _, rule := range mayImport {
			if !within(from, rule.room) {
				continue
			}
			for _, path := range paths[1:] {
				if to, ours := strings.CutPrefix(path, module); ours && !within(to, rule.room) && !within(to, rule.imports...) {
					t.Errorf("%s imports %s", from, to)
				}
			}
			break
		}
	}
}

func TestWhatEachPackageLinks(t *testing.T) {
	for pkg, outside := range map[string][]string{
		"rankfile":          nil,
		"internal/manifest": nil,
		"client": {
			"github.com/RoaringBitmap/roaring/v2", "github.com/bits-and-blooms/bitset", "github.com/mschoch/smat",
			"github.com/hashicorp/golang-lru/v2", "github.com/fsnotify/fsnotify", "golang.org/x/sys",
		},
	} {
		for _, line := range goList(t, "-deps", "-f", "{{.Standard}} {{.ImportPath}}", "./"+pkg) {
			standard, path, _ := strings.Cut(line, " ")
			if within(path, "net/http", "database") || standard == "false" && !strings.HasPrefix(path, module) && !within(path, outside...) {
				t.Errorf("%s links %s", pkg, path)
			}
		}
	}
	for _, path := range goList(t, "-deps", "./sidecar/follower") {
		if within(path, "github.com/valyala/fasthttp", "github.com/parquet-go", "github.com/cockroachdb") {
			t.Errorf("the follower links %s", path)
		}
	}
	for _, path := range goList(t, "-deps", "./client/clienttest") {
		if within(path, "github.com/parquet-go", "github.com/xuri", "github.com/cockroachdb", "net/http") {
			t.Errorf("clienttest links %s", path)
		}
	}
	if slices.Contains(goList(t, "-f", `{{join .Imports "\n"}}`, "./rankfile/..."), "os") {
		t.Error("rankfile imports os")
	}
}
