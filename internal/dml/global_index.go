package dml

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// globalIndex is a unique key whose entries are rows of a table of their own.
type globalIndex struct {
	*schema.GlobalIndex
	entries *tableWriter
	// fields says where in a row's image the columns of its entry are.
	fields []int
}

func isWhole(part schema.KeyPart) bool { return part.Column >= 0 && part.Prefix == 0 }

// entry returns a row's entry, or nil if it has none.
func (index globalIndex) entry(row image) image {
	if row == nil || slices.ContainsFunc(index.fields[:len(index.Parts)], func(at int) bool { return row[at] == nil }) {
		return nil
	}
	return row.pick(index.fields)
}

// withEntries calls write, which changes the rows, and makes the same changes to their entries in the global indexes.
func (tw *tableWriter) withEntries(ctx context.Context, changes []rowChange, write func() error) error {
	late := make([][]image, len(tw.indexes))
	for i, index := range tw.indexes {
		var early, stale []image
		for _, c := range changes {
			before, after := index.entry(c.before), index.entry(c.after)
			if slices.EqualFunc(before, after, sameField) {
				continue
			}
			if before != nil {
				stale = append(stale, before)
			}
			switch {
			case after == nil:
			case len(changes) == 1 || before != nil && !before.differsAt(after, index.entries.identity):
				late[i] = append(late[i], after)
			default:
				early = append(early, after) // added before the old keys go, so that a reused key is a duplicate
			}
		}
		if err := tw.addEntries(ctx, index, early, ""); err != nil {
			return err
		}
		if _, err := index.entries.remove(ctx, stale); err != nil {
			return err
		}
	}
	err := write()
	if len(changes) == 1 && sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
		return cmp.Or(tw.earlierDuplicate(ctx, late, err), err)
	}
	for i := 0; i < len(late) && err == nil; i++ {
		err = tw.addEntries(ctx, tw.indexes[i], late[i], "")
	}
	return err
}

// earlierDuplicate returns the error of a global index that a row's new entries collide in, if MySQL would have checked
// its key before the one that a node's error names.
func (tw *tableWriter) earlierDuplicate(ctx context.Context, entries [][]image, reported error) error {
	for _, key := range tw.table.UniqueKeys {
		if strings.HasSuffix(sqlerr.From(reported).Message, "."+key.Name+"'") {
			break
		}
		if at := slices.IndexFunc(tw.indexes, func(index globalIndex) bool { return index.Name == key.Name }); at >= 0 {
			if err := tw.addEntries(ctx, tw.indexes[at], entries[at], ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// addEntries stores entries. A duplicate is reported as one in the user's table.
func (tw *tableWriter) addEntries(ctx context.Context, index globalIndex, entries []image, tail string) error {
	err := index.entries.insert(ctx, entries, tail)
	if !sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
		return err
	}
	return reworded(err, func(message string) string {
		if at := strings.LastIndex(message, index.Entries.Table+"."); at >= 0 {
			return message[:at] + tw.table.Table + "." + index.Name + "'"
		}
		return message
	})
}

// lookUp locks the entry that has a row's key.
func (index globalIndex) lookUp(ctx context.Context, row image) ([]image, error) {
	wanted := index.entry(row)
	if wanted == nil {
		return nil, nil
	}
	node, err := index.entries.owner(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return index.entries.lock(ctx, node, index.entries.tableName(), index.entries.matching(wanted))
}

func (index globalIndex) entriesOf(rows []*row) (entries []image) {
	for _, r := range rows {
		if entry := index.entry(r.image); entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}
