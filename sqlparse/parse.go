// Package sqlparse turns the tokens of a query, UPDATE or DELETE into a syntax tree.
//
// [Parse] uses TiDB's parser, and rewrites the constructs that it cannot read into stand-ins that it
// can. [TraitsOf] tells a few facts from the tokens alone. Shoal does not decide what is valid SQL: it
// asks the validator, so that errors are MySQL's own.
//
// Package lex makes the tokens, and package bind turns the tree into relational nodes.
package sqlparse

import (
	"slices"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/charset"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Statement is a parsed statement. It refers to its text, and is valid as long as that is.
type Statement struct {
	Text     *lex.Text
	Charsets lex.Charsets
	Mode     functions.SQLMode
	Root     ast.StmtNode
	// These list each MATCH, JSON_TYPE of a column and DEFAULT(...), which a table's scan must compute.
	Searches      []*ast.MatchAgainst
	JSONTypeCalls []*ast.FuncCallExpr
	Defaults      []*ast.DefaultExpr
	// stored names the stored functions that the statement may call.
	stored []string
	positions
	standIns
}

var parsers = sync.Pool{New: func() any { return parser.New() }}

// Parse parses a statement. An error means only that Shoal cannot read it; MySQL may. stored lists the stored
// functions that it may call.
func Parse(text *lex.Text, charsets lex.Charsets, mode functions.SQLMode, stored ...string) (*Statement, error) {
	s := &Statement{Text: text, Charsets: charsets, Mode: mode, stored: stored}
	if err := checkSize(text); err != nil {
		return nil, err
	}
	sql := s.print(s.rewrite())
	p, _ := parsers.Get().(*parser.Parser)
	defer parsers.Put(p)
	p.SetSQLMode(parserMode(mode))
	roots, _, err := p.ParseSQL(sql)
	if err != nil {
		return nil, sqlerr.Unsupported("this syntax on sharded tables: %.160s", err.Error())
	}
	if len(roots) != 1 {
		return nil, text.SyntaxError(0)
	}
	s.Root = roots[0]
	s.Root.Accept(intervalReach{s})
	s.Searches, s.Defaults = Find[*ast.MatchAgainst](s.Root), Find[*ast.DefaultExpr](s.Root)
	s.JSONTypeCalls = findJSONTypeCalls(s.Root)
	return s, nil
}

// The parser knows only some of MySQL's character sets and collations.
func init() {
	for _, c := range types.Collations() {
		if _, err := charset.GetCharsetInfo(c.Charset()); err != nil {
			charset.AddCharset(&charset.Charset{Name: c.Charset(), Collations: map[string]*charset.Collation{}})
		}
		if _, err := charset.GetCollationByName(c.Name()); err != nil {
			charset.AddCollation(&charset.Collation{ID: int(c), CharsetName: c.Charset(), Name: c.Name()})
		}
	}
}

func parserMode(mode functions.SQLMode) tidb.SQLMode {
	var result tidb.SQLMode
	for ours, theirs := range map[functions.SQLMode]tidb.SQLMode{
		functions.NoBackslashEscapes: tidb.ModeNoBackslashEscapes,
		functions.PipesAsConcat:      tidb.ModePipesAsConcat,
		functions.HighNotPrecedence:  tidb.ModeHighNotPrecedence,
		functions.IgnoreSpace:        tidb.ModeIgnoreSpace,
		functions.RealAsFloat:        tidb.ModeRealAsFloat,
	} {
		if mode.Has(ours) {
			result |= theirs
		}
	}
	return result
}

// Tables lists the names in the statement that could be tables or views.
func (s *Statement) Tables(database string) []schema.Name {
	var names []schema.Name
	for _, table := range Find[*ast.TableName](s.Root) {
		names = append(names, QualifiedName(table, database))
	}
	return names
}

// Defines reports whether the statement has a common table expression of that name.
func (s *Statement) Defines(name string) bool {
	return slices.ContainsFunc(Find[*ast.WithClause](s.Root), func(with *ast.WithClause) bool {
		return slices.ContainsFunc(with.CTEs, func(c *ast.CommonTableExpression) bool { return c.Name.O == name })
	})
}

// QualifiedName returns a table's name, in the given database unless it names its own.
func QualifiedName(table *ast.TableName, database string) schema.Name {
	if table.Schema.O != "" {
		database = table.Schema.O
	}
	return schema.Name{Database: database, Table: table.Name.O}
}

// Find returns the nodes of one type in a syntax tree.
func Find[N ast.Node](root ast.Node) []N {
	var f finder[N]
	root.Accept(&f)
	return f.found
}

type finder[N ast.Node] struct{ found []N }

func (f *finder[N]) Enter(n ast.Node) (ast.Node, bool) {
	if match, ok := n.(N); ok {
		f.found = append(f.found, match)
	}
	return n, false
}

func (*finder[N]) Leave(n ast.Node) (ast.Node, bool) { return n, true }

// JSONTypeColumn returns the column of JSON_TYPE(column) or JSON_TYPE(column->'path'), or nil.
func JSONTypeColumn(node *ast.FuncCallExpr) *ast.ColumnName {
	if node.FnName.L != ast.JSONType || len(node.Args) != 1 {
		return nil
	}
	document := node.Args[0]
	if extract, ok := document.(*ast.FuncCallExpr); ok && extract.FnName.L == ast.JSONExtract &&
		len(extract.Args) == 2 {
		if _, constant := extract.Args[1].(*Literal); constant {
			document = extract.Args[0]
		}
	}
	if column, ok := document.(*ast.ColumnNameExpr); ok {
		return column.Name
	}
	return nil
}

// findJSONTypeCalls finds none in a statement with ROLLUP, whose total rows have no document.
func findJSONTypeCalls(root ast.Node) []*ast.FuncCallExpr {
	if slices.ContainsFunc(Find[*ast.GroupByClause](root), func(by *ast.GroupByClause) bool { return by.Rollup }) {
		return nil
	}
	return slices.DeleteFunc(Find[*ast.FuncCallExpr](root), func(node *ast.FuncCallExpr) bool {
		return JSONTypeColumn(node) == nil
	})
}
