package sqlparse

import (
	"fmt"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Where TiDB's parser cannot read a construct, the tree has a stand-in for it. The methods in this file
// lead from a stand-in back to what the client wrote.

// standIns records what the rewrites have kept from the parser.
type standIns struct {
	// introducers has the character set that precedes a literal, by token.
	introducers map[int]types.Collation
	// aliases has the derived tables with column lists, by the name that the parser sees.
	aliases map[string]Alias
	// hidden has the spans that the binder reads itself. The parser sees their index.
	hidden []lex.Span
	// escapes is the same for the operands of ESCAPE, whose index must fit in one byte.
	escapes []lex.Span
}

// jsonTableAlias marks the stand-in for a JSON_TABLE. No real name ends in a space.
const jsonTableAlias = "json_table %d "

// Alias is the name of a table in a FROM clause, with its list of column names if it has one.
type Alias struct {
	Name    string
	Columns []string
}

// Alias returns the alias of a table.
func (s *Statement) Alias(source *ast.TableSource) Alias {
	if alias, ok := s.aliases[source.AsName.O]; ok {
		return alias
	}
	return Alias{Name: source.AsName.O}
}

// Hidden returns the tokens that an index in the tree stands for. The index is the length of a CAST's
// target, the second argument of JSON_VALUE, or the result of [JSONTable]. In a statement that MySQL
// rejects it may be the client's own number, and the result is then a syntax error.
func (s *Statement) Hidden(index int) (lex.Span, error) {
	if index < 0 || index >= len(s.hidden) {
		return lex.Span{}, s.Text.SyntaxError(0)
	}
	return s.hidden[index], nil
}

// Escape returns the tokens of the operand of a LIKE's explicit ESCAPE.
func (s *Statement) Escape(like *ast.PatternLikeOrIlikeExpr) (lex.Span, bool) {
	index := int(like.Escape) - 1
	if index < 0 || index >= len(s.escapes) {
		return lex.Span{}, false
	}
	return s.escapes[index], true
}

// JSONTable recognizes the stand-in for a JSON_TABLE. It returns the document, and the index under
// which [Statement.Hidden] has the other arguments. The document is nil for any other table.
func JSONTable(source ast.Node) (document ast.ExprNode, index int) {
	stmt, ok := source.(*ast.SelectStmt)
	if !ok || stmt.Fields == nil {
		return nil, 0
	}
	first := stmt.Fields.Fields[0]
	_, err := fmt.Sscanf(first.AsName.O, jsonTableAlias, &index)
	if err != nil || first.AsName.O != fmt.Sprintf(jsonTableAlias, index) {
		return nil, 0
	}
	return first.Expr, index
}

// LockingClauses returns the locking clauses of a query block that has at least one.
func (s *Statement) LockingClauses(lock *ast.SelectLockInfo) ([]LockingClause, error) {
	tokens, err := s.Hidden(int(lock.WaitSec))
	clauses, _ := s.lockingClausesAt(tokens.From)
	return clauses, err
}

// OffsetVariable returns the user variable that a literal stands for as the offset of LAG or LEAD, or "".
func (s *Statement) OffsetVariable(l *Literal) string {
	token, found := slices.BinarySearch(s.offsets, l.position)
	if !found || l.Value != (Marker{}) {
		return ""
	}
	return variableName(s.Text, token)
}
