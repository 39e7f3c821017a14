package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

var actions = map[string]schema.Action{"CASCADE": schema.Cascade, "SET NULL": schema.SetNull}

// addChildren gives the tables of a scope the foreign keys that refer to them.
func (db Store) addChildren(
	ctx context.Context, snapshot *schema.Snapshot, in Scope, tables map[schema.Name]*schema.Table,
) error {
	keys, err := db.Query(ctx,
		`SELECT * FROM (SELECT unique_constraint_schema table_schema, referenced_table_name table_name,
		constraint_schema, table_name child, constraint_name, delete_rule, update_rule
		FROM information_schema.referential_constraints) r WHERE `+in.Where()+
			" ORDER BY constraint_schema, constraint_name")
	if err != nil {
		return err
	}
	for _, r := range keys {
		parent, child := tables[snapshot.Fold(nameOf(r))], nameOf(r[2:])
		if parent == nil || snapshot.IsSystem(child.Database) {
			continue
		}
		columns, err := db.columnNames(ctx, child, tables[snapshot.Fold(child)])
		if err != nil {
			return err
		}
		pairs, err := db.Query(ctx,
			"SELECT column_name, referenced_column_name FROM information_schema.key_column_usage WHERE "+
				Scope(child).Where()+" AND referenced_column_name IS NOT NULL AND constraint_name = "+
				types.TextSQL(r.Text(4))+
				" ORDER BY ordinal_position")
		if err != nil {
			return err
		}
		key := schema.ForeignKey{Child: child, OnDelete: actions[r.Text(5)], OnUpdate: actions[r.Text(6)]}
		for _, pair := range pairs {
			key.Columns = append(key.Columns, slices.IndexFunc(columns, func(name string) bool {
				return strings.EqualFold(name, pair.Text(0))
			}))
			key.ParentColumns = append(key.ParentColumns, parent.Column(pair.Text(1)))
		}
		// Without foreign_key_checks a key can name columns that its parent does not have.
		if !slices.Contains(key.ParentColumns, -1) {
			parent.Children = append(parent.Children, key)
		}
	}
	return nil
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
