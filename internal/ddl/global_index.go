package ddl

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// globalIndexes returns an index, as yet without entries, for each key that no node can enforce alone.
func globalIndexes(table *schema.Table) ([]schema.GlobalIndex, error) {
	var indexes []schema.GlobalIndex
	for _, key := range table.UniqueKeys {
		lacks := func(column int) bool { return !slices.Contains(key.Parts, schema.KeyPart{Column: column}) }
		if !slices.ContainsFunc(table.ShardKey, lacks) {
			continue
		}
		if slices.ContainsFunc(key.Parts, func(part schema.KeyPart) bool {
			return strings.HasSuffix(part.Expression, " array)")
		}) {
			return nil, sqlerr.Unsupported("a multi-valued unique key without the shard key (%s)", key.Name)
		}
		indexes = append(indexes, schema.GlobalIndex{Name: key.Name, Parts: key.Parts})
	}
	return indexes, nil
}

// entryNames returns the names of the tables that hold the entries of the tables' global indexes.
func entryNames(tables ...*schema.Table) []schema.Name {
	var names []schema.Name
	for _, table := range tables {
		for _, index := range table.GlobalIndexes {
			names = append(names, index.Entries.Name)
		}
	}
	return names
}

// entryParts returns what an index's entries are made of: the key's parts and then the shard key.
func entryParts(table *schema.Table, index schema.GlobalIndex) []schema.KeyPart {
	parts := slices.Clone(index.Parts)
	for _, column := range table.ShardKey {
		parts = append(parts, schema.KeyPart{Column: column})
	}
	return parts
}

func entryColumn(index schema.GlobalIndex, part int) string {
	if part < len(index.Parts) {
		return fmt.Sprint("k", part)
	}
	return fmt.Sprint("s", part-len(index.Parts))
}

// entriesQuery returns the query for an index's entries, given the rows of a table like the index's own.
func entriesQuery(table *schema.Table, index schema.GlobalIndex, rows schema.Name) string {
	outputs := rowcopy.EntryOperands(table, index)
	for i := range outputs {
		outputs[i] += " AS " + entryColumn(index, i)
	}
	return "SELECT " + strings.Join(outputs, ", ") + " FROM " + quoteTable(rows) + " WHERE " +
		rowcopy.HasEntry(table, index)
}

// makeEntries creates empty tables of entries for a table whose definition the nodes have under the
// name model, and completes the table's indexes with them.
func (j *job) makeEntries(ctx context.Context, table *schema.Table, model schema.Name) error {
	if len(table.GlobalIndexes) == 0 {
		return nil
	}
	for i := range table.GlobalIndexes {
		name := schema.Name{Database: schema.CatalogDatabase, Table: fmt.Sprintf("index_%d_%d", j.stored.ID, i)}
		table.GlobalIndexes[i].Entries = &schema.Table{Name: name}
	}
	if err := j.undoWith(ctx, dropTablesStep(j.all(), entryNames(table)...)); err != nil {
		return err
	}
	declared, err := j.ask(ctx, shards.MetadataStore,
		"SELECT column_type, collation_name FROM information_schema.columns WHERE "+
			isTable(model)+" ORDER BY ordinal_position")
	if err != nil {
		return err
	}
	for n, index := range table.GlobalIndexes {
		var definitions, key []string
		for i, part := range entryParts(table, index) {
			if i < len(index.Parts) {
				key = append(key, entryColumn(index, i))
			}
			// The query types the rest: only a node knows an expression's type, or can spell every member.
			if part.Column >= 0 && table.Columns[part.Column].Type.Members == nil {
				definitions = append(definitions, entryColumn(index, i)+" "+entryType(table.Columns[part.Column],
					part.Prefix, declared[part.Column]))
			}
		}
		definitions = append(definitions, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
		create := fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = InnoDB %s LIMIT 0",
			quoteTable(index.Entries.Name), strings.Join(definitions, ", "), entriesQuery(table, index, model))
		if err := j.exec(ctx, j.all(), create); err != nil {
			return err
		}
		table.GlobalIndexes[n].Entries, err = j.change.ReadEntries(ctx, index.Entries.Name)
		if err != nil {
			return err
		}
	}
	return nil
}

// fillEntries gives a table's new indexes the entries of its rows, which the nodes have under the name rows.
func (j *job) fillEntries(ctx context.Context, table *schema.Table, rows schema.Name) error {
	for _, index := range table.GlobalIndexes {
		_, err := j.transfer(ctx, j.holders(table), "("+entriesQuery(table, index, rows)+") entries", index.Entries)
		if err != nil {
			return reworded(err, index.Entries.Table+".PRIMARY", table.Table+"."+index.Name)
		}
	}
	return nil
}

// entryType returns a column's type, cut to a prefix, without its default or ON UPDATE.
func entryType(column schema.Column, prefix int, declared [][]byte) string {
	sql, collation := string(declared[0]), declared[1]
	switch {
	case prefix > 0 && column.Type.Collation == types.Binary:
		sql = fmt.Sprintf("VARBINARY(%d)", prefix)
	case prefix > 0:
		sql = fmt.Sprintf("VARCHAR(%d)", prefix)
	}
	if collation != nil {
		sql += " COLLATE " + string(collation)
	}
	return sql
}

// keepEntries gives the indexes of a changed table the entries that the old one has, and reports
// whether those will do for all. origins holds the old ordinal of each new column, or -1.
func keepEntries(old, changed *schema.Table, origins []int) bool {
	samePart := func(was, is schema.KeyPart) bool {
		if was.Column < 0 || is.Column < 0 {
			return was == is
		}
		return was.Prefix == is.Prefix && origins[is.Column] == was.Column && sameType(old.Columns[was.Column],
			changed.Columns[is.Column])
	}
	unused := slices.Clone(old.GlobalIndexes)
	for i, index := range changed.GlobalIndexes {
		at := slices.IndexFunc(unused, func(was schema.GlobalIndex) bool {
			return slices.EqualFunc(entryParts(old, was), entryParts(changed, index), samePart)
		})
		if at < 0 {
			return false
		}
		changed.GlobalIndexes[i].Entries = unused[at].Entries
		unused = slices.Delete(unused, at, at+1)
	}
	return true
}

func sameType(a, b schema.Column) bool {
	return reflect.DeepEqual(a.Type, b.Type) && a.Bits == b.Bits && a.Unsigned == b.Unsigned
}
