package fleettest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// WeedKeys is the environment in which a program reaches a Weed.
var WeedKeys = map[string]string{"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_SESSION_TOKEN": ""}

// A Weed is a SeaweedFS server on loopback.
type Weed struct {
	Stop func()

	address *url.URL
	client  *minio.Core
}

// Location names a store in its bucket.
func (w *Weed) Location(prefix string) string { return location(prefix, w.address.String()) }

// StartWeed returns once a server that keeps its files in dir takes writes.
func StartWeed(dir string) (_ *Weed, err error) {
	config := filepath.Join(dir, "s3.json")
	ports, err := freePorts(8)
	err = cmp.Or(err, os.WriteFile(config, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`,
		accessKey, secretKey), 0o600))
	if err != nil {
		return nil, err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=50", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
		"-s3", "-s3.config=" + config, "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(dir, "f"), "-s3.localSocket=" + filepath.Join(dir, "s"),
	}
	var sockets []string // no flag moves them
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
		sockets = append(sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[2*i+1]))
	}
	w := &Weed{address: &url.URL{Scheme: "http", Host: fmt.Sprintf("127.0.0.1:%d", ports[0])}}
	w.client, err = minio.NewCore(w.address.Host, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1", MaxRetries: 1})
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	weed := exec.Command("weed", args...)
	weed.Dir, weed.Stderr = dir, &output
	if err := weed.Start(); err != nil {
		return nil, err
	}
	running, exited := context.WithCancel(context.Background())
	go func() {
		_ = weed.Wait()
		exited()
	}()
	w.Stop = func() {
		_ = weed.Process.Kill() // it takes 20 s to stop by itself
		<-running.Done()
		for _, socket := range sockets {
			_ = os.Remove(socket)
		}
	}
	if err := w.awaitWrites(running); err != nil {
		w.Stop()
		return nil, fmt.Errorf("weed did not start: %w\n%s", err, &output)
	}
	return w, nil
}

func (w *Weed) awaitWrites(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		_ = w.client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
		probe := make([]byte, 64<<10) // too large to stay in the filer, so it needs a volume
		if _, err := w.client.Client.PutObject(ctx, Bucket, "ready", bytes.NewReader(probe), int64(len(probe)), minio.PutObjectOptions{}); err == nil || ctx.Err() != nil {
			return err
		}
	}
}

func freePorts(n int) (ports []int, err error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
