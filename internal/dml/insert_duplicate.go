package dml

import (
	"context"
	"errors"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A node can find a row's duplicates by itself unless they may be on other nodes, or decide the ids of other rows.
// Then Shoal finds them first. A locking search for a key that is absent locks its gap, and two statements that both go
// on to insert there would deadlock. So only the rows that probably have duplicates are searched for. The others are
// inserted in a way that fails if they have one after all, and the batch is then repeated with a wider search.

// search is how hard a batch looks for duplicates.
type search uint8

const (
	// byNodes leaves duplicates to the nodes, and noSearch expects none.
	byNodes search = iota
	noSearch
	// predicted searches for the rows of which a plain read has found one, and everyRow for all.
	predicted
	everyRow
	// everyKey also searches for generated ids, which are absent unless rows were written to a node directly.
	everyKey
	// lastSearch repeats that, since a duplicate may have been deleted in between.
	lastSearch
)

// errConflict says that a row has a duplicate that was not expected, or that IGNORE skipped it.
var errConflict = errors.New("a new row met a duplicate that was gone when Shoal looked for it")

// duplicate is a row that has one of a new row's keys. It is locked, or else an earlier row of the same batch.
type duplicate struct {
	image
	// key is the position of the unique key.
	key int
}

func hasDuplicates(r *row) bool { return r.duplicates != nil }

// collides reports whether a row is known to leave its place to a duplicate.
func (in *inserter) collides(r *row) bool { return r.duplicates != nil && !in.Replace }

// isNative reports whether the rows' duplicates can be left to their nodes. A reply does not tell which of several rows
// were inserted.
func (in *inserter) isNative(rows []*row) bool {
	return in.nodesFindDuplicates(rows) && (len(rows) == 1 || !slices.ContainsFunc(rows, decidesCounter))
}

// nodesFindDuplicates reports whether each node can handle the duplicates of its own rows by itself.
func (in *inserter) nodesFindDuplicates(rows []*row) bool {
	switch {
	case len(in.indexes) > 0 || in.checksView() || in.triggers != nil && (in.Replace || in.upsert != nil):
		return false
	case in.enforcesKeys && in.handlesDuplicates() && slices.ContainsFunc(in.table.Parents, in.isOwn):
		return false // only a row that is inserted can be a later one's parent
	case in.Replace:
		return !in.deletesDuplicates()
	case in.upsert != nil && (in.upsert.onScratch || rows[0].computed || len(rows) > 1 && len(in.upsert.sources) > 0):
		return false
	case in.needsUpdateFlag() && in.flagColumn() < 0:
		return false
	}
	// A row that is not inserted passes its id on to the next.
	return len(rows) == 1 || !in.handlesDuplicates() || !slices.ContainsFunc(rows, asksID)
}

// deletesDuplicates reports whether REPLACE cannot leave even the duplicates on a row's own node to that node.
func (in *inserter) deletesDuplicates() bool {
	return in.triggers.concerns("DELETE") || len(in.table.Children) > 0 && in.checksKeys() &&
		(in.enforcesKeys || assigning(in.table, -1).needsShoal(in.Snapshot))
}

func (b *rowBatch) firstSearch() search {
	switch {
	case b.isNative(b.rows):
		return byNodes
	case !b.handlesDuplicates() || b.metNoDuplicates || b.nodesFindDuplicates(b.rows):
		return noSearch
	}
	return predicted
}

// searchFurther widens the search after a conflict. It reports false if fewer rows should be tried instead.
func (b *rowBatch) searchFurther() bool {
	b.search++
	if !b.handlesDuplicates() {
		b.search = max(b.search, everyRow)
	}
	if len(b.rows) > 1 {
		return b.handlesDuplicates() && b.search <= everyRow
	}
	return b.search <= lastSearch
}

// findDuplicates gives each row its duplicates, in the order in which MySQL would meet them. Unless the statement
// replaces them, that is the first only.
func (b *rowBatch) findDuplicates(ctx context.Context) error {
	for _, r := range b.rows {
		r.duplicates, r.places, r.searchedKeys = nil, nil, 0
		if b.search >= everyRow {
			r.searchedKeys = len(b.table.UniqueKeys)
		}
	}
	if b.search < predicted {
		return nil
	}
	if err := b.resolveUniqueKeys(ctx); err != nil {
		return err
	}
	if b.search == predicted {
		if err := b.predictDuplicates(ctx); err != nil {
			return err
		}
	}
	for key := range b.table.UniqueKeys {
		rows := slices.DeleteFunc(slices.Clone(b.rows), func(r *row) bool {
			return key >= r.searchedKeys || b.collides(r) || !b.mayCollideOn(r, key)
		})
		if err := b.lockDuplicates(ctx, rows, key); err != nil {
			return err
		}
	}
	return b.linkRepeats()
}

// mayCollideOn reports whether a row can have a duplicate on a unique key.
func (b *rowBatch) mayCollideOn(r *row, key int) bool {
	return !slices.ContainsFunc(b.table.UniqueKeys[key].Parts, func(part schema.KeyPart) bool {
		if r.asksID && part.Column == b.ids.column {
			return b.search < everyKey
		}
		// Until the search begins, a row's image has only the keys that place it.
		isKnown := r.computed || b.search >= predicted || slices.Contains(b.keys, part.Column)
		return part.Column >= 0 && isKnown && r.image[part.Column] == nil
	})
}

// resolveUniqueKeys gives the rows' images the fields of all the table's unique and foreign keys.
func (b *rowBatch) resolveUniqueKeys(ctx context.Context) error {
	var columns []int
	if b.checksKeys() {
		columns = slices.Clone(b.references)
	}
	for _, key := range b.table.UniqueKeys {
		for _, part := range key.Parts {
			// The id is known already, or is yet to be generated.
			if part.Column < 0 || part.Column != autoIncrement(b.table) {
				columns = append(columns, part.Column)
			}
		}
	}
	scanner := b.Text
	scanner.Text = new(lex.Text)
	isPlain := func(r *row) bool { return !slices.Contains(columns, -1) && b.readPlain(scanner, r, r.image, columns) }
	if b.rows[0].computed || !slices.ContainsFunc(b.rows, func(r *row) bool { return !isPlain(r) }) {
		return nil
	}
	return b.computeRows(ctx, b.rows)
}

// lockDuplicates locks the rows that have the same values of one unique key as some new rows.
func (b *rowBatch) lockDuplicates(ctx context.Context, rows []*row, key int) error {
	index, r := b.indexOf(b.table.UniqueKeys[key]), b.newRound()
	ofEntries, ofRows := r.step(b.operator(findDuplicates), inOrder), r.step(b.operator(findDuplicates), inOrder)
	entries, found := make([]*request, len(rows)), make([]*request, len(rows))
	for i, row := range rows {
		var err error
		if index == nil {
			found[i], err = b.lockByKey(ctx, ofRows, row, key, row.image.pick(b.table.ShardKey))
		} else if entries[i], err = b.lockEntry(ctx, ofEntries, index, row); err == nil && row.places[key] != nil {
			found[i], err = b.lockByKey(ctx, ofRows, row, key, row.places[key])
		}
		if err != nil {
			return err
		}
	}
	err := r.run(ctx)
	if err == nil && index != nil {
		err = b.followEntries(ctx, rows, key, entries, found)
	}
	for i, row := range rows {
		if err != nil || found[i] == nil || len(found[i].reply.Rows) == 0 {
			continue
		}
		d := duplicate{found[i].rows()[0], key}
		if !slices.ContainsFunc(row.duplicates, func(other duplicate) bool { return b.isSameRow(other, d) }) {
			row.duplicates = append(row.duplicates, d)
		}
	}
	return err
}

func (l *layout) isSameRow(a, b duplicate) bool { return !a.differsAt(b.image, l.identity) }

// followEntries locks the rows that locked entries lead to, where those were not found as predicted.
func (b *rowBatch) followEntries(ctx context.Context, rows []*row, key int, entries, found []*request) (err error) {
	index, r := b.indexOf(b.table.UniqueKeys[key]), b.newRound()
	s := r.step(b.operator(findDuplicates), inOrder)
	var followed []int
	for i, row := range rows {
		if entries[i] == nil || len(entries[i].reply.Rows) == 0 || found[i] != nil && len(found[i].reply.Rows) > 0 {
			continue
		}
		found[i], err = b.lockByKey(ctx, s, row, key, entries[i].rows()[0][len(index.Parts):])
		if err != nil {
			return err
		}
		followed = append(followed, i)
	}
	if err := r.run(ctx); err != nil {
		return err
	}
	// An entry whose row was deleted directly on its node must not block the key for ever.
	var stale []image
	for _, i := range followed {
		if len(found[i].reply.Rows) == 0 {
			stale = append(stale, entries[i].rows()[0])
		}
	}
	r = b.newRound()
	if err := b.of(index.entries).remove(ctx, r.step(b.indexOperator(*index), inParallel), stale); err != nil {
		return err
	}
	return r.run(ctx)
}

// lockEntry asks for the entry that has a row's key. It returns nil if the row has no entry.
func (b *rowBatch) lockEntry(ctx context.Context, s *step, index *globalIndex, r *row) (*request, error) {
	entries, wanted := b.of(index.entries), index.entry(r.image)
	if wanted == nil {
		return nil, nil
	}
	node, err := entries.owner(ctx, wanted)
	return entries.lockOn(s, node, entries.tableName(), entries.matching(wanted)), err
}

// lockByKey asks for the row that has a new row's key and a given shard key.
func (b *rowBatch) lockByKey(ctx context.Context, s *step, r *row, key int, shardKey image) (*request, error) {
	place, unique := make(image, b.width), b.table.UniqueKeys[key]
	for i, column := range b.table.ShardKey {
		place[column] = shardKey[i]
	}
	condition := b.hasKey(r.image, unique)
	if b.indexOf(unique) != nil {
		condition += " AND " + b.equals(b.table.ShardKey, shardKey[:len(b.table.ShardKey)])
	}
	node, err := b.owner(ctx, place)
	return b.lockOn(s, node, b.tableName(), condition), err
}

// hasKey returns the condition that a row has the same key as the given one.
func (tw *tableWriter) hasKey(row image, key schema.UniqueKey) string {
	return joined(key.Parts, " AND ", func(part schema.KeyPart) string {
		value := tw.operand(part, func(column int) string {
			return tw.table.Columns[column].Type.FieldSQL(row[column])
		})
		if part.Column < 0 {
			fields := joined(consecutive(0, len(tw.table.Columns)), ", ", func(column int) string {
				return tw.table.Columns[column].Type.CollatedFieldSQL(row[column]) + " AS " + tw.name(column)
			})
			value = "(SELECT " + value + " FROM (SELECT " + fields + ") AS shoal_new)"
		}
		return tw.operand(part, tw.name) + " = " + value
	})
}
