package syntax

import (
	"slices"
	"strconv"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// SkippingBlock is a query block without grouping that has a LIMIT, and whose only locking clause has SKIP LOCKED. Its
// positions are those of its clauses' first tokens. A clause that is missing has the position of the next.
type SkippingBlock struct {
	Select, Into, From, Where, Order, Limit, Locking, End int
	// Wanted is the sum of the limit and its offset.
	Wanted uint64
	// Locked lists the tables that the locking clause applies to.
	Locked []TableRef
	// ReadsOthers says that the block also reads tables without locking them.
	ReadsOthers bool
}

// SkippingBlocks returns the outermost such blocks of a statement.
func (in Input) SkippingBlocks() (blocks []SkippingBlock) {
	for i := 0; i < len(in.Tokens); i++ {
		if !in.Is(i, "SELECT") || i > 0 && !in.Is(i-1, "(") {
			continue
		}
		end := len(in.Tokens)
		if i > 0 {
			end = in.Close(i - 1)
		}
		if block, ok := in.skippingBlock(i, end); ok {
			blocks, i = append(blocks, block), end
		}
	}
	return blocks
}

func (in Input) skippingBlock(start, end int) (b SkippingBlock, ok bool) {
	clause := func(keyword string, next int) int { return min(in.FindClause(start, keyword), next) }
	b = SkippingBlock{Select: start, End: end}
	if into := clause("INTO", end); in.Is(into-2, "SKIP", "LOCKED") {
		b.End = into
	}
	b.Limit = clause("LIMIT", b.End)
	b.Order = clause("ORDER", b.Limit)
	b.Where = clause("WHERE", b.Order)
	b.From = clause("FROM", b.Where)
	b.Into = clause("INTO", b.From)
	other := in.FindClause(start, "DISTINCT", "DISTINCTROW", "SQL_CALC_FOUND_ROWS", "GROUP", "HAVING", "WINDOW",
		"UNION", "EXCEPT", "INTERSECT")
	if b.Limit == b.End || b.From == b.Where || other < b.End || !in.Is(b.End-2, "SKIP", "LOCKED") {
		return b, false
	}
	for b.Locking = b.Limit + 1; b.Locking < b.End && !in.Is(b.Locking, "FOR"); b.Locking++ {
		count, err := strconv.ParseUint(string(in.Raw(b.Locking)), 10, 32)
		if err != nil && !in.IsAny(b.Locking, ",", "OFFSET", "INTO") && in.Kind(b.Locking) != lex.UserVariable {
			return b, false
		}
		b.Wanted += count
	}
	b.Locked = in.TableRefs(between(b.From+1, b.Where))
	all := len(b.Locked)
	if in.Is(b.Locking+2, "OF") {
		b.Locked = slices.DeleteFunc(b.Locked, func(ref TableRef) bool {
			for i := b.Locking + 3; i < b.End-2; i++ {
				if in.IsName(i) && in.Identifier(i) == ref.Alias {
					return false
				}
			}
			return true
		})
	}
	b.ReadsOthers = len(b.Locked) < all
	for i := start + 1; i < b.End; i++ {
		b.ReadsOthers = b.ReadsOthers || in.Is(i, "SELECT")
		if i != b.Locking && (in.Is(i, "FOR", "UPDATE") || in.Is(i, "FOR", "SHARE") || in.Is(i, "LOCK", "IN")) {
			return b, false
		}
	}
	return b, true
}

// IndexHintsAfter returns the index hints that follow a table, or the empty span at their place.
func (in Input) IndexHintsAfter(ref TableRef) lex.Span {
	hints := between(ref.To, ref.To)
	for in.IsAny(hints.To, "USE", "IGNORE", "FORCE") && in.Find(hints.To, "(") >= 0 {
		hints.To = max(in.Close(in.Find(hints.To, "(")), hints.To) + 1
	}
	return hints
}

// IsPlainBlock reports whether the SELECT at token i has a table that no locking clause applies to.
func (in Input) IsPlainBlock(i int) bool {
	end := in.FindClause(i, "UNION", "EXCEPT", "INTERSECT")
	has := func(words ...string) bool {
		at := in.Find(i, words...)
		return at >= 0 && at < end
	}
	locksAll := (has("FOR", "UPDATE") || has("FOR", "SHARE") || has("LOCK", "IN")) && !has("OF")
	return has("FROM") && !locksAll
}
