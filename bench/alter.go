package main

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// writersPerTable is how many clients write each table during a schema change, each as fast as it can.
const writersPerTable = 2

// alter measures how long writers wait while a column of a sharded table changes its type.
func alter(r *rig) {
	nodes := r.mysql(shardCount)
	shoal := r.shoal(nodes)
	shoal.exec("CREATE DATABASE bench", "USE bench", "CREATE TABLE t (id BIGINT PRIMARY KEY, n INT, name VARCHAR(20))",
		"CREATE TABLE other (id BIGINT PRIMARY KEY, n INT) PARTITION BY KEY(id)", "INSERT INTO other VALUES (0, 0)")
	nodes[0].load("bench.t", func(w io.Writer) error {
		for id := range *alteredRows {
			fmt.Fprintf(w, "%d|0|name %[1]d\n", id)
		}
		return nil
	})
	shoal.exec("ALTER TABLE t PARTITION BY KEY(id)")

	fmt.Printf("A column of %d rows on %d nodes changes its type, while %d clients write that table and "+
		"%[3]d another.\n\n", *alteredRows, shardCount, writersPerTable)
	fmt.Println("| New type | Seconds | Writes a second | Longest write, ms | Longest write of the other table, ms |")
	fmt.Println("|---|---|---|---|---|")
	var written int64
	for _, columnType := range []string{"BIGINT", "DECIMAL(20,2)", "INT"} {
		own, other := startWriters(shoal, "t", *alteredRows), startWriters(shoal, "other", 1)
		start := time.Now()
		shoal.exec("ALTER TABLE t MODIFY n " + columnType + ", LOCK = NONE")
		took := time.Since(start).Seconds()
		own.stop()
		other.stop()
		fmt.Printf("| `%s` | %.1f | %.0f | %d | %d |\n",
			columnType, took, float64(own.writes)/took, own.longest.Milliseconds(), other.longest.Milliseconds())
		written += own.writes
	}
	var rows, sum int64
	check(shoal.db.QueryRowContext(r.ctx, "SELECT COUNT(*), SUM(n) FROM t").Scan(&rows, &sum))
	if rows != int64(*alteredRows) || sum != written {
		check(fmt.Errorf("%d of %d rows and %d of %d writes are left", rows, *alteredRows, sum, written))
	}
}

// writers are clients that add 1 to random rows of a table.
type writers struct {
	running sync.WaitGroup
	stopped atomic.Bool

	mu      sync.Mutex
	writes  int64
	longest time.Duration
	failure error
}

func startWriters(shoal *server, table string, rows int) *writers {
	w := new(writers)
	for range writersPerTable {
		client := shoal.rig.connect(shoal.address, nil)
		client.exec("USE bench")
		w.running.Go(func() {
			for err := error(nil); err == nil && !w.stopped.Load(); {
				start := time.Now()
				_, err = client.db.ExecContext(shoal.rig.ctx,
					fmt.Sprintf("UPDATE %s SET n = n + 1 WHERE id = %d", table, rand.IntN(rows)))
				w.note(time.Since(start), err)
			}
		})
	}
	return w
}

func (w *writers) note(took time.Duration, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes, w.longest, w.failure = w.writes+1, max(w.longest, took), cmp.Or(w.failure, err)
}

// stop ends the suite if a write has failed.
func (w *writers) stop() {
	w.stopped.Store(true)
	w.running.Wait()
	check(w.failure)
}
