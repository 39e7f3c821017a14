package functions

import (
	"slices"
	"strings"
)

// Syntax returns the SQL around the n arguments of a call: n+1 pieces, the first of which precedes
// the first argument. The whole is safe to use as an operand.
func Syntax(name, option string, n int) []string {
	if form, ok := forms[name]; ok {
		return form(option, n)
	}
	return list(name+"(", ", ", ")", n)
}

type form func(option string, n int) []string

// forms holds every call that is not written NAME(a, b). In a template, ? is an argument and $ the
// option.
var forms = map[string]form{
	"+": infix("+"), "-": infix("-"), "*": infix("*"), "/": infix("/"), "DIV": infix("DIV"), "%": infix("%"),
	"&": infix("&"), "|": infix("|"), "^": infix("^"), "<<": infix("<<"), ">>": infix(">>"),
	"=": infix("="), "<>": infix("<>"), "<": infix("<"), "<=": infix("<="), ">": infix(">"), ">=": infix(">="),
	"<=>": infix("<=>"), "XOR": infix("XOR"),
	"AND": infix("AND"), "OR": infix("OR"), // two or more arguments

	"NEGATE":    template("(- ?)"),
	"~":         template("(~ ?)"),
	"NOT":       template("(NOT ?)"),
	"IS NULL":   template("(? IS NULL)"),
	"IS TRUE":   template("(? IS TRUE)"),
	"IS FALSE":  template("(? IS FALSE)"),
	"BETWEEN":   template("(? BETWEEN ? AND ?)"),
	"MEMBER OF": template("(? MEMBER OF (?))"),
	"LIKE":      byCount(map[int]form{2: infix("LIKE"), 3: template("(? LIKE ? ESCAPE ?)")}),
	"IN":        func(_ string, n int) []string { return append([]string{"("}, list(" IN (", ", ", "))", n-1)...) },

	// The arguments of CASE are condition and result pairs, then the ELSE, which is always there.
	// CASE OF has the compared value first.
	"CASE":    func(_ string, n int) []string { return whens([]string{"CASE WHEN "}, n) },
	"CASE OF": func(_ string, n int) []string { return whens([]string{"CASE ", " WHEN "}, n-1) },

	// The option is Request.Target as SQL.
	"CAST":          template("CAST(? AS $)"),
	"CONVERT USING": template("CONVERT(? USING $)"),
	"COLLATE":       template("(? COLLATE $)"),

	// The option is a unit such as DAY or HOUR_MINUTE.
	"DATE_ADD":      template("(? + INTERVAL ? $)"),
	"DATE_SUB":      template("(? - INTERVAL ? $)"),
	"EXTRACT":       template("EXTRACT($ FROM ?)"),
	"TIMESTAMPADD":  template("TIMESTAMPADD($, ?, ?)"),
	"TIMESTAMPDIFF": template("TIMESTAMPDIFF($, ?, ?)"),
	"GET_FORMAT":    template("GET_FORMAT($, ?)"),

	// With two arguments, the first is removed from the second; the option is BOTH, LEADING or TRAILING.
	"TRIM": byCount(map[int]form{1: template("TRIM(?)"), 2: template("TRIM($ ? FROM ?)")}),

	// The option is the rest of the call, such as " USING latin1".
	"CHAR":          withSuffix("CHAR"),
	"WEIGHT_STRING": withSuffix("WEIGHT_STRING"),
	"JSON_VALUE":    withSuffix("JSON_VALUE"),

	// The option is the search's mode, and the last argument what is searched for.
	"MATCH": func(option string, n int) []string {
		return append(list("MATCH (", ", ", ") AGAINST (", n-1), option+")")
	},
	// The option is a subquery's text before and after its one argument, with a NUL between.
	"JSON_TABLE": func(option string, _ int) []string { return strings.SplitN(option, "\x00", 2) },
	// The option is the function's name as SQL.
	"STORED FUNCTION": func(option string, n int) []string { return list(option+"(", ", ", ")", n) },

	// The option is the variable's name.
	"@":  template("@$"),
	":=": template("(@$ := ?)"),
	"@@": template("@@$"),
}

func list(open, separator, end string, n int) []string {
	if n == 0 {
		return []string{open + end}
	}
	return slices.Concat([]string{open}, slices.Repeat([]string{separator}, n-1), []string{end})
}

func infix(operator string) form {
	return func(_ string, n int) []string { return list("(", " "+operator+" ", ")", n) }
}

func template(text string) form {
	return func(option string, _ int) []string {
		pieces := strings.Split(text, "?")
		for i, piece := range pieces {
			pieces[i] = strings.Replace(piece, "$", option, 1)
		}
		return pieces
	}
}

func byCount(choices map[int]form) form {
	return func(option string, n int) []string { return choices[n](option, n) }
}

func withSuffix(name string) form {
	return func(option string, n int) []string { return list(name+"(", ", ", option+")", n) }
}

func whens(pieces []string, n int) []string {
	pieces = append(pieces, slices.Repeat([]string{" THEN ", " WHEN "}, n/2)...)
	pieces[len(pieces)-1] = " ELSE "
	return append(pieces, " END")
}
