package routine

import "github.com/shoal-sql/shoal/sqlparse/lex"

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
	case f.isReadAsNumber(before, to):
		return AsNumber
	case f.keyword == "BY" && f.IsAny(before, "BY", ",") && (endsItem || f.Kind(to) == lex.Word):
		return AsSortKey
	case f.keyword == "ROW" && f.IsAny(before, "(", ",") && endsItem,
		f.clause == readingAssigned && f.IsAny(before, "=", ":=") && f.IsAny(before-2, "SET", ",", "UPDATE") &&
			(endsItem || f.IsAny(to, "WHERE")):
		return AsStored
	case f.IsAny(before, comparisons...) && f.isColumn(before-1) && f.Kind(to) != lex.Symbol,
		f.IsAny(before, comparisons...) && f.isColumn(before-1) && endsItem,
		f.IsAny(to, comparisons...) && f.isColumn(to+1):
		return AsCompared
	case f.keyword == "TEXT" && f.IsAny(before, "(", ",") && endsItem, f.Is(to, "LIKE"),
		f.Is(to, "AS") && f.IsAny(to+1, "CHAR", "BINARY"),
		f.showsRows && len(f.outer) == 0 && f.item.from == from && (endsItem || f.IsAny(to, "AS", "FROM")):
		return AsText
	}
	return AsOperand
}

// isReadAsNumber reports whether the tokens on both sides of an operand make MySQL read it as a number.
func (f *referenceFinder) isReadAsNumber(before, after int) bool {
	test := after
	if f.Is(test, "NOT") {
		test++
	}
	switch {
	case f.IsAny(before, arithmetic...) || f.IsAny(after, arithmetic...),
		f.IsAny(before, comparisons...) && f.Kind(before-1) == lex.Integer,
		f.IsAny(test, comparisons...) && !f.Is(test, "LIKE") && f.Kind(test+1) == lex.Integer,
		f.IsAny(test, "BETWEEN", "WHEN") && f.Kind(test+1) == lex.Integer,
		f.Is(test, "IN", "(") && f.Kind(test+2) == lex.Integer,
		f.IsAny(before, "IF", "ELSEIF", "WHILE", "NOT") && f.IsAny(after, "THEN", "DO", "AND", "OR"):
		return true
	case f.Is(before, "(") && f.IsAny(after, ",", ")"):
		return f.IsAny(before-1, numberFunctions...)
	}
	return f.Is(before-1, "CAST", "(") && f.IsAny(after+1, "SIGNED", "UNSIGNED", "DECIMAL", "DOUBLE", "FLOAT")
}

// comparedColumn returns the unqualified name of the column that an operand is compared with.
func (f *referenceFinder) comparedColumn(from, to int) string {
	if f.IsAny(from-1, comparisons...) && f.isColumn(from-2) {
		return f.Identifier(from - 2)
	}
	name := to + 1
	for f.Is(name+1, ".") && f.IsName(name+2) {
		name += 2
	}
	return f.Identifier(name)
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
}

// numberFunctions read their first argument as a number.
var numberFunctions = []string{
	"IF", "ELT", "ABS", "SIGN", "ROUND", "FLOOR", "CEIL", "CEILING", "MOD", "POW", "BIT_COUNT", "MAKE_SET",
	"EXPORT_SET",
	"SUM", "AVG",
}
