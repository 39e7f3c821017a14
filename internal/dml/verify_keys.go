package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// VerifyForeignKeys returns MySQL's error if a row of a table lacks a parent. The given nodes together have each row
// once. No client may write the table or its parents meanwhile, and conns must speak UTF-8.
func VerifyForeignKeys(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, table *schema.Table, holders []int,
) error {
	text, err := syntax.Scan("", "", lex.Mode{})
	if err != nil {
		return err
	}
	defer conns.TakeWarnings()
	tw := (&Writer{Text: text, Conns: conns, Snapshot: snapshot, AtOnce: true}).relative(table)
	for _, key := range tw.orderedParents() {
		for _, node := range holders {
			if err := tw.verifyKey(ctx, key, node); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tw *tableWriter) verifyKey(ctx context.Context, key schema.ForeignKey, node int) error {
	queue := newRowQueue(tw.Conns)
	defer queue.Close()
	notNull := joined(key.Columns, " AND ", func(column int) string { return tw.name(column) + " IS NOT NULL" })
	sql := "SELECT" + tw.hint() + " " + tw.exact(key.Columns) + " FROM " + tw.tableName() + " WHERE " + notNull
	if err := queue.AddResult(ctx, tw.Conns, node, sql); err != nil {
		return err
	}
	for queue.Len() > 0 {
		rows, err := queue.Take(batchRows*len(tw.Snapshot.Nodes), batchBytes)
		if err != nil {
			return err
		}
		references := make([]*reference, len(rows))
		for i, values := range rows {
			references[i] = &reference{key: key, values: values, node: node}
		}
		if _, err := tw.lockParents(ctx, references); err != nil {
			return err
		}
		if slices.ContainsFunc(references, isOrphan) {
			return errNoParent(key, tw.table)
		}
	}
	return nil
}

// OrphanMessage returns the message of the error for a row of a table that lacks its parent by a foreign key.
func OrphanMessage(key schema.ForeignKey, child *schema.Table) string {
	return errNoParent(key, child).Message
}
