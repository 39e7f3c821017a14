package sqlparse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/schema"
)

// Written lists the tables that an UPDATE or DELETE changes.
func (s *Statement) Written(database string, snapshot *schema.Snapshot) []schema.Name {
	var refs *ast.TableRefsClause
	changes := func(string, *schema.Table) bool { return true }
	switch stmt := s.Root.(type) {
	case *ast.UpdateStmt:
		refs = stmt.TableRefs
		changes = func(alias string, table *schema.Table) bool {
			return slices.ContainsFunc(stmt.List, func(a *ast.Assignment) bool {
				if qualifier := a.Column.Table.O; qualifier != "" {
					return strings.EqualFold(qualifier, alias)
				}
				if table == nil {
					return !hasColumn(refs, database, snapshot, a.Column.Name.O)
				}
				return table.Column(a.Column.Name.O) >= 0
			})
		}
	case *ast.DeleteStmt:
		refs = stmt.TableRefs
		if stmt.Tables != nil {
			changes = func(alias string, _ *schema.Table) bool {
				return slices.ContainsFunc(stmt.Tables.Tables, func(t *ast.TableName) bool {
					return strings.EqualFold(t.Name.O, alias)
				})
			}
		}
	default:
		return nil
	}
	var names []schema.Name
	for _, source := range sourcesOf(refs.TableRefs) {
		if table, ok := source.Source.(*ast.TableName); ok {
			name := QualifiedName(table, database)
			if changes(cmp.Or(source.AsName.O, name.Table), snapshot.Table(name)) {
				names = append(names, name)
			}
		}
	}
	return names
}

// hasColumn reports whether a known table among some has a column.
func hasColumn(refs *ast.TableRefsClause, database string, snapshot *schema.Snapshot, column string) bool {
	return slices.ContainsFunc(sourcesOf(refs.TableRefs), func(source *ast.TableSource) bool {
		name, ok := source.Source.(*ast.TableName)
		if !ok {
			return false
		}
		table := snapshot.Table(QualifiedName(name, database))
		return table != nil && table.Column(column) >= 0
	})
}

func sourcesOf(node ast.ResultSetNode) []*ast.TableSource {
	switch node := node.(type) {
	case *ast.Join:
		return append(sourcesOf(node.Left), sourcesOf(node.Right)...)
	case *ast.TableSource:
		return []*ast.TableSource{node}
	}
	return nil
}
