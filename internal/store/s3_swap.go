package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/salesrank/salesrank/internal/manifest"
)

// errCondition reports that a server found a write's condition false.
var errCondition = errors.New("the server refused the write's condition")

// SwapManifest blames another publisher only if the manifest has really changed.
func (s *s3) SwapManifest(ctx context.Context, data []byte, old Tag) error {
	if s.unconditional { // this leaves a race only the time of one request
		if err := s.checkUnchanged(ctx, old); err != nil {
			return err
		}
	}
	err := s.putIf(ctx, manifest.FileName, data, old)
	if errors.Is(err, errCondition) && old != "" {
		// Ceph, and the services built on it, may want the tag without its quotes.
		if err = s.checkUnchanged(ctx, old); err == nil {
			err = s.putIfUnquoted(ctx, manifest.FileName, data, old)
		}
	}
	if errors.Is(err, errCondition) {
		return cmp.Or(s.checkUnchanged(ctx, old),
			fmt.Errorf("%w, although the manifest has not changed; it must honour If-Match and If-None-Match on PUT", err))
	}
	return err
}

// checkUnchanged returns ErrConflict unless the manifest has the old tag.
func (s *s3) checkUnchanged(ctx context.Context, old Tag) error {
	switch _, now, err := s.Newest(ctx, manifest.FileName, ""); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case now != old:
		return fmt.Errorf("put %s: %w", manifest.FileName, ErrConflict)
	}
	return nil
}

// putIf writes a small file if it has the old tag, or for no tag, if it does not exist.
func (s *s3) putIf(ctx context.Context, name string, data []byte, old Tag) error {
	opts := minio.PutObjectOptions{
		ContentType:      "application/json",
		CacheControl:     "no-cache",
		SendContentMd5:   true,
		DisableMultipart: true, // minio-go drops the condition from a multipart upload
	}
	if old == "" {
		opts.SetMatchETagExcept("*")
	} else {
		opts.SetMatchETag(string(old))
	}
	_, err := s.core.Client.PutObject(ctx, s.bucket, s.prefix+name, bytes.NewReader(data), int64(len(data)), opts)
	switch answer := minio.ToErrorResponse(err); {
	case answer.Code == "ConditionalRequestConflict": // another write was under way
		err = ErrConflict
	case answer.StatusCode == http.StatusPreconditionFailed,
		old != "" && answer.Code == minio.NoSuchKey: // how AWS says that If-Match met a deleted object
		err = errCondition
	case answer.StatusCode == http.StatusNotImplemented:
		err = fmt.Errorf("%w (the server must honour If-Match and If-None-Match on PUT)", err)
	}
	return s3Error("put", name, err)
}

// putIfUnquoted goes by a signed URL, since minio-go always quotes a tag.
func (s *s3) putIfUnquoted(ctx context.Context, name string, data []byte, old Tag) error {
	sum := md5.Sum(data)
	header := http.Header{
		"If-Match": {string(old)}, "Content-Md5": {base64.StdEncoding.EncodeToString(sum[:])},
		"Content-Type": {"application/json"}, "Cache-Control": {"no-cache"},
	}
	address, err := s.core.PresignHeader(ctx, http.MethodPut, s.bucket, s.prefix+name, 15*time.Minute, nil, header)
	if err != nil {
		return s3Error("put", name, err)
	}
	answer, err := send(ctx, s.client, http.MethodPut, address.String(), header, bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("put %s: %w", name, err)
	}
	return answer.Body.Close()
}

// ErrUnconditional reports a server that carries out a write whose condition is false.
var ErrUnconditional = errors.New("the server ignores If-Match or If-None-Match on writes, so two publishers at once could undo " +
	"each other's changes or a pin; run only one at a time, or for Google Cloud Storage use gs://")

// CheckConditions tries writes that must fail, and returns ErrUnconditional if the server
// takes one. Once it has had an answer it asks no more.
func (s *s3) CheckConditions(ctx context.Context) error {
	for try := 0; !s.checked; try++ { // twice, since another publisher may prune the probe
		// It is named like a patch, so that pruning removes one that a killed run left.
		probe := manifest.PatchName(fmt.Sprintf("19700101T000000Z-%016x", rand.Uint64()))
		if err := s.putIf(ctx, probe, []byte("{}"), ""); err != nil && !errors.Is(err, errCondition) {
			return err
		}
		again, stale := s.putIf(ctx, probe, []byte("{}"), ""), s.putIf(ctx, probe, []byte("{}"), "00000000000000000000000000000000")
		_ = s.Delete(ctx, Entry{Name: probe})
		for _, err := range []error{again, stale} {
			if err != nil && !errors.Is(err, errCondition) {
				return err
			}
		}
		s.unconditional = again == nil || stale == nil
		s.checked = !s.unconditional || try == 1
	}
	if s.unconditional {
		return ErrUnconditional
	}
	return nil
}
