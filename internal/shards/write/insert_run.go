package write

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/wire"
)

// GeneratesIDs reports whether the LastInsertID of [Insert.Run] was generated rather than given.
func (ins *Insert) GeneratesIDs() bool { return ins.generatesIDs }

// Run carries out a statement that [Insert.Route] did not leave to one node.
func (ins *Insert) Run(ctx context.Context, conns *shards.Conns) (result Result, err error) {
	t := transaction{conns: conns, table: ins.table}
	if readsClock(ins.table, ins.text) {
		if t.setup, err = StopClock(ctx, conns); err != nil {
			return result, err
		}
	}
	if len(ins.unsettled) > 0 {
		if result, err = ins.settle(ctx, conns); err != nil {
			return Result{}, err
		}
		result.OK = wire.OK{Warnings: result.OK.Warnings}
	}
	run := ins.runSharded
	if ins.table.Placement == schema.Broadcast {
		run = ins.runBroadcast
	}
	duplicates, err := run(ctx, t, &result)
	if err != nil {
		return Result{}, err
	}
	if result.OK.Info = ""; len(ins.rows) > 1 {
		result.OK.Info = fmt.Sprintf("Records: %d  Duplicates: %d  Warnings: %d", len(ins.rows), duplicates, result.OK.Warnings)
	}
	sortByRow(result.Warnings)
	return result, nil
}

func (ins *Insert) runSharded(ctx context.Context, t transaction, result *Result) (duplicates uint64, err error) {
	rowsOf := make(map[int]rowNumbers)
	for i, row := range ins.rows {
		rowsOf[row.node] = append(rowsOf[row.node], i+1)
	}
	t.nodes = inLockOrder(slices.Collect(maps.Keys(rowsOf)))
	err = t.run(ctx, func() error {
		for _, node := range t.nodes {
			rows := rowsOf[node]
			part, err := exec(ctx, t.conns, node, ins.sqlFor(rows))
			if err != nil {
				return rows.translateError(err)
			}
			Add(&result.OK, part)
			duplicates += ins.duplicatesIn(part)
			result.addWarnings(rows.translateWarnings(t.conns.Warnings()))
			if node == ins.rows[len(ins.rows)-1].node {
				result.OK.LastInsertID = part.LastInsertID
			}
		}
		return nil
	})
	// MySQL reports the last row's id if any row was written, even if that one was not.
	if result.OK.LastInsertID == 0 && result.OK.AffectedRows > 0 {
		result.OK.LastInsertID = ins.lastID
	}
	return duplicates, err
}

func (ins *Insert) runBroadcast(ctx context.Context, t transaction, result *Result) (duplicates uint64, err error) {
	rows := make(rowNumbers, len(ins.rows))
	for i := range rows {
		rows[i] = i + 1
	}
	sql := ins.sqlFor(rows)
	giveIDs := func(first wire.OK) {
		if !ins.generatesIDs {
			return
		}
		at := ins.position(autoIncrement(ins.table))
		for i := range ins.rows {
			ins.rows[i].values[at].sql = fmt.Sprintf("%d + %d * @@auto_increment_increment", first.LastInsertID, i)
		}
		sql = ins.sqlFor(rows)
	}
	t.nodes = allNodes(ins.snapshot)
	err = t.run(ctx, func() error {
		reply, err := t.onCopies(ctx, func(int) string { return sql }, giveIDs)
		Add(&result.OK, reply)
		result.OK.LastInsertID, duplicates = reply.LastInsertID, ins.duplicatesIn(reply)
		result.addWarnings(t.conns.Warnings())
		return err
	})
	return duplicates, err
}

// duplicatesIn returns the Duplicates of a node's reply, which has no info text for a single row.
func (ins *Insert) duplicatesIn(reply wire.OK) uint64 {
	if counts := infoCounts(reply.Info); len(counts) > 1 {
		return counts[1]
	}
	if ins.ignore {
		return 1 - min(reply.AffectedRows, 1)
	}
	return max(reply.AffectedRows, 1) - 1
}
