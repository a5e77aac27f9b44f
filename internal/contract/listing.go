package contract

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Hold compares today's names with those promised in a file, one a line. A
// promised line that is gone is a break. A new one is an error until it is
// promised too, which the environment variable PROMISE=1 does.
func Hold(file string, names []string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if gone := without(promised, names); len(gone) > 0 {
		return fmt.Errorf("these are promised in %s, and are gone or changed:\n%s", file, strings.Join(gone, "\n"))
	}
	added := without(names, promised)
	if len(added) == 0 {
		return nil
	}
	if os.Getenv("PROMISE") != "1" {
		return fmt.Errorf("these are new; to keep them for good, run this test with PROMISE=1 and commit %s:\n%s", file, strings.Join(added, "\n"))
	}
	return os.WriteFile(file, []byte(strings.Join(slices.Sorted(slices.Values(names)), "\n")+"\n"), 0o644)
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
