package publisher_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/salesrank/salesrank/publisher"
)

func Example() {
	store, err := os.MkdirTemp("", "ranks") // or s3://bucket/prefix
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(store)
	p, err := publisher.Open(store, publisher.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	// p.Hourly would run the job every hour, by the clock.
	job := publisher.Job{Orders: []string{"../builder/testdata/orders.csv"}}
	for hour := 10; hour <= 11; hour++ {
		job.Rank.AsOf = time.Date(2026, time.March, 1, hour, 0, 0, 0, time.UTC)
		result, err := p.Run(context.Background(), job)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("published", result.Version[:16])
	}

	status, err := p.Rollback(context.Background(), "", true)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("back at", status.Current[:16])
	// Output:
	// published 20260301T100000Z
	// published 20260301T110000Z
	// back at 20260301T100000Z
}
