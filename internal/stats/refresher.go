package stats

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// drift is the share of a table's rows that may be added, removed or written before it is measured again.
const drift = 0.2

// Refresher finds the tables whose statistics are missing or old, and samples them.
type Refresher struct {
	Cluster *shards.Cluster
	marks   map[schema.Name]mark
}

// activity is what the nodes say of a table: their estimate of its rows, and a count of written rows.
type activity struct{ rows, writes float64 }

// mark is a table's activity when it was measured.
type mark struct {
	activity
	// counted is the row count that was stored then. If the stored count differs now, another proxy has measured since.
	counted int64
	// at and took say when it was measured and for how long, to limit the time spent on a busy table.
	at   time.Time
	took time.Duration
}

// refreshSettings make a node give up at once on a table that is locked, and not answer from its cache.
//
// Samples include uncommitted rows, because a node's counts of rows and writes do. Otherwise a sample taken before a
// large write commits would miss it, and no later change in the counts would cause another sample.
var refreshSettings = shards.ServiceSettings.WithVariables(map[string]string{
	"lock_wait_timeout": "1", "information_schema_stats_expiry": "0", "transaction_isolation": "'READ-UNCOMMITTED'",
})

// Refresh returns a map from some tables to their measured copies. It stops once it has spent a few seconds. If one
// table fails, it goes on with the others.
func (r *Refresher) Refresh(ctx context.Context, snapshot *schema.Snapshot) (map[*schema.Table]*schema.Table, error) {
	const enough = 3 * time.Second
	conns := r.Cluster.NewConns()
	defer conns.Finish()
	conns.Use(refreshSettings)
	now, err := survey(ctx, conns, snapshot)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	fresh := map[*schema.Table]*schema.Table{}
	marks := map[schema.Name]mark{}
	for name, current := range now {
		table := snapshot.Tables[name]
		last, known := r.marks[name]
		if !known || last.counted != table.Rows {
			last = firstMark(table, current)
		}
		if last.isOutdated(current) && time.Since(start) < enough {
			began := time.Now()
			measured, failure := Sample(ctx, conns, snapshot, table, int64(current.rows))
			last.at, last.took = time.Now(), time.Since(began)
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
			} else {
				fresh[table] = measured
				last.activity = current
				last.counted = measured.Rows
			}
		}
		marks[name] = last
	}
	r.marks = marks
	return fresh, err
}

// firstMark trusts stored statistics unless the nodes' rough estimate is far from them.
func firstMark(table *schema.Table, current activity) mark {
	m := mark{activity: current, counted: table.Rows}
	if stored := float64(table.Rows); stored > 2*current.rows || 2*stored < current.rows {
		m.rows = stored
	}
	return m
}

func (m mark) isOutdated(current activity) bool {
	const fewRows, restAfterGrowth, restAfterWrites = 10, 10, 200
	allowed, rested := drift*float64(m.counted)+fewRows, time.Since(m.at)
	// A node that has restarted counts from 0 again.
	return (m.counted < 0 || math.Abs(current.rows-m.rows) > allowed) && rested >= restAfterGrowth*m.took ||
		math.Abs(current.writes-m.writes) > allowed && rested >= restAfterWrites*m.took
}

// survey adds up each base table's activity over the nodes that have one copy of it.
func survey(ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot) (map[schema.Name]activity, error) {
	const ofUsers = " NOT IN ('mysql', 'sys', 'performance_schema', 'information_schema', 'shoal')"
	const sizesSQL = "SELECT table_schema, table_name, table_rows, 0 " +
		"FROM information_schema.tables WHERE table_schema" + ofUsers
	const writesSQL = "SELECT object_schema, object_name, 0, count_write " +
		"FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema" + ofUsers
	all := map[schema.Name]activity{}
	for node := range snapshot.Nodes {
		sizes, err := conns.Fetch(ctx, shards.On(node), sizesSQL)
		if err != nil {
			return nil, err
		}
		rows := sizes.Rows
		// Without the performance schema, only a change in size is noticed.
		if writes, err := conns.Fetch(ctx, shards.On(node), writesSQL); err == nil {
			rows = append(rows, writes.Rows...)
		}
		for _, row := range rows {
			var name schema.Name
			var part activity
			if err := row.Scan(&name.Database, &name.Table, &part.rows, &part.writes); err != nil {
				return nil, err
			}
			name = snapshot.Fold(name)
			table := snapshot.Tables[name]
			if table != nil && table.View == "" && !table.Closed && node < nodesOf(snapshot, table) {
				all[name] = activity{all[name].rows + part.rows, all[name].writes + part.writes}
			}
		}
	}
	return all, nil
}
