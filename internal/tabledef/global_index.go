package tabledef

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// GlobalIndexes returns an index, as yet without a table of entries, for each unique key that lacks part of the shard
// key. No node can enforce such a key alone.
func GlobalIndexes(table *schema.Table) ([]schema.GlobalIndex, error) {
	isMultiValued := func(part schema.KeyPart) bool { return strings.HasSuffix(part.Expression, " array)") }
	var indexes []schema.GlobalIndex
	for _, key := range table.UniqueKeys {
		lacks := func(column int) bool { return !slices.Contains(key.Parts, schema.KeyPart{Column: column}) }
		if !slices.ContainsFunc(table.ShardKey, lacks) {
			continue
		}
		if slices.ContainsFunc(key.Parts, isMultiValued) {
			return nil, sqlerr.Unsupported("a multi-valued unique key without the shard key (%s)", key.Name)
		}
		indexes = append(indexes, schema.GlobalIndex{Name: key.Name, Parts: key.Parts})
	}
	return indexes, nil
}

// EntryTables returns the names of the tables that hold the entries of some tables' global indexes.
func EntryTables(tables ...*schema.Table) []schema.Name {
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

// EntriesQuery returns the query for an index's entries. The nodes have the table's rows under the name rows.
func EntriesQuery(table *schema.Table, index schema.GlobalIndex, rows schema.Name) string {
	outputs := rowcopy.EntryOperands(table, index)
	for i := range outputs {
		outputs[i] += " AS " + entryColumn(index, i)
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s",
		strings.Join(outputs, ", "), jobs.Quote(rows), rowcopy.HasEntry(table, index))
}

// CreateEntryTables gives each of a table's global indexes an empty table of entries. The nodes have the table's
// definition under the name model.
func CreateEntryTables(ctx context.Context, j *jobs.Job, table *schema.Table, model schema.Name) error {
	if len(table.GlobalIndexes) == 0 {
		return nil
	}
	for i := range table.GlobalIndexes {
		name := schema.Name{Database: schema.CatalogDatabase, Table: fmt.Sprintf("index_%d_%d", j.ID(), i)}
		table.GlobalIndexes[i].Entries = &schema.Table{Name: name}
	}
	if err := j.UndoWith(ctx, jobs.DropTables(j.Nodes.All(), EntryTables(table)...)); err != nil {
		return err
	}
	declared, err := j.Nodes.Query(ctx, shards.MetadataStore, "SELECT column_type, collation_name "+
		"FROM information_schema.columns WHERE "+jobs.WhereTable(model)+" ORDER BY ordinal_position")
	if err != nil {
		return err
	}
	for i, index := range table.GlobalIndexes {
		if err := j.Nodes.Exec(ctx, j.Nodes.All(), entryTableSQL(table, index, model, declared)); err != nil {
			return err
		}
		table.GlobalIndexes[i].Entries, err = j.Change.ReadEntries(ctx, index.Entries.Name)
		if err != nil {
			return err
		}
	}
	return nil
}

// entryTableSQL returns the CREATE TABLE for an index's entries. declared has each column's type and collation.
func entryTableSQL(table *schema.Table, index schema.GlobalIndex, model schema.Name, declared []shards.Row) string {
	var items, key []string
	for i, part := range entryParts(table, index) {
		name := entryColumn(index, i)
		if i < len(index.Parts) {
			key = append(key, name)
		}
		// The query gives the other columns their types: only a node knows an expression's, or can spell every member
		// of an ENUM.
		if part.Column >= 0 && table.Columns[part.Column].Type.Members == nil {
			items = append(items, name+" "+entryType(table.Columns[part.Column], part.Prefix, declared[part.Column]))
		}
	}
	items = append(items, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	return fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = InnoDB %s LIMIT 0",
		jobs.Quote(index.Entries.Name), strings.Join(items, ", "), EntriesQuery(table, index, model))
}

// entryType returns a column's type, cut to a prefix, without its default or ON UPDATE.
func entryType(column schema.Column, prefix int, declared shards.Row) string {
	sql, collation := declared.Text(0), declared[1]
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

// ReuseEntryTables gives the global indexes of a changed table the old table's entries, and reports whether each found
// some that are right for it once [WidenEntryTables] has run. origins holds the old ordinal of each new column, or -1.
func ReuseEntryTables(old, changed *schema.Table, origins []int) bool {
	keepsTypes := true
	for i, origin := range origins {
		keepsTypes = keepsTypes && (origin < 0 || SameType(old.Columns[origin], changed.Columns[i]))
	}
	samePart := func(was, is schema.KeyPart) bool {
		if was.Column < 0 || is.Column < 0 {
			return was == is && keepsTypes // an expression's type follows its columns'
		}
		before, after := old.Columns[was.Column], changed.Columns[is.Column]
		return was.Prefix == is.Prefix && origins[is.Column] == was.Column &&
			(SameType(before, after) || isWidened(before, after))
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

// isWidened reports whether a VARCHAR or VARBINARY column only gets longer.
func isWidened(was, is schema.Column) bool {
	varies := was.Type.Kind == types.String && !was.Type.Has(types.FixedLength) && !was.Large && !is.Large
	grows := was.Type.Length < is.Type.Length
	was.Type.Length = is.Type.Length
	return varies && grows && SameType(was, is)
}

// WidenEntryTables returns the steps that make the entries which a changed table reuses as wide as its columns. A node
// makes such a change as quickly as that of the table itself.
func WidenEntryTables(nodes []int, changed *schema.Table) (steps []jobs.Step) {
	for _, index := range changed.GlobalIndexes {
		var clauses []string
		for i, part := range entryParts(changed, index) {
			if part.Column < 0 || part.Prefix > 0 {
				continue
			}
			name, is := entryColumn(index, i), changed.Columns[part.Column].Type
			if was := index.Entries.Columns[index.Entries.Column(name)].Type; is.Kind == types.String &&
				was.Length < is.Length {
				clauses = append(clauses, fmt.Sprintf("MODIFY %s VARCHAR(%d) COLLATE `%s`",
					name, is.Length, is.Collation.Name()))
			}
		}
		if clauses != nil {
			steps = append(steps, jobs.OwnStep(nodes, AlterSQL(index.Entries.Name, clauses...)))
		}
	}
	return steps
}

// SameType reports whether two columns have the same values, apart from NULL.
func SameType(a, b schema.Column) bool {
	return reflect.DeepEqual(a.Type, b.Type) && a.Bits == b.Bits && a.Unsigned == b.Unsigned
}
