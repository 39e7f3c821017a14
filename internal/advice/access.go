package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// access is what decides where a statement runs: its tables, and the equalities that all its rows satisfy.
type access struct {
	calls uint64
	uses  []*use
	equal groups[field]
	// given has the fields that are compared with a value.
	given []field
}

// use is one mention of a base table.
type use struct {
	table *schema.Table
	alias string
	// A written table has rows inserted, rows deleted or columns assigned.
	inserts, deletes bool
	assigned         []int
}

type field struct {
	*use
	column int
}

func (u *use) isWritten() bool { return u.inserts || u.deletes || len(u.assigned) > 0 }

func (u *use) assignsAny(columns []int) bool {
	return slices.ContainsFunc(columns, func(column int) bool { return slices.Contains(u.assigned, column) })
}

func (a *access) isGiven(f field) bool {
	return slices.ContainsFunc(a.given, func(other field) bool { return a.equal.find(other) == a.equal.find(f) })
}

// readAccess reads a digest. A statement that is neither a query nor a write uses no table.
func readAccess(snapshot *schema.Snapshot, s Statement) (_ *access, ok bool) {
	r := &reader{snapshot: snapshot, access: &access{calls: s.Calls, equal: groups[field]{}}}
	// A list of values may have any length, so it pins no key.
	ok = r.read(strings.ReplaceAll(s.Digest, "(...)", "(0, 0)"), s.Database)
	return r.access, ok && !strings.HasSuffix(s.Digest, "...")
}

// reader walks a syntax tree.
type reader struct {
	*access
	snapshot *schema.Snapshot
	database string
	// scopes has the tables of each enclosing query block. The innermost is last.
	scopes [][]*use
}

func (r *reader) read(sql, database string) bool {
	var text lex.Text
	if text.Scan([]byte(sql), lex.Mode{}) != nil {
		return false
	}
	if !text.IsAny(0, "SELECT", "WITH", "(", "INSERT", "REPLACE", "UPDATE", "DELETE") {
		return true
	}
	parsed, err := sqlparse.Parse(&text, lex.Charsets{Client: types.Utf8mb4Default, Connection: types.Utf8mb4Default},
		0)
	if err == nil {
		parsed.Root.Accept(&reader{access: r.access, snapshot: r.snapshot, database: database})
	}
	return err == nil
}

// Enter implements [ast.Visitor].
func (r *reader) Enter(n ast.Node) (ast.Node, bool) {
	switch n := n.(type) {
	case *ast.SelectStmt:
		r.open(n.From, n.Where)
	case *ast.InsertStmt:
		for _, target := range r.open(n.Table, nil) {
			target.inserts, target.deletes = true, n.IsReplace
			for column := 0; n.Select == nil && column < len(target.table.Columns); column++ {
				r.given = append(r.given, field{target, column})
			}
		}
	case *ast.UpdateStmt:
		r.open(n.TableRefs, n.Where)
	case *ast.DeleteStmt:
		for _, u := range r.open(n.TableRefs, n.Where) {
			u.deletes = n.Tables == nil || slices.ContainsFunc(n.Tables.Tables, func(name *ast.TableName) bool {
				return strings.EqualFold(name.Name.O, u.alias)
			})
		}
	case *ast.Assignment:
		if f, ok := r.resolve(&ast.ColumnNameExpr{Name: n.Column}); ok {
			f.assigned = append(f.assigned, f.column)
		}
	}
	return n, false
}

// Leave implements [ast.Visitor].
func (r *reader) Leave(n ast.Node) (ast.Node, bool) {
	switch n.(type) {
	case *ast.SelectStmt, *ast.InsertStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		r.scopes = r.scopes[:len(r.scopes)-1]
	}
	return n, true
}

// open begins a block, and returns its base tables.
func (r *reader) open(from *ast.TableRefsClause, where ast.ExprNode) (uses []*use) {
	r.scopes = append(r.scopes, nil)
	if from != nil {
		uses = r.source(from.TableRefs)
	}
	r.condition(where)
	return uses
}

func (r *reader) source(n ast.ResultSetNode) []*use {
	switch n := n.(type) {
	case *ast.Join:
		left, right := r.source(n.Left), r.source(n.Right)
		for _, name := range n.Using {
			a, inLeft := find(left, name)
			b, inRight := find(right, name)
			if inLeft && inRight {
				r.equal.join(a, b)
			}
		}
		if n.On != nil {
			r.condition(n.On.Expr)
		}
		return slices.Concat(left, right)
	case *ast.TableSource:
		if name, ok := n.Source.(*ast.TableName); ok {
			return r.table(sqlparse.QualifiedName(name, r.database), n.AsName.O)
		}
	}
	return nil
}

// table adds a base table or the tables of a view. Conditions on a view's columns are not followed into it.
func (r *reader) table(name schema.Name, alias string) []*use {
	table := r.snapshot.Table(name)
	if table == nil {
		return nil
	}
	if table.View != "" {
		r.read(table.View, table.Database)
		return nil
	}
	u, scope := &use{table: table, alias: cmp.Or(alias, name.Table)}, &r.scopes[len(r.scopes)-1]
	r.uses, *scope = append(r.uses, u), append(*scope, u)
	return []*use{u}
}

func (r *reader) condition(e ast.ExprNode) {
	switch e := e.(type) {
	case *ast.ParenthesesExpr:
		r.condition(e.Expr)
	case *ast.BinaryOperationExpr:
		switch e.Op {
		case opcode.LogicAnd:
			r.condition(e.L)
			r.condition(e.R)
		case opcode.EQ, opcode.NullEQ:
			r.equality(e.L, e.R)
			r.equality(e.R, e.L)
		}
	}
}

func (r *reader) equality(column, other ast.ExprNode) {
	f, ok := r.resolve(column)
	if !ok {
		return
	}
	if g, ok := r.resolve(other); ok {
		r.equal.join(f, g)
	} else if len(sqlparse.Find[*ast.ColumnName](other)) == 0 {
		r.given = append(r.given, f)
	}
}

func (r *reader) resolve(e ast.ExprNode) (f field, ok bool) {
	column, isColumn := e.(*ast.ColumnNameExpr)
	for i := len(r.scopes) - 1; isColumn && !ok && i >= 0; i-- {
		f, ok = find(r.scopes[i], column.Name)
	}
	return f, ok
}

func find(uses []*use, name *ast.ColumnName) (field, bool) {
	for _, u := range uses {
		column := u.table.Column(name.Name.O)
		if column >= 0 && (name.Table.O == "" || strings.EqualFold(name.Table.O, u.alias)) {
			return field{u, column}, true
		}
	}
	return field{}, false
}

// groups is a union-find structure. It maps a member to another of its group that is closer to the representative.
type groups[T comparable] map[T]T

func (g groups[T]) find(member T) T {
	for next, ok := g[member]; ok; next, ok = g[member] {
		member = next
	}
	return member
}

func (g groups[T]) join(a, b T) {
	a, b = g.find(a), g.find(b)
	if a != b {
		g[a] = b
	}
}
