package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// heavyQuery joins and sorts a million rows in the proxy.
const heavyQuery = "SELECT MAX(n) FROM (SELECT ROW_NUMBER() OVER (ORDER BY a.name) n FROM bench.big a JOIN " +
	"bench.big b USING (name)) ranked"

// neighbour shows how point selects fare beside a heavy query.
func neighbour(r *rig) {
	shoal := r.shoal(r.mysql(shardCount))
	shoal.prepareSysbench()
	shoal.exec("CREATE DATABASE bench")
	shoal.fillMillion("bench.big", "PARTITION BY KEY(id)")
	slowest := func() float64 { return shoal.runSysbench("oltp_point_select", clients, true).slowest }
	times := sideBySide(slowest, func() float64 {
		ctx, stop := context.WithCancel(r.ctx)
		var heavy errgroup.Group
		heavy.Go(func() error { return shoal.repeat(ctx, heavyQuery) })
		defer func() {
			stop()
			check(heavy.Wait())
		}()
		return slowest()
	})
	fmt.Printf("The 99th percentile of a point select is %.2f ms alone, and %.2f ms beside a heavy query.\n",
		times[0], times[1])
}

// repeat runs a query until the context ends, and lets the last run finish.
func (s *server) repeat(ctx context.Context, query string) (err error) {
	for ctx.Err() == nil && err == nil {
		_, err = s.db.ExecContext(s.rig.ctx, query)
	}
	return err
}
