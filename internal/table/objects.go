package table

import (
	"context"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/salesrank/salesrank/internal/store"
)

// IsRemote reports whether a path is of objects in a bucket.
func IsRemote(path string) bool { return strings.HasPrefix(path, "s3://") }

// An object is a File in a bucket.
type object struct {
	bucket   *store.Bucket
	key      string
	modified time.Time
}

func (o *object) open() (io.ReadCloser, error) {
	r, err := o.bucket.Open(context.Background(), o.key)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: o.key, Err: err}
	}
	return r, nil
}

// appendObjects is appendFiles for an object, or for all those under a prefix.
func appendObjects(files []File, location string) ([]File, error) {
	bucket, objects, err := store.ListObjects(context.Background(), location)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]bool) // of every folder, each as a path
	for _, o := range objects {
		for name := o.Name; name != "." && name != "/"; name = path.Dir(name) {
			entries[name] = true
		}
	}
	for _, o := range objects {
		skip := strings.HasSuffix(o.Key, "/")
		for name := o.Name; name != "." && name != "/" && name != ""; name = path.Dir(name) {
			dir := path.Dir(name)
			if err := checkFolder(bucket.URL(strings.TrimSuffix(o.Key, o.Name)+strings.TrimPrefix(dir, ".")), func(entry string) bool { return entries[path.Join(dir, entry)] }); err != nil {
				return nil, err
			}
			skip = skip || skipped(path.Base(name), name != o.Name)
		}
		if !skip {
			files = append(files, File{Path: bucket.URL(o.Key), Size: o.Size, Folders: folders(o.Key), object: &object{bucket, o.Key, o.Modified}})
		}
	}
	return files, nil
}

// Beside returns the file with some name in a folder that holds f, so many levels
// above f's own. It need not exist.
func (f File) Beside(name string, levels int) File {
	if o := f.object; o != nil {
		key := path.Join(o.key, strings.Repeat("../", levels+1), name)
		return File{Path: o.bucket.URL(key), object: &object{bucket: o.bucket, key: key}}
	}
	return File{Path: filepath.Join(f.Path, strings.Repeat("../", levels+1), name)}
}
