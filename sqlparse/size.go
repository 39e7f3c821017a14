package sqlparse

import (
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A syntax tree is walked recursively, and Go cannot recover from running out of stack. So its depth
// is bounded from the tokens, before it is built.
const (
	// maxChain bounds nested operators. MySQL's default stack gives out at about as many.
	maxChain = 10_000
	// maxTerms bounds the ANDs, ORs and tables. Each adds a level to TiDB's tree, though not to MySQL's.
	maxTerms = 200_000
)

// level is what is open within one pair of parentheses, or between a CASE and its END.
type level struct {
	// chain counts the operators since the last term began.
	chain          int
	isCase, inFrom bool
}

func checkSize(t *lex.Text) error {
	levels, depth, terms := []level{{}}, 0, 0
	for i := range t.Tokens {
		switch l := &levels[len(levels)-1]; {
		case t.Kind(i).IsLiteral(), t.Is(i, "."), t.Is(i-1, "."):
		case t.Is(i, "("), t.Is(i, "CASE"):
			levels, depth = append(levels, level{isCase: t.Is(i, "CASE")}), depth+1
		case t.Is(i, ")") && len(levels) > 1, l.isCase && t.Is(i, "END") && endsOperand(t, i-1):
			levels, depth = levels[:len(levels)-1], depth-l.chain-1
		case t.Is(i, "AND"), t.Is(i, "OR"), t.Is(i, "&&"), t.Is(i, ",") && l.inFrom:
			depth, l.chain, terms = depth-l.chain, 0, terms+1
		case t.Is(i, ","), t.Is(i, "WHEN"), t.Is(i, "SELECT"):
			depth, l.chain, l.inFrom = depth-l.chain, 0, false
		case t.Kind(i) == lex.Symbol, isReserved(t, i):
			depth, l.chain = depth+1, l.chain+1
			l.inFrom = l.inFrom || t.Is(i, "FROM") || t.Is(i, "UPDATE")
		}
		if depth > maxChain {
			return sqlerr.Unsupported("operators nested more than %d deep", maxChain)
		}
		if terms > maxTerms {
			return sqlerr.Unsupported("more than %d ANDs, ORs and tables in a statement", maxTerms)
		}
	}
	return nil
}
