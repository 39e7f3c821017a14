// Package bind turns a syntax tree into relational nodes, resolving names and types as MySQL does.
//
// [Bind] is the way in. It does not decide what is valid SQL: when it fails, the caller asks the home
// node, whose error comes first. Literals that cannot change the plan become parameters, so that
// statements with the same fingerprint share a plan.
package bind

import (
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse"
)

// Env is what names are resolved against.
type Env struct {
	Schema   *schema.Snapshot
	Database string
	// Client gives the types of user variables and client facts.
	Client functions.Client
	// Unset lists the user variables that the client never set and the statement does not assign.
	Unset []string
	// InReadingOrder asks for rows without ORDER BY to come as one MySQL would read them.
	InReadingOrder bool
	// Mutates asks for an UPDATE or DELETE to be bound as a [rel.Mutation]. AccessPlan then returns the tables of its
	// outermost block, in the order in which MySQL would join them.
	Mutates    bool
	AccessPlan func() ([]TableAccess, error)
	// RepeatsHours reports whether the session's time zone may put its clocks back. Nil means no.
	RepeatsHours func() bool
	// IsStored reports whether a database has a stored function of that name. Nil means no.
	IsStored func(database, name string) bool
	// Interprets reports whether Shoal runs a stored function itself, and completes its description. Nil means no.
	Interprets func(*functions.Stored) bool
	// HasEffects says that the statement's stored functions must see its rows one at a time and in order.
	HasEffects bool
	// SeesChanges says that a function in the WHERE of a mutation reads the table that is changed.
	SeesChanges bool
	// OnlyValues says that neither the names nor the lengths of the result's columns matter.
	OnlyValues bool
	// SystemTable describes a table of a system database, given its folded name. Nil means that there are none.
	SystemTable func(schema.Name) (*schema.Table, error)
	// AccountOf returns the name by which clients know the definer of a view. Nil means the same name.
	AccountOf func(definer string) string
}

// Bound is a statement as a logical plan.
type Bound struct {
	// Query has the rows of a SELECT or DO, or those that an UPDATE or DELETE reads.
	Query rel.Query
	// One of Write and Mutation is set for UPDATE and DELETE, as [Env.Mutates] says.
	Write    *Write
	Mutation *rel.Mutation
	// Testing is set under [Env.SeesChanges].
	Testing Testing
	// SingleUse says that the plan does not hold for other statements of the same fingerprint.
	SingleUse bool
	// Limited says that the statement has its own LIMIT, which overrides sql_select_limit.
	Limited bool
	// CountAll is SQL_CALC_FOUND_ROWS. The plan then leaves Offset and Count to its reader.
	CountAll      bool
	Offset, Count uint64
	// CallsStored says that the statement calls a stored function, which only the home node has.
	CallsStored bool
	// UsesNamedLocks says that it calls GET_LOCK or a related function.
	UsesNamedLocks bool
	// NeedsEngine says that a node would answer wrongly even if it had all the rows, though the statement's own text
	// does not show it.
	NeedsEngine bool

	// Pinned lists the slots of the literals whose values the plan depends on; the others are parameters.
	Pinned []int
	// Named lists the parameters that are part of a result column's name.
	Named []int
}

// binder holds the state of binding one statement. After an error it continues with placeholders, and Bind reports the
// first error.
type binder struct {
	*rel.Builder
	env    Env
	stmt   *sqlparse.Statement
	root   ast.Node // of the outermost statement
	bound  *Bound
	traits sqlparse.Traits

	// parameterize is set in conditions, where a literal's value changes no result type.
	parameterize bool
	// inSelectList counts the select lists being bound. inView counts the texts being bound that are not the
	// statement's own, such as views, whose literals cannot be parameters.
	inSelectList, inView int
	uses                 []literalUse
	// definer is the account that the view being bound runs as, or "" for the client's.
	definer string
	// shownAs maps a column to a second form of it that is used only for printing.
	shownAs map[*rel.Column]*rel.Column
	// These have the columns that scans compute.
	kinds              map[jsonTypeCall]*rel.Column
	searches           map[search]*rel.Column
	defaults, instants map[*rel.Column]*rel.Column
	// lockedViews has the locking clause of each view's query.
	lockedViews map[ast.Node]string
	finalLimit  *ast.Limit
	// baseTables lists the tables that a mutation may change. views lists those that are being bound, from the
	// outermost on.
	baseTables []*baseTable
	views      []*schema.Table
}

