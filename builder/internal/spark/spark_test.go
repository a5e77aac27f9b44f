package spark

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/salesrank/salesrank/builder/internal/catalog"
	"github.com/salesrank/salesrank/internal/score"
)

func writeFile(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestScriptHoldsThePlanAndTheCatalogue(t *testing.T) {
	dir := t.TempDir()
	const name = "\"'\\\n\u2028😀"
	job := Job{Counts: []string{"s3a://lake/" + name + "/"}, Out: "hdfs:///lists", Name: name, Titles: true, Rules: score.Default}
	job.Categories = writeFile(t, filepath.Join(dir, "tree.csv"), "id,parent,name\n7,,Sports\n12,7,Safety\n")
	products := writeFile(t, filepath.Join(dir, "products.csv"), "product,category,parent,active\na,12|7,,\nb,Toys > Kites,c,\nd,,,false\n")
	var err error
	if job.Catalog, err = catalog.Load(t.Context(), []string{products}, catalog.Options{}); err != nil {
		t.Fatal(err)
	}
	prepared := filepath.Join(dir, "catalog.parquet")
	script, err := job.Script(prepared)
	if err != nil {
		t.Fatal(err)
	}

	literal := regexp.MustCompile(`(?m)^PLAN = ("[ -~]+")$`).FindSubmatch(script)
	if literal == nil {
		t.Fatal("the plan is not one line of ASCII")
	}
	text, _ := strconv.Unquote(string(literal[1]))
	var p plan
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		t.Fatal(err)
	}
	if p.Metadata.Name != name || !p.Metadata.Titles || p.Counts[0] != "s3a://lake/"+name || len(p.Weights) != 24 || p.Weights[0] != 1<<32 || !p.Variants {
		t.Errorf("plan %+v", p)
	}

	rows, err := parquet.ReadFile[catalogRow](prepared)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range rows {
		line := row.Product + ":" + row.Parent + ":" + strconv.FormatBool(row.Inactive)
		for _, list := range row.Lists {
			line += ":" + p.Categories[list].ID
		}
		got = append(got, line)
	}
	slices.Sort(got)
	if want := []string{"a::false:12:7:overall", "b:c:false", "c::false:Toys:Toys > Kites:overall", "d::true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRunTellsTheJobsLinesFromSparks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for spark-submit is a shell script")
	}
	home := t.TempDir()
	t.Setenv("SPARK_HOME", home)
	if err := os.Mkdir(filepath.Join(home, "bin"), 0o700); err != nil {
		t.Fatal(err)
	}
	job := Job{Counts: []string{"lake"}, Out: "lists", Rules: score.Default}
	for script, want := range map[string]string{
		`echo 'salesrank: error: no product'; echo 'Traceback' >&2`:                "no product",
		`echo '12:00 INFO fine'; echo OutOfMemoryError; printf '\tat Some.java\n'`: "ends:\nOutOfMemoryError",
	} {
		writeFile(t, filepath.Join(home, "bin", "spark-submit"), "#!/bin/sh\necho \"salesrank: $1 $2 $3 $4\"\n"+script+"\nexit 1\n")
		var reported string
		err := job.Run(t.Context(), Cluster{Master: "local[2]", Settings: []string{"a=b c"}, Report: func(line string) { reported = line }})
		if err == nil || !strings.HasSuffix(err.Error(), want) || reported != "--master local[2] --conf a=b c" {
			t.Errorf("reported %q and failed with %v; want %q", reported, err, want)
		}
	}
}
