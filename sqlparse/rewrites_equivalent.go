package sqlparse

import (
	"strings"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The rules in this file write a construct in another way, which the binder takes as it is.

// replaceWords returns a rule that puts sql in place of a run of words.
func replaceWords(sql string, words ...string) rule {
	return func(r *rewriter, i int) {
		if r.Is(i, words...) {
			r.replace(i, len(words), sql)
		}
	}
}

// dropInto removes an INTO of variables, which [Traits] reports.
//
//	before: SELECT a INTO @x FROM t
//	after:  SELECT a FROM t
func dropInto(r *rewriter, i int) {
	if count := intoLength(r.Text, i); count > 0 {
		r.replace(i, count, "")
	}
}

var reservedByTiDBOnly = []string{
	"until", "array", "ilike", "current_role", "tidb_current_tso", "stats_extended", "tablesample",
}

// quoteUnreserved quotes the names that only TiDB reserves.
//
//	before: SELECT until
//	after:  SELECT `until`
func quoteUnreserved(r *rewriter, i int) {
	if r.IsAny(i, reservedByTiDBOnly...) && !r.Is(i+1, "(") {
		r.replace(i, 1, lex.QuoteName(r.Name(i)))
	}
}

// quoteStoredFunction quotes the name of a stored function, which TiDB would refuse if it were any of its keywords.
//
//	before: SELECT nextval(1)
//	after:  SELECT `nextval`(1)
func quoteStoredFunction(r *rewriter, i int) {
	isCall := r.Is(i+1, "(") && r.IsAny(i, r.stmt.stored...)
	if isCall && !isReserved(r.Text, i) && !functions.HasKernels(strings.ToUpper(r.Name(i))) {
		r.replace(i, 1, lex.QuoteName(r.Name(i)))
	}
}

// quoteSeparator turns a hexadecimal or bit separator into a string.
//
//	before: SEPARATOR 0x2C
//	after:  SEPARATOR ','
func quoteSeparator(r *rewriter, i int) {
	if !r.Is(i, "SEPARATOR") || r.Kind(i+1) != lex.Hex && r.Kind(i+1) != lex.Bits {
		return
	}
	if value, err := r.Value(i+1, r.stmt.Charsets); err == nil {
		r.replace(i, 2, "SEPARATOR "+r.quote(value.Bytes))
	}
}

// postfixRollup uses the older form of ROLLUP.
//
//	before: GROUP BY ROLLUP (a, b)
//	after:  GROUP BY a, b WITH ROLLUP
func postfixRollup(r *rewriter, i int) {
	if r.Is(i-2, "GROUP", "BY", "ROLLUP", "(") {
		r.replace(i, 2, "")
		r.replace(r.Close(i+1), 1, " WITH ROLLUP")
	}
}

// markInterval keeps an interval from being read as a call of the function INTERVAL().
//
//	before: INTERVAL (n) DAY + d
//	after:  INTERVAL + (n) DAY + d
func markInterval(r *rewriter, i int) {
	if r.Is(i, "INTERVAL", "(") && r.Find(i+2, ",") < 0 && r.Is(r.Close(i+1)+2, "+") {
		r.replace(i, 1, "INTERVAL +")
	}
}

// completeMemberOf adds the OF that is optional in MySQL.
//
//	before: a MEMBER (b)
//	after:  a MEMBER OF (b)
func completeMemberOf(r *rewriter, i int) {
	if r.Is(i, "MEMBER", "(") && endsOperand(r.Text, i-1) {
		r.replace(i, 1, "MEMBER OF")
	}
}

// encloseMatch puts a MATCH in parentheses, without which the parser does not accept it as an operand.
// It also adds those around the columns, which a view's text lacks.
//
//	before: MATCH a AGAINST ('x')
//	after:  (MATCH (a) AGAINST ('x'))
func encloseMatch(r *rewriter, i int) {
	if !r.Is(i, "MATCH") {
		return
	}
	against := r.Find(i+1, "AGAINST", "(")
	if against < 0 {
		return
	}
	r.replace(r.Close(against+1), 1, "))")
	if r.Is(i+1, "(") {
		r.replace(i, 1, "(MATCH")
		return
	}
	r.replace(i, 1, "(MATCH (")
	r.replace(against, 1, ") AGAINST")
}
