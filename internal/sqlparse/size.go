package sqlparse

import (
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
)

// maxChain bounds the depth of a syntax tree, which is walked recursively. MySQL's default stack gives
// out at fewer operators than this.
const maxChain = 10_000

// maxTerms bounds the operands of AND and OR, which cost the parser a level each but MySQL none.
const maxTerms = 500_000

// CheckSize refuses a statement whose operators would nest too deeply, from its tokens alone.
func CheckSize(t *lex.Text) error {
	// chains has the length of the chain of operators so far, at each level of parentheses.
	chains, depth, terms := []int{0}, 0, 0
	for i := range t.Tokens {
		last := &chains[len(chains)-1]
		switch {
		case t.Kind(i).IsLiteral():
		case t.Is(i, "("):
			chains = append(chains, 0)
		case t.Is(i, ")") && len(chains) > 1:
			depth, chains = depth-*last, chains[:len(chains)-1]
		case t.Is(i, "AND"), t.Is(i, "OR"), t.Is(i, "&&"):
			terms++
			fallthrough
		case t.Is(i, ","), t.Is(i, "WHEN"), t.Is(i, "SELECT"):
			depth, *last = depth-*last, 0
		case t.Kind(i) == lex.Symbol && !t.Is(i, "."), isReserved(t, i):
			depth, *last = depth+1, *last+1
		}
		if depth > maxChain {
			return sqlerr.Unsupported("operators nested more than %d deep", maxChain)
		} else if terms > maxTerms {
			return sqlerr.Unsupported("more than %d ANDs and ORs in a statement", maxTerms)
		}
	}
	return nil
}