// Bind resolves a SELECT, DO, UPDATE or DELETE.
func Bind(stmt *sqlparse.Statement, env Env, builder *rel.Builder) (*Bound, error) {
	b := &binder{
		Builder: builder, env: env, stmt: stmt, root: stmt.Root, traits: sqlparse.TraitsOf(stmt.Text),
		bound: &Bound{Count: rel.Unlimited}, uses: make([]literalUse, stmt.Text.Slots()),
		shownAs: map[*rel.Column]*rel.Column{}, searches: map[search]*rel.Column{},
		instants: map[*rel.Column]*rel.Column{},
		defaults: map[*rel.Column]*rel.Column{}, kinds: map[jsonTypeCall]*rel.Column{},
		lockedViews: map[ast.Node]string{},
	}
	b.traits.Assigns = b.traits.Assigns || env.HasEffects
	var result relation
	switch root := stmt.Root.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt:
		result = b.outermost(root)
	case *ast.DoStmt:
		fields := &ast.FieldList{}
		for _, e := range root.Exprs {
			fields.Fields = append(fields.Fields, &ast.SelectField{Expr: e})
		}
		result = b.query(&ast.SelectStmt{Fields: fields}, nil)
	case *ast.UpdateStmt:
		if env.Mutates {
			result = b.updateMutation(root)
		} else {
			result = b.update(root)
		}
	case *ast.DeleteStmt:
		if env.Mutates {
			result = b.deleteMutation(root)
		} else {
			result = b.delete(root)
		}
	default:
		return nil, unsupported(root)
	}
	if env.InReadingOrder {
		result.order = result.readingOrder()
	}
	b.bound.Query = rel.Query{Plan: result.plan, Cols: result.columns(), Order: result.order}
	for i, use := range b.uses {
		if use&asConstant != 0 || use == 0 {
			b.bound.Pinned = append(b.bound.Pinned, i)
		} else if use&inName != 0 {
			b.bound.Named = append(b.bound.Named, i)
		}
	}
	return b.bound, b.Err()
}

func (b *binder) outermost(root ast.Node) relation {
	var limit **ast.Limit
	switch root := root.(type) {
	case *ast.SelectStmt:
		limit = &root.Limit
	case *ast.SetOprStmt:
		limit = &root.Limit
	}
	b.bound.Limited, b.finalLimit = *limit != nil, *limit
	first := sqlparse.Find[*ast.SelectStmt](root)
	if b.traits.UsesSessionState {
		for _, s := range first {
			b.bound.CountAll = b.bound.CountAll || s.SelectStmtOpts != nil && s.CalcFoundRows
		}
	}
	if b.bound.CountAll {
		b.bound.Offset, b.bound.Count = b.bounds(*limit)
		*limit = nil
	}
	return b.query(root, nil)
}

func unsupported(n ast.Node) error {
	return sqlerr.Unsupported("%s on sharded tables", strings.TrimPrefix(fmt.Sprintf("%T", n), "*ast."))
}

// refuse records that Shoal cannot do something, and returns a relation to carry on with.
func (b *binder) refuse(format string, args ...any) relation {
	return b.failed(sqlerr.Unsupported(format, args...))
}

func (b *binder) failed(err error) relation {
	b.Fail(err)
	return relation{plan: rel.Dual()}
}

// set changes a flag and returns what restores it.
func set[T any](flag *T, value T) (restore func()) {
	old := *flag
	*flag = value
	return func() { *flag = old }
}
