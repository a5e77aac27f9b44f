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
// first room that holds a package decides.
var mayImport = []struct {
	room    string
	imports []string
}{
	{"rankfile", []string{"internal/memory", "internal/parallel"}},
	{"internal/manifest", nil},
	{"internal/build", []string{"rankfile", "internal/atomicfile", "internal/memory", "internal/parallel"}},
	{"builder", []string{"rankfile", "internal/build"}},
	{"loader", []string{"rankfile", "internal/manifest", "internal/atomicfile", "internal/inuse"}},
	{"client/clienttest", []string{"client", "loader", "rankfile", "builder", "internal/manifest", "internal/atomicfile"}},
	{"client", []string{"loader", "rankfile"}},
	{"sidecar/follower", []string{"loader", "rankfile", "internal/store", "internal/manifest", "internal/disk", "internal/inuse"}},
	{"sidecar", []string{"client", "loader", "rankfile"}},
	{"examples", []string{"client", "loader", "rankfile", "builder", "sidecar"}},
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
	if slices.Contains(goList(t, "-f", `{{join .Imports "\n"}}`, "./rankfile/..."), "os") {
		t.Error("rankfile imports os")
	}
}
