package main

import (
	"fmt"
	"io"
	"time"
)

// move compares sharding a table over four nodes with loading its rows into one.
func move(r *rig) {
	nodes := r.mysql(shardCount)
	shoal, owner := r.shoal(nodes), nodes[0]
	shoal.exec("CREATE DATABASE bench", "USE bench")
	perSecond := func(work func()) float64 {
		start := time.Now()
		work()
		return float64(*movedRows) / time.Since(start).Seconds()
	}
	loading := func() float64 {
		shoal.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (id BIGINT PRIMARY KEY, n INT, name VARCHAR(20))")
		return perSecond(func() { owner.load("bench.t", writeNarrowRows) })
	}
	sharding := func() float64 {
		rate := perSecond(func() { shoal.exec("ALTER TABLE t LOCK = NONE PARTITION BY KEY(id)") })
		var count int
		check(shoal.db.QueryRowContext(r.ctx, "SELECT COUNT(*) FROM t").Scan(&count))
		if count != *movedRows {
			check(fmt.Errorf("%d of %d rows arrived", count, *movedRows))
		}
		return rate
	}
	rates := sideBySide(loading, sharding)
	fmt.Printf("LOAD DATA puts %d narrow rows into one node at %.0f a second. Sharding them over four moves %.0f a "+
		"second, which is %.2f of that.\n", *movedRows, rates[0], rates[1], rates[1]/rates[0])
	fmt.Printf("The proxy used %.1f µs of CPU for each row, and at most %d MiB.\n",
		shoal.cpuSeconds()*1e6/float64(rounds**movedRows), shoal.peakMiB())
}

func writeNarrowRows(w io.Writer) error {
	for id := range *movedRows {
		fmt.Fprintf(w, "%d|%d|name %[1]d\n", id, id*7919%100_000)
	}
	return nil
}
