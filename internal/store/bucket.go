package store

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// A Bucket reads objects that are no part of a store, such as tables of orders.
type Bucket struct{ s *s3 }

// An Object is one that was listed.
type Object struct {
	Key      string
	Name     string // below the prefix; empty if the location is the object's own
	Size     int64
	Modified time.Time
}

// ListObjects returns the object at an s3:// location, or all those under it, in
// order of key. The location takes the options of a store's.
func ListObjects(ctx context.Context, location string) (*Bucket, []Object, error) {
	r, err := OpenReader(location, publishTimeout)
	if err != nil {
		return nil, nil, err
	}
	s := r.(*s3)
	var objects []Object
	own := strings.TrimSuffix(s.prefix, "/")
	for o := range s.core.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: own, Recursive: true}) {
		if o.Err != nil {
			return nil, nil, s3Error("list", s.String(), o.Err)
		} else if o.Key == own && o.Size > 0 {
			return &Bucket{s}, []Object{{o.Key, "", o.Size, o.LastModified}}, nil
		} else if name, ok := strings.CutPrefix(o.Key, s.prefix); ok {
			objects = append(objects, Object{o.Key, name, o.Size, o.LastModified})
		}
	}
	if len(objects) == 0 {
		return nil, nil, fmt.Errorf("cannot read %s: there is no such object, and none under it", s)
	}
	return &Bucket{s}, objects, ctx.Err()
}

// URL names an object in messages.
func (b *Bucket) URL(key string) string { return "s3://" + b.s.bucket + "/" + key }

// Open returns an object's bytes. One that is not there is fs.ErrNotExist.
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	body, _, _, err := b.s.core.GetObject(ctx, b.s.bucket, key, minio.GetObjectOptions{})
	return body, s3Error("get", key, err)
}
