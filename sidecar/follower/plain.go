package follower

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/salesrank/salesrank/internal/disk"
	"github.com/salesrank/salesrank/internal/manifest"
	"github.com/salesrank/salesrank/internal/store"
	"github.com/salesrank/salesrank/loader"
	"github.com/salesrank/salesrank/rankfile"
)

// plainDir is a directory store that may have no manifest, because its files
// were brought by rsync or a volume. It then makes one up, with sequence zero,
// for the sound *.rank file with the latest as-of time.
type plainDir struct {
	*store.Dir
	mu    sync.Mutex           // the manifest is watched during a download
	files map[string]plainFile // by file name
}

type plainFile struct {
	info    fs.FileInfo
	ranking string
	version manifest.Version // zero if the file is not sound
}

func (d *plainDir) Newest(ctx context.Context, name string, known store.Tag) ([]byte, store.Tag, error) {
	if name != manifest.FileName {
		return d.Dir.Newest(ctx, name, known)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	data, tag, err := d.Dir.Newest(ctx, manifest.FileName, known)
	if !errors.Is(err, fs.ErrNotExist) {
		d.files = nil
		return data, tag, err
	}
	entries, _ := os.ReadDir(d.Path)
	files := map[string]plainFile{}
	var best plainFile
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".") || !strings.HasSuffix(e.Name(), ".rank") {
			continue
		}
		f := d.inspect(e.Name())
		files[e.Name()] = f
		if f.version.ID != "" && (best.version.ID == "" || f.supersedes(best)) {
			best = f
		}
	}
	if d.files = files; best.version.ID == "" {
		return nil, "", err
	}
	m := manifest.Manifest{Name: best.ranking, Current: best.version.ID, Versions: []manifest.Version{best.version}}
	data, err = m.Encode(nil)
	return data, "", err
}

// supersedes prefers the later as-of time, and then the file written later.
func (f plainFile) supersedes(other plainFile) bool {
	if order := manifest.AsOf(f.version.ID).Compare(manifest.AsOf(other.version.ID)); order != 0 {
		return order > 0
	}
	return f.info.ModTime().After(other.info.ModTime())
}

// inspect reads a file whole, unless it has not changed since the last time.
func (d *plainDir) inspect(name string) plainFile {
	info, err := os.Stat(d.Join(name))
	if err != nil || !info.Mode().IsRegular() {
		return plainFile{}
	}
	if known := d.files[name]; disk.Unchanged(known.info, info) {
		return known
	}
	found := plainFile{info: info}
	err = loader.Read(d.Join(name), func(f *rankfile.File) (err error) {
		found.ranking, found.version.ID = f.Header().Name, f.Version()
		found.version.Content, err = sumFile(d.Join(name))
		return err
	})
	switch {
	case errors.Is(err, rankfile.ErrCorrupt):
		return plainFile{info: info}
	case err != nil: // may pass, so look again next time
		return plainFile{}
	}
	return found
}

func (d *plainDir) Get(ctx context.Context, name string, offset, size int64) (io.ReadCloser, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for actual, f := range d.files {
		if manifest.RankName(f.version.ID) == name {
			return d.Dir.Get(ctx, actual, offset, size)
		}
	}
	return d.Dir.Get(ctx, name, offset, size)
}
