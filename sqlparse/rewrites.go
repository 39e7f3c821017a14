package sqlparse

import (
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// A rule rewrites one construct of MySQL's that TiDB's parser rejects or misreads. It is called with the
// index of a keyword or name, and does nothing unless its construct starts there. It may replace that
// token and later ones.
type rule func(r *rewriter, i int)

// rules lists every difference between the two dialects that can be bridged in the text. They are tried
// in order, until one replaces the token. The hide rules leave a stand-in that the binder looks up.
var rules = []rule{
	dropInto,
	hideIntroducer,
	hideColumnList,
	quoteUnreserved,
	quoteStoredFunction,
	hideCastTarget,
	hideJSONPath,
	hideJSONTable,
	hideEscape,
	quoteSeparator,
	postfixRollup,
	markInterval,
	hideVariableOffset,
	completeMemberOf,
	hideLocks,
	hideOuterLocks,
	encloseMatch,
	replaceWords("NATURAL", "NATURAL", "INNER"),
	replaceWords("COUNT(*", "COUNT", "(", "ALL", "*"),
	replaceWords("ILIKE", "SOUNDS", "LIKE"), // MySQL has no ILIKE of its own
}

// rewriter is what a rule works with: the tokens, the edits so far and the statement's stand-ins.
type rewriter struct {
	*lex.Text
	edits *rewrite.Editor
	stmt  *Statement
}

// rewrite applies the rules in one pass from left to right. No rule sees a token that has been replaced.
func (s *Statement) rewrite() *rewrite.Editor {
	s.standIns = standIns{introducers: map[int]types.Collation{}, aliases: map[string]Alias{}}
	r := &rewriter{Text: s.Text, edits: rewrite.New(s.Text), stmt: s}
	for i := range r.edits.Unedited() {
		if r.IsName(i) && !r.Is(i-1, ".") {
			r.applyRules(i)
		}
	}
	return r.edits
}

func (r *rewriter) applyRules(i int) {
	for _, apply := range rules {
		apply(r, i)
		if _, replaced := r.edits.ReplacementAt(i); replaced {
			return
		}
	}
}

// replace puts sql in place of count tokens from i on.
func (r *rewriter) replace(i, count int, sql string) {
	r.edits.Replace(lex.Span{From: i, To: i + count}, sql)
}

// quote returns a string literal that the parser reads as the given bytes.
func (r *rewriter) quote(text []byte) string { return string(lex.AppendQuoted(nil, text, r.Mode)) }
