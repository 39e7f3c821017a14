package randsql

import (
	"slices"
	"strings"
)

// In a template, N, T and D stand for an expression of that class, and P for a condition.
// Integers are added without their signs: with an unsigned one, whether an overflow is met depends on the plan.
var templates = map[class][]string{
	number: {
		"(ABS(N) + ABS(N))", "(ABS(N) * ABS(N))", "(N - 1.0 - N)", "(- N)", "ABS(N)", "(N % 3)", "(N DIV 2)", "(N / 4)",
		"FLOOR(N)", "SIGN(N)", "ROUND(N, 1)",
		"COALESCE(N, N)", "IFNULL(N, N)", "NULLIF(N, N)",
		// Without the sum, whether MySQL pads a branch to the common scale depends on its plan.
		"(IF(P, N, N) + 0)", "(CASE WHEN P THEN N END + 0)", "(CASE N WHEN N THEN N ELSE N END + 0)",
		"GREATEST(N, N)", "(P)", "(YEAR(D) + 0)", "DATEDIFF(D, D)", "CAST(N AS DECIMAL(30,1))", "DAYOFYEAR(D)",
		"STRCMP(T, T)", "BIT_COUNT(DAY(D))",
	},
	text: {
		"COALESCE(T, T)", "IF(P, T, T)", "NULLIF(T, T)", "LOWER(T)", "CASE WHEN P THEN T ELSE T END", "MONTHNAME(D)",
	},
	date: {"(D + INTERVAL 1 DAY)", "(D - INTERVAL 2 MONTH)", "DATE(D)", "COALESCE(D, D)", "IF(P, D, D)", "LAST_DAY(D)"},
}

// revealing tell strings apart that compare equal.
var revealing = map[class][]string{
	number: {"CHAR_LENGTH(T)", "LOCATE(T, T)", "(CRC32(T) % 5)"},
	text: {
		"CONCAT(T, T)", "SUBSTRING(T, 2)", "LEFT(T, 1)", "REVERSE(T)", "HEX(T)", "SOUNDEX(T)", "REPLACE(T, 'a', 'b')",
		"LPAD(T, 3, 'x')",
	},
}

var conditions = []string{
	"(P AND P)", "(P AND P)", "(P OR P)", "(P OR P)", "(NOT P)", "(P XOR P)", "(P IS NOT TRUE)", "(P IS NULL)",
}

// In a comparison, X stands for an expression of one class and L for a literal of it.
var comparisons = []string{
	"(X = X)", "(X = L)", "(X = L)", "(X < X)", "(X >= X)", "(X > L)", "(X <> X)", "(X <=> X)", "(X IS NULL)",
	"(X IS NOT NULL)",
	"(X IN (L, L, L))", "(X NOT IN (L, X))", "(X BETWEEN L AND X)", "((X, N) = (X, N))", "((X, N) < (X, N))",
	"((T, N) IN (('a', 1), ('b', 2)))",
}

var aggregates = map[class][]string{
	number: {
		"COUNT(*)", "COUNT(N)", "SUM(N)", "MIN(N)", "MAX(N)", "COUNT(DISTINCT N)", "COUNT(DISTINCT T)",
		"SUM(DISTINCT N)",
		"ROUND(AVG(N), 2)", "COUNT(DISTINCT N, T)", "COUNT(D)", "BIT_OR(DAY(D))",
	},
	text: {"MIN(T)", "MAX(T)", "MIN(T)", "MAX(T)", "GROUP_CONCAT(DAY(D) ORDER BY 1 DESC)"},
	date: {"MIN(D)", "MAX(D)"},
}

func (g *generator) literal(c class) string {
	if g.oneIn(16) {
		return "NULL"
	}
	switch c {
	case text:
		return oneOf(g.Tape, words...)
	case date:
		return "DATE " + oneOf(g.Tape, dates...)
	}
	return oneOf(g.Tape, "1", "2", "3", "0", "5", "7", "2.5", "-1")
}

func (g *generator) expr(sc scope, c class, depth int) string {
	switch choice := g.Intn(10); {
	case c == opaque:
	case sc.grouped != nil && choice < 5:
		return g.settled(c, g.fill(oneOf(g.Tape, aggregates[c]...), scope{local: sc.grouped, flat: true}, c,
			min(depth, 1)-1))
	case depth > 0 && choice == 9 && g.budget > 0 && !sc.flat:
		sql, _ := g.query(slices.Concat(sc.outer, sc.local), []class{c})
		if strings.HasPrefix(sql, "(") || strings.Contains(sql, " LIMIT ") {
			sql = "SELECT * FROM (" + sql + ") " + g.name("a")
		}
		return g.settled(c, "("+stage+sql+done+g.orderBy(1)+" LIMIT 1)")
	case depth > 0 && choice == 8 && g.budget > 0 && !sc.flat:
		from, local := g.from(slices.Concat(sc.outer, sc.local))
		where := g.correlated(sc, local)
		return g.settled(c, "(SELECT "+g.fill(oneOf(g.Tape, aggregates[c]...), scope{local: local, flat: true}, c, 0)+
			" FROM "+from+where+")")
	case depth > 0 && choice >= 5:
		options := templates[c]
		if !g.schema.Lookalikes {
			options = slices.Concat(options, revealing[c])
		}
		return g.fill(oneOf(g.Tape, options...), sc, c, depth-1)
	}
	columns := sc.local
	if len(sc.outer) > 0 && g.oneIn(4) {
		columns = sc.outer
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(other column) bool { return other.class != c })
	if len(columns) == 0 || g.oneIn(10) {
		return g.literal(c)
	}
	return oneOf(g.Tape, columns...).name
}

