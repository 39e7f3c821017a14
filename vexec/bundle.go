package vexec

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
)

// bundleSize is the most outer rows whose fragments go to a node in one statement.
const bundleSize = 128

// bundle fetches in one round trip what a scan would read for each of many outer rows, as a UNION ALL of the fragments.
// It then replaces the scan while the plan runs for each of those rows.
type bundle struct {
	// source is the scan, or its merge. It is used when nothing was fetched ahead.
	source
	scan  *nodeScan
	order *rowKey
	// arms has the number of each distinct fragment, and statements the SQL for each node.
	arms       keySet
	statements map[int][]byte
	// armOf has the fragment of each outer row, and rowsOf the rows of each fragment.
	armOf  []int32
	rowsOf [][]int32
	rows   *sortedRows
	// current is the outer row that the plan is running for, or -1.
	current int
}

func (b *builder) bundle(s source, scan *nodeScan) *bundle {
	bundled := &bundle{
		source: s, scan: scan, order: b.orderKey(scan.op.Merge, scan.columns),
		rows: &sortedRows{table: newTable(scan.columns)},
	}
	bundled.reset()
	b.bundles = append(b.bundles, bundled)
	return bundled
}

func (b *bundle) reset() {
	b.arms.reset()
	b.rows.reset()
	b.statements, b.armOf, b.current = map[int][]byte{}, b.armOf[:0], -1
}

// add notes the fragment for the current outer values.
func (b *bundle) add(ctx context.Context) error {
	if _, err := b.scan.open(ctx); err != nil {
		return err
	}
	// The same text may go to other nodes, if Shoal applies the condition that routes it.
	arm, isNew := b.arms.insert(b.scan.fill(fmt.Append(nil, b.scan.nodes), 0, nil))
	b.armOf = append(b.armOf, arm)
	for lane := 0; isNew && lane < len(b.scan.nodes); lane++ {
		sql := b.statements[b.scan.nodes[lane]]
		if sql != nil {
			sql = append(sql, " UNION ALL "...)
		}
		sql = fmt.Appendf(sql, "SELECT %d, arm.* FROM (", arm)
		b.statements[b.scan.nodes[lane]] = append(b.scan.fill(sql, lane, nil), ") arm"...)
	}
	return nil
}

func (b *bundle) full() bool { return len(b.armOf) == bundleSize || len(b.arms.data) > maxStatement }

// fetch runs the statements, and assigns each row to its fragment.
func (b *bundle) fetch(ctx context.Context) error {
	var armOfRow []int32
	keep := &fanIn{next: func(in *Batch) error {
		for _, row := range in.Rows {
			armOfRow = append(armOfRow, int32(in.Cols[0].Ints[row]))
			b.rows.keys.add(b.order, in.Cols[1:], row)
		}
		b.rows.add(in.Cols[1:], in.Rows)
		return nil
	}}
	nodes := slices.Sorted(maps.Keys(b.statements))
	err := b.scan.each(ctx, len(nodes), func(ctx context.Context, i int) error {
		lane := b.scan.newLane(append([]types.Type{types.IntType}, typesOf(b.scan.columns)...))
		return b.scan.meter.time(func() error {
			return lane.run(ctx, b.scan.rowSource(), nodes[i], b.statements[nodes[i]], keep.push)
		})
	})
	if err != nil {
		return err
	}
	b.rowsOf = make([][]int32, b.arms.len())
	for _, row := range b.rows.sorted() {
		b.rowsOf[armOfRow[row]] = append(b.rowsOf[armOfRow[row]], row)
	}
	return nil
}

func (b *bundle) open(ctx context.Context) (int, error) {
	if b.current < 0 {
		return b.source.open(ctx)
	}
	return 1, nil
}

func (b *bundle) produce(ctx context.Context, lane int, emit emit) error {
	if b.current < 0 {
		return b.source.produce(ctx, lane, emit)
	}
	return b.rows.read(b.rowsOf[b.armOf[b.current]], b.scan.BatchSize, emit)
}
