// Package stats measures tables for the planner: their rows, and each column's distinct values, NULLs,
// range, histogram and most common values.
//
// [Sample] estimates all that from a bounded number of rows, and a [Refresher] calls it as tables
// change. [Measure] also reads every row. Distinct counts do not add up across shards, since a value
// may be on several, so each node groups a column into the registers of a HyperLogLog sketch, and the
// sketches are merged.
package stats

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Measure returns a copy of a base table with fresh statistics. conns must use [shards.ServiceSettings].
func Measure(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, table *schema.Table,
) (*schema.Table, error) {
	nodes := nodesOf(snapshot, table)
	summaries := make([]summary, len(table.Columns))
	var merging sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	for node := range nodes {
		group.Go(func() error {
			for i := range table.Columns {
				column := &table.Columns[i]
				reply, err := conns.Fetch(groupCtx, shards.On(node), summarySQL(column, rowsOf(snapshot, table, node)))
				if err != nil {
					return err
				}
				merging.Lock()
				err = summaries[i].add(column.Type, reply.Rows)
				merging.Unlock()
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	measured, err := Sample(ctx, conns, snapshot, table, summaries[0].values+summaries[0].stats.Nulls)
	if err != nil {
		return nil, err
	}
	for i := range summaries {
		s := &summaries[i]
		measured.Rows = s.values + s.stats.Nulls
		s.stats.Distinct = min(s.sketch.estimate(), s.values)
		if isUnique(table, i) {
			s.stats.Distinct = s.values
		}
		s.stats.Distribution = measured.Columns[i].Stats.Distribution
		measured.Columns[i].Stats = s.stats
	}
	return measured, nil
}

// nodesOf returns how many nodes, from the first on, together hold exactly one copy of the table.
func nodesOf(snapshot *schema.Snapshot, table *schema.Table) int {
	if table.Placement == schema.Sharded {
		return len(snapshot.Nodes)
	}
	return 1
}

func isUnique(table *schema.Table, column int) bool {
	acrossNodes := table.Placement != schema.Sharded || slices.Equal(table.ShardKey, []int{column})
	return acrossNodes && slices.ContainsFunc(table.Indexes, func(index schema.Index) bool {
		return index.Unique && slices.Equal(index.Columns, []int{column})
	})
}

// rowsOf returns the FROM and WHERE clauses for a node's share of a table.
func rowsOf(snapshot *schema.Snapshot, table *schema.Table, node int) string {
	from := lex.QuoteName(table.Database) + "." + lex.QuoteName(table.Table)
	if !snapshot.Moving || table.Placement != schema.Sharded {
		return from + " WHERE TRUE"
	}
	key := make([]string, len(table.ShardKey))
	for i, column := range table.ShardKey {
		key[i] = lex.QuoteName(table.Columns[column].Name)
	}
	return from + " WHERE (" + snapshot.OwnedSQL(table, key, node) + ")"
}

// summarySQL returns a query with a row for each register in use, and one for the NULLs.
func summarySQL(column *schema.Column, from string) string {
	name := lex.QuoteName(column.Name)
	hashed, extremes := name, "NULL, NULL"
	switch t := column.Type; {
	case t.Kind.IsNumber():
		extremes = fmt.Sprintf("MIN(%s) + 0, MAX(%[1]s) + 0", name)
	case t.Kind.IsTemporal():
		extremes = fmt.Sprintf("MIN(%s), MAX(%[1]s)", name)
	case t.Kind == types.String && t.Collation != types.Binary && !column.Large:
		hashed = "WEIGHT_STRING(" + name + ")"
	}
	hash := hashSQL(hashed)
	return fmt.Sprintf("SELECT MIN(%s), COUNT(*), %s FROM %s GROUP BY %[1]s >> %[4]d", hash, extremes, from, rankBits)
}

// summary gathers the rows of summarySQL from all nodes.
type summary struct {
	sketch sketch
	// values counts the rows that are not NULL.
	values int64
	ranged bool
	stats  schema.ColumnStats
}

func (s *summary) add(t types.Type, rows []shards.Row) error {
	for _, row := range rows {
		var hash uint64
		var count int64
		if err := row.Scan(&hash, &count); err != nil {
			return err
		}
		if row[0] == nil {
			s.stats.Nulls += count
			continue
		}
		s.values += count
		s.sketch.add(uint32(hash))
		for _, extreme := range row[2:] {
			if at, ok := position(t, extreme); ok {
				s.include(at)
			}
		}
	}
	return nil
}

// include widens the range to a position.
func (s *summary) include(at float64) {
	if !s.ranged {
		s.stats.Min, s.stats.Max, s.ranged = at, at, true
	}
	s.stats.Min = min(s.stats.Min, at)
	s.stats.Max = max(s.stats.Max, at)
}

func position(t types.Type, text []byte) (float64, bool) {
	if text == nil {
		return 0, false
	}
	if t.Kind.IsNumber() {
		t = types.DoubleType
	}
	vector := types.NewVector(t, 1)
	if vector.ParseText(0, text) != nil {
		return 0, false
	}
	return vector.Value(0).Position()
}
