package rankfile_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/salesrank/salesrank/rankfile"
)

// The fixture holds every kind of attachment, and is never remade.
func TestStoredAttachmentsStillRead(t *testing.T) {
	data, err := os.ReadFile("testdata/attachments-1.rank")
	if err != nil {
		t.Fatal(err)
	}
	f, err := rankfile.Open(data)
	if err != nil {
		t.Fatal(err)
	}
	badges, errBadges := f.AppendBadges(nil, "kite-red")
	releases, errReleases := f.NewReleases()
	_, movers, errMovers := f.DayMovers(0)
	got := fmt.Sprint(badges, releases, movers, f.Categories()[0].Name, errors.Join(f.Verify(), errBadges, errReleases, errMovers))
	if want := "[#1 overall] [kite] [{1 2}]Toy Shop<nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
