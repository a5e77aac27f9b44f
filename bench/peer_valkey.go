package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/salesrank/salesrank/client"
)

// valkeyQueries is how many ids Valkey is asked about. The caller is taken to
// know their categories, which spares it a second round trip.
const valkeyQueries = 100_000

// valkeyPlan is what a reader knows beforehand.
type valkeyPlan struct {
	Socket string
	Lists  map[string][]uint32
}

// loadValkey starts a server on a Unix socket, with nothing saved to disk, and
// fills a sorted set for each list by pipelined batches.
func loadValkey(b *bench, r *records, path string) (l loaded, err error) {
	l.queries = r.queries.first(valkeyQueries)
	plan := valkeyPlan{filepath.Join(filepath.Dir(path), "socket"), map[string][]uint32{}}
	for range l.queries.len() {
		plan.Lists[l.queries.next()] = nil
	}
	lists := make([][][]byte, len(r.categories))
	for i, c := range r.categories {
		lists[i] = make([][]byte, c.Size)
	}
	for _, p := range r.products {
		_, asked := plan.Lists[string(p.id)]
		for _, at := range p.places {
			if lists[at.List][at.Rank-1] = p.id; asked {
				plan.Lists[string(p.id)] = append(plan.Lists[string(p.id)], at.List)
			}
		}
	}
	if err := saveValue(path, plan); err != nil {
		return l, err
	}

	server := b.command("valkey-server", "--port", "0", "--unixsocket", plan.Socket, "--save", "", "--dir", filepath.Dir(path))
	if err := server.Start(); err != nil {
		return l, err
	}
	l.server = server.Process
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(plan.Socket); err == nil {
			break
		} else if time.Since(start) > 30*time.Second {
			return l, fmt.Errorf("valkey-server does not listen; try a shorter -work: %w", err)
		}
	}
	db := dialValkey(plan.Socket)
	defer db.Close()

	start, pipe, queued := time.Now(), db.Pipeline(), 0
	for i, ids := range lists {
		score := len(ids)
		for batch := range slices.Chunk(ids, 1000) {
			command := append(make([]any, 0, 2+2*len(batch)), "ZADD", r.categories[i].ID)
			for _, id := range batch {
				command, score = append(command, score, id), score-1
			}
			pipe.Do(b.ctx, command...)
			if queued += len(batch); queued > 50_000 {
				if _, err := pipe.Exec(b.ctx); err != nil {
					return l, err
				}
				queued = 0
			}
		}
	}
	if _, err := pipe.Exec(b.ctx); err != nil {
		return l, err
	}
	l.took = time.Since(start)

	info, err := db.Info(b.ctx, "memory").Result()
	if err != nil {
		return l, err
	}
	_, used, _ := strings.Cut(info, "used_memory:")
	used, _, _ = strings.Cut(used, "\r")
	l.size, err = strconv.ParseInt(used, 10, 64)
	return l, err
}

func dialValkey(socket string) *redis.Client {
	return redis.NewClient(&redis.Options{Network: "unix", Addr: socket, Protocol: 2, DisableIdentity: true, ReadTimeout: -2, WriteTimeout: -2})
}

func openValkey(path string) (store, error) {
	templates, err := readTemplates(path)
	if err != nil {
		return store{}, err
	}
	var plan valkeyPlan
	if err := readValue(path, &plan); err != nil {
		return store{}, err
	}
	ctx, db := context.Background(), dialValkey(plan.Socket)
	return store{
		newReader: func() appendBadges {
			pipe := db.Pipeline()
			return func(dst []client.Badge, product string) ([]client.Badge, error) {
				lists := plan.Lists[product]
				for _, list := range lists {
					pipe.ZRevRank(ctx, templates[list].Category, product)
				}
				answers, err := pipe.Exec(ctx)
				for i, answer := range answers {
					dst = templates.append(dst, place{lists[i], uint32(answer.(*redis.IntCmd).Val()) + 1})
				}
				return dst, err
			}
		},
		page: func(number int) ([]string, error) {
			first := int64(number-1) * pageSize
			return db.ZRangeArgs(ctx, redis.ZRangeArgs{Key: client.Overall, Start: first, Stop: first + pageSize - 1, Rev: true}).Result()
		},
		warm:  func() error { return nil },
		close: db.Close,
	}, nil
}
