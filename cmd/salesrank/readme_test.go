package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each command in the README's console block must print the lines under it.
func TestReadmeCommands(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples/shop"), os.DirFS("../../examples/shop")); err != nil {
		t.Fatal(err)
	}
	steps := regexp.MustCompile("(?m)^\\$ salesrank (.*)\n((?:[^$`].*\n)*)").FindAllStringSubmatch(string(readme), -1)
	if len(steps) == 0 {
		t.Fatal("the README has no commands")
	}
	for _, step := range steps {
		var stderr strings.Builder
		cmd := exec.Command("salesrank", strings.Fields(step[1])...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		if want := step[2]; err != nil || want != "" && string(out) != want {
			t.Fatalf("salesrank %s: error %v\n%s%s\nwant:\n%s", step[1], err, &stderr, out, want)
		}
	}
}
