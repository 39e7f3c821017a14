package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/segment"
)

// While buckets move, a node has copies of rows that it does not own, and its unique keys apply to them too.
// A copy that makes a client's write fail is evicted, which means deleted. The move sees that in the binary log,
// and copies the row again if it still exists.

// hasCopies reports whether a row can collide with a copy. That takes a global index, since any other unique key only
// collides within the row's own bucket.
func (tw *tableWriter) hasCopies() bool { return tw.Snapshot.Moving && len(tw.indexes) > 0 }

// evict deletes the copies on a node that meet a condition, and reports whether there were any.
func (tw *tableWriter) evict(ctx context.Context, node int, condition string) (bool, error) {
	sql := fmt.Sprintf("DELETE%s FROM %s WHERE (%s) AND NOT (%s)",
		tw.hint(withoutKeyChecks), tw.tableName(), condition, tw.owned(node))
	reply := tw.Conns.Run(ctx, shards.On(node), shards.Statement{SQL: sql, Segment: segment.Copies})[0]
	return reply.Err == nil && reply.OK.AffectedRows > 0, reply.Err
}

// evictDuplicates deletes the copies on a node that have a global key of one of some rows.
func (tw *tableWriter) evictDuplicates(ctx context.Context, node int, rows ...image) (evicted bool, err error) {
	for i := 0; i < len(tw.indexes) && tw.hasCopies() && err == nil; i++ {
		index := tw.indexes[i]
		keyed := slices.DeleteFunc(slices.Clone(rows), func(row image) bool { return index.entry(row) == nil })
		for some := range slices.Chunk(keyed, updateRows) {
			var found bool
			found, err = tw.evict(ctx, node, joined(some, " OR ", func(row image) string {
				return tw.hasKey(row, schema.UniqueKey{Parts: index.Parts})
			}))
			if err != nil {
				break
			}
			evicted = evicted || found
		}
	}
	return evicted, err
}

// evictsFor makes a request that stores some rows evict any copy that they collide with.
func (tw *tableWriter) evictsFor(q *request, rows []image) {
	if tw.hasCopies() {
		q.evict = func(ctx context.Context) (bool, error) { return tw.evictDuplicates(ctx, q.node, rows...) }
	}
}

// sendEvicting sends a node one request after another, and repeats each that has collided with a copy.
func (r *round) sendEvicting(ctx context.Context, node int, requests []*request) {
	for _, q := range requests {
		for again := true; again; {
			q.reply = r.Conns.Run(ctx, shards.On(node), q.statement)[0]
			again = q.evict != nil && (sqlerr.Is(q.reply.Err, mysql.ER_DUP_ENTRY) || failedOnDuplicate(q.reply.Err))
			if again {
				var failure error
				again, failure = q.evict(ctx)
				q.reply.Err = cmp.Or(failure, q.reply.Err)
			}
		}
		if r.stopsAfter(q) {
			return
		}
	}
}

func failedOnDuplicate(err error) bool {
	return sqlerr.Is(err, mysql.ER_DATA_OUT_OF_RANGE) && strings.Contains(err.Error(), overflowMark)
}
