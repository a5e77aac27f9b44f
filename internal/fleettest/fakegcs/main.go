// Command fakegcs runs fake-gcs-server on a loopback port, with the bucket "ranks". It is a
// module of its own, to keep Google's libraries out of salesrank's go.mod.
package main

import (
	"flag"
	"log"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

func main() {
	port := flag.Uint("port", 0, "the port to listen on")
	flag.Parse()
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", Port: uint16(*port)})
	if err != nil {
		log.Fatal(err)
	}
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "ranks"})
	select {}
}
