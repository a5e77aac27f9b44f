package sidecar_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/sidecar"
)

// A Go service that has a client can offer the API and the page to its neighbours.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	ranks, err := client.Open("/var/lib/salesrank", client.KeepOpen(24))
	if err != nil {
		log.Fatal(err)
	}
	defer ranks.Close()
	server, err := sidecar.New(ranks, sidecar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	ln, err := sidecar.Listen("unix:/run/salesrank.sock")
	if err != nil {
		log.Fatal(err)
	}
	if err := server.Serve(ctx, ln); err != nil {
		log.Fatal(err)
	}
}

// Without Once, Run goes on following the store and serves the Listen addresses.
func ExampleRun() {
	dir, err := os.MkdirTemp("", "salesrank")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	err = sidecar.Run(context.Background(), sidecar.Config{Source: "follower/testdata/store-v1", Dir: dir, Once: true})
	copied, _ := filepath.Glob(filepath.Join(dir, "*.rank"))
	fmt.Println(len(copied), err)
	// Output: 1 <nil>
}
