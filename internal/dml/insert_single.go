package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// isLeftToSingleTables reports whether the table is single, and its node can do all that the new rows ask for.
func (in *inserter) isLeftToSingleTables() bool {
	needsPlan, _ := in.needsPlan(in.table.Name, in.Replace || in.upsert != nil) // the target has been checked
	return !needsPlan && in.checkOption == nil && !in.upsert.needsEngine()
}

// nodeGeneratesIDs reports whether the table is single and has an AUTO_INCREMENT column.
func (in *inserter) nodeGeneratesIDs() bool { return in.ids == nil && autoIncrement(in.table) >= 0 }

// addToSingleTable stores rows in a single table, whose node generates the ids and handles the duplicates.
func (in *inserter) addToSingleTable(ctx context.Context, rows []*row) error {
	size := len(rows)
	if in.upsert != nil && len(in.upsert.sources) > 0 {
		size = 1
	}
	for part := range slices.Chunk(rows, size) {
		r := in.newRound()
		q := in.writeStep(r, inParallel).add(schema.SingleOwner, in.sql(in.verb(), part, in.upsert.tail(part[0])))
		q.statement.Warnings, q.reword = shards.FetchWarnings, numbersOf(part).translateError
		err := r.run(ctx)
		if err != nil {
			return err
		}
		done := in.tally(q.reply, part)
		done.generatedID, err = in.takeIfGenerated(ctx, q.reply.OK.LastInsertID)
		if err != nil {
			return err
		}
		in.count(&in.total, done)
	}
	return nil
}

// takeIfGenerated returns the id of a reply if the node of the single tables generated it, and otherwise 0. It leaves
// the connection's LAST_INSERT_ID() at zero for the next client.
func (in *inserter) takeIfGenerated(ctx context.Context, id uint64) (uint64, error) {
	if id == 0 {
		return 0, nil
	}
	rows, err := in.fetch(ctx, shards.SingleTables, "SELECT"+in.hint()+" CAST(LAST_INSERT_ID() AS BINARY)")
	if err != nil {
		return 0, err
	}
	var generated uint64
	if err := shards.Row(rows[0]).Scan(&generated); err != nil || generated != id {
		return 0, err
	}
	_, err = in.exec(ctx, shards.SingleTables, "DO LAST_INSERT_ID(0)")
	return id, err
}
