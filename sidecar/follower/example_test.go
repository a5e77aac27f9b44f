package follower_test

import (
	"context"
	"fmt"
	"log"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/sidecar/follower"
)

// A service that follows the store itself needs no sidecar.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	f, err := follower.New("s3://ranks/uk", "/var/lib/salesrank", follower.Options{DiskBudget: 8 << 30})
	if err != nil {
		log.Fatal(err)
	}
	go f.Run(ctx)

	ranks, err := client.Open("/var/lib/salesrank")
	if err != nil {
		log.Fatal(err)
	}
	defer ranks.Close()
	if err := ranks.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(ranks.Badges("B0HELMET"))
}
