package routine

import (
	"slices"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A literal stands in for a variable when a statement runs. This file finds the [Use] of each reference, which decides
// how that literal must be written.

var (
	comparisons = []string{"=", "<=>", "<>", "!=", "<", "<=", ">", ">=", "LIKE"}
	arithmetic  = []string{"+", "-", "*", "/", "%", "DIV", "MOD", "&", "|", "^", "<<", ">>"}
)

func (f *referenceFinder) useOf(from, to int) Use {
	endsItem := f.Kind(to) == lex.End || f.IsAny(to, ",", ")", ";")
	switch before := from - 1; {
	case f.keyword == "LIMIT":
		return AsCount
	case f.IsAny(before, arithmetic...) || f.IsAny(to, arithmetic...),
		f.Is(before, "(") && endsItem && f.IsAny(before-1, numberFunctions...):
		return AsNumber
	case f.keyword == "BY" && f.IsAny(before, "BY", ",") && (endsItem || f.Kind(to) == lex.Word):
		return AsSortKey
	case f.keyword == "ROW" && f.IsAny(before, "(", ",") && endsItem,
		f.clause == readingAssigned && f.IsAny(before, "=", ":=") && f.IsAny(before-2, "SET", ",", "UPDATE") &&
			(endsItem || f.IsAny(to, "WHERE", "ORDER", "LIMIT", "ON")):
		return AsStored
	case f.IsAny(before, comparisons...) && f.isColumn(before-1) && f.Kind(to) != lex.Symbol,
		f.IsAny(before, comparisons...) && f.isColumn(before-1) && endsItem,
		f.IsAny(to, comparisons...) && f.isColumn(to+1):
		return AsCompared
	case f.keyword == "TEXT" && f.IsAny(before, "(", ",") && endsItem, f.IsAny(to, "LIKE", "REGEXP", "RLIKE"),
		f.Is(to, "AS") && f.IsAny(to+1, "CHAR", "BINARY"), f.showsRows && f.isOneQuery && f.itemOf(from, to) != 0:
		return AsText
	case f.keyword == "CHOICE" && f.IsAny(before, "(", ",") && endsItem && !f.Is(before-1, "IF", "("),
		f.cases > 0 && f.IsAny(before, "THEN", "ELSE") && f.IsAny(to, "WHEN", "ELSE", "END"):
		return AsAlternative
	}
	return AsOperand
}

// itemOf returns the [Piece.Item] of a reference.
func (f *referenceFinder) itemOf(from, to int) int {
	ends := func(i int) bool {
		_, keyword := f.clauseAt(i)
		return f.Kind(i) == lex.End || f.IsAny(i, ",", ";") || keyword != ""
	}
	switch {
	case len(f.outer) > 0 || f.item.from != from || !ends(to) && !f.Is(to, "AS") && (!f.IsName(to) || !ends(to+1)):
		return 0
	case f.hasStar || !f.isOneQuery:
		return UnknownItem
	}
	return f.items + 1
}

// isNegated reports whether a minus sign applies to the operand that begins at a token.
func (f *referenceFinder) isNegated(from int) bool { return f.negated || f.minus == from-1 }

// isOperand reports whether some tokens are an operand of arithmetic, of a comparison or of a function of numbers.
func (f *referenceFinder) isOperand(from, to int) bool {
	operators := slices.Concat(arithmetic, comparisons)
	isAssigned := f.clause == readingAssigned && f.Is(from-1, "=") && f.IsAny(from-3, "SET", ",", "UPDATE")
	return f.IsAny(from-1, operators...) && !isAssigned || f.IsAny(to, operators...) ||
		f.Is(from-1, "(") && (f.IsAny(from-2, numberFunctions...) || f.IsAny(from-2, "SUM", "AVG"))
}

// isMixed reports whether a reference is an alternative of a choice that is an operand, is a whole WHEN, or is compared
// by IN with a list that has a number.
func (f *referenceFinder) isMixed(from, to int, use Use) bool {
	if use == AsAlternative && !f.IsAny(from-1, "THEN", "ELSE") {
		return f.operand
	}
	if use == AsAlternative {
		for from > 0 && !f.Is(from, "CASE") {
			from--
		}
		return f.isOperand(from, f.Find(to, "END")+1)
	}
	if f.Is(to, "NOT") {
		to++
	}
	if !f.Is(to, "IN", "(") {
		return f.Is(from-1, "WHEN") && f.Is(to, "THEN")
	}
	return slices.ContainsFunc(f.Split(lex.Span{From: to + 2, To: f.Close(to + 1)}), func(item lex.Span) bool {
		return item.To-item.From <= 2 &&
			slices.Contains([]lex.Kind{lex.Integer, lex.Decimal, lex.Float}, f.Kind(item.To-1))
	})
}

// isColumn reports whether token i is a name, or part of one, that can only mean a column.
func (f *referenceFinder) isColumn(i int) bool {
	_, here := f.placeAt(i)
	_, qualified := f.placeAt(i - 2)
	return f.IsName(i) && here == 0 && qualified != 3 && !f.Is(i+1, "(") && !f.isTypePrefix(i) &&
		!f.IsAny(i, "END", "NULL", "TRUE", "FALSE", "CASE", "BINARY", "INTERVAL", "CURRENT_USER")
}

// textFunctions read an argument as a string, or as a number that a string of digits gives as well.
var textFunctions = []string{
	"CONCAT", "CONCAT_WS", "GROUP_CONCAT", "LPAD", "RPAD", "LEFT", "RIGHT", "SUBSTR", "SUBSTRING", "SUBSTRING_INDEX",
	"MID", "LENGTH", "CHAR_LENGTH", "CHARACTER_LENGTH", "REPLACE", "REVERSE", "REPEAT", "TRIM", "LTRIM", "RTRIM",
	"UPPER", "LOWER", "LOCATE", "INSTR", "FIND_IN_SET", "QUOTE", "MD5", "SHA1", "SHA2", "CRC32",
	"ASCII", "INSERT", "STRCMP", "TO_BASE64", "REGEXP_LIKE", "REGEXP_REPLACE", "REGEXP_SUBSTR", "REGEXP_INSTR",
}

// numberFunctions read a number, although MySQL gives a marker there the type that is wanted of their result.
var numberFunctions = []string{"ABS", "ROUND", "TRUNCATE", "FLOOR", "CEIL", "CEILING", "MOD"}

// choiceFunctions take the type of their result from their arguments, or read each by its own type.
var choiceFunctions = []string{"IF", "IFNULL", "COALESCE", "GREATEST", "LEAST", "BIN", "OCT", "CONV"}