// correlated returns a subquery's WHERE clause, which mostly ties it to the enclosing query.
func (g *generator) correlated(enclosing scope, local []column) string {
	c, outer := oneOf(g.Tape, number, number, text), slices.Concat(enclosing.outer, enclosing.local)
	where := g.expr(scope{local: local}, c, 0) + oneOf(g.Tape, " = ", " = ", " = ", " > ", " <> ") +
		g.expr(scope{local: outer}, c, 0)
	if g.oneIn(3) {
		where += oneOf(g.Tape, " AND ", " AND ", " OR ") + g.condition(scope{local: local, outer: outer}, 1)
	}
	return " WHERE " + veil + "(" + where + ")"
}

func (g *generator) condition(sc scope, depth int) string { return veil + g.bareCondition(sc, depth) }

func (g *generator) bareCondition(sc scope, depth int) string {
	c := oneOf(g.Tape, number, number, number, text, text, date)
	switch choice := g.Intn(10); {
	case depth > 0 && choice >= 8 && g.budget > 0 && !sc.flat:
		return g.subqueryCondition(sc, c)
	case depth > 0 && choice >= 5:
		return g.fill(oneOf(g.Tape, conditions...), sc, c, depth-1)
	case choice == 4 && c == text && !g.schema.Lookalikes:
		return "(" + g.expr(sc, text, depth-1) + " LIKE " + oneOf(g.Tape, "'a%'", "'%b%'", "'_'") + ")"
	}
	return g.fill(oneOf(g.Tape, comparisons...), sc, c, depth-1)
}

func (g *generator) subqueryCondition(sc scope, c class) string {
	outer := slices.Concat(sc.outer, sc.local)
	switch g.Intn(4) {
	case 0:
		from, local := g.from(outer)
		return oneOf(g.Tape, "(", "(NOT ") + "EXISTS (SELECT 1 FROM " + from + g.correlated(sc, local) + "))"
	case 1:
		sql := g.unlimited(g.query(outer, []class{c, number}))
		return g.fill("((X, N)", sc, c, 0) + oneOf(g.Tape, " IN ", " NOT IN ") + "(" + sql + "))"
	}
	sql := g.unlimited(g.query(outer, []class{c}))
	operator := oneOf(g.Tape, " IN ", " IN ", " NOT IN ", " NOT IN ", " > ANY ", " <= ALL ", " <> ANY ", " = ALL ")
	return "(" + g.expr(sc, c, 0) + operator + "(" + sql + "))"
}

// unlimited hides a LIMIT or window function, which MySQL does not allow directly under IN, and
// the set operations that it gets wrong there.
func (g *generator) unlimited(sql string, columns []column) string {
	if strings.Contains(sql, " LIMIT ") || strings.Contains(sql, " OVER ") || strings.Contains(sql, " EXCEPT ") ||
		strings.Contains(sql, " INTERSECT ") {
		var list []string
		for _, c := range columns {
			list = append(list, veil+"("+c.name+")")
		}
		return "SELECT " + strings.Join(list, ", ") + " FROM (" + sql + ") " + g.name("a")
	}
	return stage + sql + done
}

// fill replaces the letters that stand alone in a template.
func (g *generator) fill(template string, sc scope, c class, depth int) string {
	var sql strings.Builder
	padded := " " + template + " "
	for i := 1; i < len(padded)-1; i++ {
		letter := padded[i]
		if !strings.ContainsAny(padded[i-1:i], " (") || !strings.ContainsAny(padded[i+1:i+2], " ,)") {
			letter = 0
		}
		if named, ok := map[byte]class{'N': number, 'T': text, 'D': date, 'X': c}[letter]; ok {
			sql.WriteString(g.expr(sc, named, depth))
		} else if letter == 'P' {
			sql.WriteString(g.condition(sc, depth))
		} else if letter == 'L' {
			sql.WriteString(g.literal(c))
		} else {
			sql.WriteByte(padded[i])
		}
	}
	return sql.String()
}
