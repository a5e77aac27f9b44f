package orders

import (
	"maps"
	"os"
	"strings"
	"testing"
)

func TestManualListsEveryState(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/platforms.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]Kind{}
	for line := range strings.Lines(string(manual)) {
		if cells := strings.Split(line, "|"); len(cells) == 4 {
			if kind, err := ParseKind(strings.TrimSpace(cells[1])); err == nil {
				for state := range strings.SplitSeq(cells[2], ",") {
					listed[strings.TrimSpace(state)] = kind
				}
			}
		}
	}
	if !maps.Equal(listed, knownStates) {
		t.Errorf("the manual lists %v, and the code knows %v", listed, knownStates)
	}
}
