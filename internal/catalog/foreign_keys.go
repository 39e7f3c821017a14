package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

var actions = map[string]schema.Action{"CASCADE": schema.Cascade, "SET NULL": schema.SetNull}

// selectKeys is completed by the two columns that a scope is to choose by.
const selectKeys = `SELECT constraint_schema, child, unique_constraint_schema, referenced_table_name, constraint_name,
	delete_rule, update_rule FROM (SELECT constraint_schema, table_name child, unique_constraint_schema,
	referenced_table_name, constraint_name, delete_rule, update_rule, %s table_schema, %s table_name
	FROM information_schema.referential_constraints) r WHERE %s`

// keyReader reads the foreign keys of some tables.
type keyReader struct {
	Store
	snapshot *schema.Snapshot
	tables   map[schema.Name]*schema.Table
	// columns has the names of the columns of other tables, and pairs the columns of the keys of each child.
	columns map[schema.Name][]string
	pairs   map[schema.Name][]shards.Row
}

// addForeignKeys gives the tables of a scope their own foreign keys and those that refer to them.
func (db Store) addForeignKeys(
	ctx context.Context, snapshot *schema.Snapshot, in Scope, tables map[schema.Name]*schema.Table,
) error {
	rows, err := db.Query(ctx, fmt.Sprintf(selectKeys, "constraint_schema", "table_name", in.Where())+" UNION "+
		fmt.Sprintf(selectKeys, "unique_constraint_schema", "referenced_table_name", in.Where()))
	if err != nil {
		return err
	}
	// InnoDB goes through the keys of one index in this order.
	slices.SortFunc(rows, func(a, b shards.Row) int {
		return strings.Compare(a.Text(0)+"/"+a.Text(4), b.Text(0)+"/"+b.Text(4))
	})
	r := keyReader{db, snapshot, tables, map[schema.Name][]string{}, map[schema.Name][]shards.Row{}}
	for _, row := range rows {
		child, parent := tables[snapshot.Fold(nameOf(row))], tables[snapshot.Fold(nameOf(row[2:]))]
		if child == nil && (parent == nil || snapshot.IsSystem(row.Text(0))) {
			continue
		}
		key, err := r.read(ctx, row)
		if err != nil {
			return err
		}
		if len(key.Columns) == 0 || slices.Contains(key.Columns, -1) {
			continue // the child is being changed, and will be loaded again
		}
		if child != nil {
			child.Parents = append(child.Parents, key)
		}
		if parent != nil && key.ParentColumns != nil {
			parent.Children = append(parent.Children, key)
		}
	}
	return nil
}

// read returns the key of a row of selectKeys.
func (r keyReader) read(ctx context.Context, row shards.Row) (key schema.ForeignKey, err error) {
	key = schema.ForeignKey{
		Name: row.Text(4), Child: nameOf(row), Parent: nameOf(row[2:]),
		OnDelete: actions[row.Text(5)], OnUpdate: actions[row.Text(6)],
	}
	if r.pairs[key.Child] == nil {
		r.pairs[key.Child], err = r.Query(ctx,
			"SELECT constraint_name, column_name, referenced_column_name FROM information_schema.key_column_usage "+
				"WHERE "+Scope(key.Child).Where()+" AND referenced_column_name IS NOT NULL ORDER BY ordinal_position")
		if err != nil {
			return key, err
		}
	}
	var own, referred, quoted []string
	for _, pair := range r.pairs[key.Child] {
		if pair.Text(0) == key.Name {
			own, referred = append(own, pair.Text(1)), append(referred, pair.Text(2))
			quoted = append(quoted, lex.QuoteName(pair.Text(2)))
		}
	}
	key.Reference = "(" + strings.Join(quoted, ", ") + ")" + r.printedRule("DELETE", row.Text(5)) +
		r.printedRule("UPDATE", row.Text(6))
	key.Columns, err = r.ordinals(ctx, key.Child, own)
	if err != nil {
		return key, err
	}
	// Without foreign_key_checks a key can name columns that its parent does not have.
	key.ParentColumns, err = r.ordinals(ctx, key.Parent, referred)
	if slices.Contains(key.ParentColumns, -1) {
		key.ParentColumns = nil
	}
	return key, err
}

// printedRule returns an action as InnoDB's messages have it, which leave out the default.
func (r keyReader) printedRule(event, rule string) string {
	implied := "NO ACTION"
	if r.conns.Dialect().LexMode(lex.Mode{}).MariaDB {
		implied = "RESTRICT"
	}
	if rule == implied {
		return ""
	}
	return " ON " + event + " " + rule
}

// ordinals returns the places of some columns in a table, with -1 for one that it lacks.
func (r keyReader) ordinals(ctx context.Context, table schema.Name, names []string) (ordinals []int, err error) {
	columns, known := r.columns[table]
	if !known {
		columns, err = r.columnNames(ctx, table, r.tables[r.snapshot.Fold(table)])
		r.columns[table] = columns
	}
	for _, name := range names {
		ordinals = append(ordinals, slices.IndexFunc(columns, func(c string) bool {
			return strings.EqualFold(c, name)
		}))
	}
	return ordinals, err
}

// columnNames returns those of a table, which is nil unless it has been read already.
func (db Store) columnNames(ctx context.Context, name schema.Name, table *schema.Table) ([]string, error) {
	var names []string
	if table != nil {
		for _, column := range table.Columns {
			names = append(names, column.Name)
		}
		return names, nil
	}
	rows, err := db.Query(ctx, "SELECT column_name FROM information_schema.columns WHERE "+Scope(name).Where()+
		" ORDER BY ordinal_position")
	for _, r := range rows {
		names = append(names, r.Text(0))
	}
	return names, err
}
