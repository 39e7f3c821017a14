package routine

import (
	"math"
	"slices"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A bare name means a variable wherever an operand is expected, even if a column has that name too. Elsewhere it names
// a table, an alias, a column to assign or a keyword. This file tells the two apart in one pass over the tokens.

// clause is the kind of text that is being read.
type clause uint8

const (
	// readingNames is for tables, lists of columns and definitions.
	readingNames clause = iota
	readingExpressions
	// readingTarget is for the left side of an assignment, and readingAssigned for its value.
	readingTarget
	readingAssigned
	// readingJoinCondition is for ON, which a comma ends.
	readingJoinCondition
)

// level is the state within one pair of parentheses.
type level struct {
	clause clause
	// keyword is the one that began the clause, in upper case.
	keyword string
	// inQuery says that SELECT or the verb of a write has been read at this level, so that FROM lists tables.
	inQuery bool
	// wantsOperand says that an operand or a prefix operator comes next.
	wantsOperand bool
	// cases and intervals count the CASE and INTERVAL expressions that have not ended.
	cases, intervals int
	// item is the item of a select list that is being read.
	item selectItem
	// items counts those before it, and hasStar says that one of them stands for several columns.
	items   int
	hasStar bool
	// negated says that a minus sign applies to the parentheses or to some around them, and selected that they are in a
	// select list.
	negated, selected bool
	// operand says that they are the arguments of a choice whose result is computed with or compared.
	operand bool
}

type selectItem struct {
	from                   int
	hasReference, hasAlias bool
}

// referenceFinder builds the [SQL] of some tokens.
type referenceFinder struct {
	*parser
	level
	outer []level
	sql   SQL
	// copied is the first token that is not in sql yet.
	copied int
	// showsRows says that the statement is a SELECT without INTO, and isOneQuery that it is a SELECT without UNION or
	// its like. createsTable says that it begins with CREATE.
	showsRows, isOneQuery, createsTable bool
	// minus is the latest minus sign that has only one operand.
	minus int
}

// text returns a whole statement.
func (p *parser) text(span lex.Span) SQL { return p.template(span, lex.Span{}, readingNames) }

func (p *parser) expression(span lex.Span) SQL {
	return p.template(span, lex.Span{}, readingExpressions)
}

// template returns the SQL of a span without the tokens in omitted.
func (p *parser) template(span, omitted lex.Span, first clause) SQL {
	if span.From >= span.To {
		p.fail()
		return nil
	}
	f := &referenceFinder{parser: p, copied: span.From, minus: math.MinInt}
	isQuery := first == readingNames && p.IsAny(span.From, "SELECT", "WITH")
	f.showsRows, f.createsTable = isQuery && omitted == lex.Span{}, p.Is(span.From, "CREATE")
	f.isOneQuery = isQuery && p.FindClause(span.From, "UNION", "EXCEPT", "INTERSECT") >= span.To
	f.begin(first, "")
	f.inQuery = first == readingNames &&
		p.IsAny(span.From, "INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", "SHOW", "TABLE", "VALUES", "(")
	if first == readingNames && p.IsAny(span.From, "DO", "KILL") {
		f.begin(readingExpressions, "")
		span.From++
	}
	for i := span.From; i < span.To; i++ {
		if omitted.Contains(i) {
			f.endItem(i)
			f.copy(i, " ")
			f.begin(readingNames, "INTO")
			f.copied, i = omitted.To, omitted.To-1
		} else {
			i = f.read(i)
		}
	}
	f.endItem(span.To)
	f.copy(span.To, "")
	return f.sql
}

// copy adds the text up to a token, and then some more.
func (f *referenceFinder) copy(to int, more string) {
	if f.copied < to {
		more = f.written(f.copied, to) + more
	}
	f.sql, f.copied = append(f.sql, Piece{Text: more}), max(f.copied, to)
}

// written returns some tokens with their comments, which may be optimizer hints. A definition that a node has stored
// has no version comments, but a client's statement may have half of one there.
func (f *referenceFinder) written(from, to int) string {
	end := f.Tokens[to-1].End
	switch {
	case !f.Is(0, "CREATE"):
		return f.Source(lex.Span{From: from, To: to})
	case f.Is(to-1, "SELECT") && to < len(f.Tokens):
		end = f.Tokens[to].Start
	}
	return string(f.SQL[f.Tokens[from].Start:end])
}

func (f *referenceFinder) begin(c clause, keyword string) {
	f.clause, f.keyword, f.wantsOperand, f.item = c, keyword, true, selectItem{}
}

// read reads the token at i, and returns the last token that it has dealt with.
func (f *referenceFinder) read(i int) int {
	if f.keyword == "SELECT" && f.item.from == 0 && !f.IsAny(i, selectOptions...) {
		f.item.from = i
	}
	place, tokens := f.placeAt(i)
	isOperand := f.wantsOperand && f.clause != readingNames && f.clause != readingTarget
	switch {
	case isOperand && tokens > 0 && place.User == "" && !f.isKeyword(i):
		f.refer(place, i, i+tokens)
		return f.copied - 1
	case f.Kind(i) == lex.Symbol:
		f.symbol(i)
	case f.Kind(i) == lex.Word && !f.Is(i-1, ".") && (f.beginsClause(i) || f.isOperator(i)):
	case f.wantsOperand:
		f.wantsOperand = false
	case f.intervals > 0 && f.Kind(i) == lex.Word:
		f.intervals-- // it is the unit
	case f.Kind(i) != lex.String || f.Kind(i-1) != lex.String && !f.isTypePrefix(i-1):
		f.item.hasAlias = true
	}
	return i
}

var selectOptions = []string{
	"ALL", "DISTINCT", "DISTINCTROW", "HIGH_PRIORITY", "STRAIGHT_JOIN", "SQL_SMALL_RESULT", "SQL_BIG_RESULT",
	"SQL_BUFFER_RESULT", "SQL_NO_CACHE", "SQL_CALC_FOUND_ROWS",
}

// isTypePrefix reports whether token i gives a string its type or its character set.
func (f *referenceFinder) isTypePrefix(i int) bool {
	return f.Kind(i+1) == lex.String && f.Kind(i) == lex.Word &&
		(f.IsAny(i, "DATE", "TIME", "TIMESTAMP", "N") || f.Raw(i)[0] == '_')
}

// isKeyword reports whether a word that stands where an operand could is part of the syntax.
func (f *referenceFinder) isKeyword(i int) bool {
	return f.isTypePrefix(i) || f.Is(i, "CURRENT", "ROW") || f.IsAny(i-1, "IS", "COLLATE", "OVER", "AS", "USING") ||
		f.Is(i-2, "IS", "NOT") || f.IsAny(i+1, "PRECEDING", "FOLLOWING") ||
		f.Is(i-1, "(") && f.IsAny(i-2, "EXTRACT", "TIMESTAMPADD", "TIMESTAMPDIFF", "GET_FORMAT", "OVER") ||
		f.Is(i-1, ",") && f.keyword == "CONVERT" || f.Is(i-1, "(") && f.keyword == "COLUMN"
}

func (f *referenceFinder) refer(place Place, from, to int) {
	f.copy(from, " ")
	reference, after := Piece{Place: place, Use: f.useOf(from, to)}, " "
	reference.Item, reference.Negated = f.itemOf(from, to), f.isNegated(from)
	reference.Mixed = f.isMixed(from, to, reference.Use)
	if f.selected || f.keyword == "SELECT" {
		reference.Shown, reference.Defines = f.showsRows, f.createsTable
	}
	// These operators take a variable, but not the literal that stands in for it.
	if f.IsAny(to, "->", "->>") && f.Kind(to+1) == lex.String {
		reference.Text, after = "JSON_EXTRACT(", ", "+string(f.Raw(to+1))+") "
		if f.Is(to, "->>") {
			reference.Text, after = "JSON_UNQUOTE("+reference.Text, after+") "
		}
		reference.Use, to = AsOperand, to+2
	}
	f.sql = append(f.sql, reference, Piece{Text: after})
	f.copied, f.wantsOperand, f.item.hasReference = to, false, true
	for i := range f.outer {
		f.outer[i].item.hasReference = true
	}
}

// endItem gives the item of a select list that ends before a token the name that it had with its variables in it. Only
// a bare variable needs one in a subquery.
func (f *referenceFinder) endItem(end int) {
	item := f.item
	f.item = selectItem{}
	if f.keyword != "SELECT" || !item.hasReference || item.hasAlias || item.from >= end {
		return
	}
	const longestAlias = 255
	name := []rune(f.written(item.from, end))
	if end > item.from+1 && len(f.outer) > 0 && f.outer[len(f.outer)-1].clause != readingNames {
		return
	}
	f.copy(end, " AS "+lex.QuoteName(string(name[:min(len(name), longestAlias)]))+" ")
}

func (f *referenceFinder) symbol(i int) {
	switch {
	case f.Is(i, "("):
		f.open(i)
	case f.Is(i, ")") && len(f.outer) > 0:
		f.endItem(i)
		f.level, f.outer = f.outer[len(f.outer)-1], f.outer[:len(f.outer)-1]
		f.wantsOperand = false
	case f.Is(i, ","):
		f.endItem(i)
		f.wantsOperand = true
		if f.keyword == "SELECT" {
			f.items++
		}
		switch f.clause {
		case readingAssigned:
			f.clause = readingTarget
		case readingJoinCondition:
			f.clause = readingNames
		}
	case f.clause == readingTarget && f.IsAny(i, "=", ":="):
		f.clause, f.wantsOperand = readingAssigned, true
	default:
		if f.wantsOperand && f.Is(i, "-") {
			f.minus = i
		}
		f.hasStar = f.hasStar || f.wantsOperand && f.Is(i, "*")
		// A star where an operand is expected stands for all columns.
		f.wantsOperand = !f.Is(i, "*") || !f.wantsOperand
	}
}

// open begins the level of the parenthesis at i.
func (f *referenceFinder) open(i int) {
	inner := level{clause: readingExpressions, wantsOperand: true, selected: f.selected || f.keyword == "SELECT"}
	inner.negated = f.isNegated(i) || f.Kind(i-1) == lex.Word && f.isNegated(i-1)
	switch isRow := f.keyword == "VALUES" && f.IsAny(i-1, "VALUES", "VALUE", ","); {
	case isRow:
		inner.keyword = "ROW"
	case f.IsAny(i-1, "JSON_TABLE"):
	case f.clause == readingNames || f.IsAny(i-1, "COLUMNS"):
		inner.clause, inner.inQuery = readingNames, f.inQuery
	case f.IsAny(i-1, "CONVERT"):
		inner.keyword = "CONVERT"
	case f.IsAny(i-1, "VALUES", "DEFAULT"):
		inner.keyword = "COLUMN"
	case f.IsAny(i-1, textFunctions...):
		inner.keyword = "TEXT"
	case f.IsAny(i-1, choiceFunctions...):
		inner.keyword, inner.operand = "CHOICE", f.operand || f.isOperand(i-1, f.Close(i)+1)
	}
	f.outer, f.level = append(f.outer, f.level), inner
}

// beginsClause reads the word at i if it begins a clause.
func (f *referenceFinder) beginsClause(i int) bool {
	c, keyword := f.clauseAt(i)
	if keyword == "" {
		return false
	}
	f.endItem(i)
	f.begin(c, keyword)
	f.inQuery = f.inQuery || keyword == "SELECT" || keyword == "WITH"
	return true
}

// clauseAt returns the clause that the word at i begins, and an empty keyword if it begins none.
func (f *referenceFinder) clauseAt(i int) (clause, string) {
	switch {
	case f.Is(i, "SELECT"):
		return readingExpressions, "SELECT"
	case f.Is(i, "WITH") && f.Is(i-1, "("):
		return readingNames, "WITH"
	case !f.inQuery:
	case f.IsAny(i, "WHERE", "HAVING"):
		return readingExpressions, "WHERE"
	case f.Is(i, "BY"):
		return readingExpressions, "BY"
	case f.Is(i, "LIMIT"):
		return readingExpressions, "LIMIT"
	case f.IsAny(i, "VALUES", "VALUE") && f.clause == readingNames && f.IsAny(i+1, "(", "ROW"):
		return readingExpressions, "VALUES"
	case f.Is(i, "SET") && f.clause != readingExpressions && !f.IsAny(i-1, "CHARACTER", "CHAR"),
		f.Is(i-1, "KEY", "UPDATE"):
		return readingTarget, "SET"
	case f.Is(i, "ON") && !f.Is(i+1, "DUPLICATE"):
		return readingJoinCondition, "ON"
	case f.Is(i, "STRAIGHT_JOIN") && f.keyword == "SELECT":
	case f.IsAny(i, "FROM", "JOIN", "STRAIGHT_JOIN", "USING", "INTO", "ON", "WINDOW", "UNION", "EXCEPT", "INTERSECT",
		"FOR", "LOCK", "GROUP", "ORDER"), f.Is(i, "AS") && f.keyword == "VALUES":
		return readingNames, "FROM"
	}
	return 0, ""
}

// beforeOperands are the reserved words that an operand may follow.
var beforeOperands = slices.Concat(selectOptions, []string{
	"AND", "OR", "XOR", "NOT", "WHEN", "THEN", "ELSE", "BETWEEN", "LIKE", "REGEXP", "RLIKE", "DIV", "MOD", "BINARY",
	"IN", "IS", "FROM", "FOR", "BY", "LEADING", "TRAILING", "BOTH", "COLLATE", "OVER", "OF", "USING",
})

// isOperator reads the word at i if it is an operator, or another part of an expression that is no operand.
func (f *referenceFinder) isOperator(i int) bool {
	switch {
	case f.Is(i, "CASE"):
		f.cases++
	case f.Is(i, "END") && f.cases > 0 && !f.wantsOperand:
		f.cases--
		return true
	case f.Is(i, "INTERVAL"):
		f.intervals++
	case f.Is(i, "AS"):
		f.item.hasAlias = true
	case !f.wantsOperand && f.IsAny(i, "ESCAPE", "OFFSET", "SOUNDS", "MEMBER", "QUERY", "CONNECTION"):
	case !f.IsAny(i, beforeOperands...):
		return false
	}
	f.wantsOperand = true
	return true
}
