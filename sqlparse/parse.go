// Package sqlparse turns a statement's tokens into a bound logical plan.
//
// [Parse] makes a syntax tree with TiDB's parser, and [Bind] resolves its names as MySQL does. The
// binder is not the judge of what is valid: the home node is asked that, so its errors are MySQL's
// own. Package lex, below this one, gives tokens, literals and the shape that plans are cached by.
package sqlparse

import (
	"slices"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Statement is a parsed statement. It refers to its text, and is valid as long as that is.
type Statement struct {
	text     *lex.Text
	charsets lex.Charsets
	mode     functions.SQLMode
	root     ast.StmtNode
	// These have each MATCH, DEFAULT(...) and JSON_TYPE, which a table's scan must provide for.
	searches      []*ast.MatchAgainst
	typeQuestions []*ast.FuncCallExpr
	defaults      []*ast.DefaultExpr
	spelling
}

var parsers = sync.Pool{New: func() any { return parser.New() }}

// Parse parses a statement. An error means only that Shoal cannot read it; MySQL may.
func Parse(text *lex.Text, charsets lex.Charsets, mode functions.SQLMode) (*Statement, error) {
	s := &Statement{text: text, charsets: charsets, mode: mode}
	if err := checkSize(text); err != nil {
		return nil, err
	}
	sql := s.respell()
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
	s.root = roots[0]
	s.root.Accept(intervalReach{s})
	s.searches, s.defaults = find[*ast.MatchAgainst](s.root), find[*ast.DefaultExpr](s.root)
	s.typeQuestions = findTypeQuestions(s.root)
	return s, nil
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
	for _, table := range find[*ast.TableName](s.root) {
		names = append(names, qualified(table, database))
	}
	return names
}

// Defines reports whether the statement has a common table expression of that name.
func (s *Statement) Defines(name string) bool {
	return slices.ContainsFunc(find[*ast.WithClause](s.root), func(with *ast.WithClause) bool {
		return slices.ContainsFunc(with.CTEs, func(c *ast.CommonTableExpression) bool { return c.Name.O == name })
	})
}

func qualified(table *ast.TableName, database string) schema.Name {
	if table.Schema.O != "" {
		database = table.Schema.O
	}
	return schema.Name{Database: database, Table: table.Name.O}
}

// find returns the nodes of one type in a syntax tree.
func find[N ast.Node](root ast.Node) []N {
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
