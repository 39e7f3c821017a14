package dialect

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// A rule rewrites one construct of MySQL's that MariaDB rejects or ignores. It is called with the index of a
// token, and does nothing unless its construct starts there. It may replace that token and later ones.
type rule func(r rewriter, i int)

// mariaDBRules are listed by the kind of token that their construct starts with. At most one applies to a token.
var mariaDBRules = [...][]rule{
	lex.SystemVariable: {renameVariable, replaceAbsentVariable},
	lex.QuotedName:     {renameQuotedVariable},
	lex.String:         {replaceDefaultCollation},
	lex.Symbol:         {nameDerivedColumns},
	lex.Word:           {mergeLockClauses, dropAnyValue, dropYearCast, keepEpochLock, infixRegexpLike, uniteRows},
}

// rewriter is what a rule works with: the tokens, the edits so far, and the rules for nested parts.
type rewriter struct {
	*lex.Text
	edits *rewrite.Editor
	rules [][]rule
}

// rewriteForMariaDB applies the rules, and returns sql itself if none changes anything.
func rewriteForMariaDB(sql []byte, mode lex.Mode) []byte {
	return applyRules(mariaDBRules[:], sql, mode)
}

func applyRules(rules [][]rule, sql []byte, mode lex.Mode) []byte {
	text := new(lex.Text)
	if text.Scan(sql, mode) != nil {
		return sql
	}
	r := rewriter{Text: text, edits: rewrite.New(text), rules: rules}
	for i := range r.edits.Unedited() {
		if kind := int(text.Kind(i)); kind < len(rules) {
			for _, apply := range rules[kind] {
				apply(r, i)
			}
		}
	}
	if prefix := hintedSettings(text); prefix != nil {
		return append(prefix, r.edits.SQL()...)
	}
	return r.edits.SQL()
}

// replace puts sql in place of the tokens from one index up to another.
func (r rewriter) replace(from, to int, sql string) {
	r.edits.Replace(lex.Span{From: from, To: to}, sql)
}

// rewritten returns some tokens with the rules applied, for use in a replacement.
func (r rewriter) rewritten(from, to int) string {
	return string(applyRules(r.rules, r.Append(nil, from, to), r.Mode))
}

// nextComma returns the first comma outside parentheses from token i on, or end if there is none before it.
func (r rewriter) nextComma(i, end int) int {
	if comma := r.Find(i, ","); comma >= 0 {
		return min(comma, end)
	}
	return end
}

var (
	// renamed has MariaDB's names for MySQL's variables.
	renamed = map[string]string{"transaction_isolation": "tx_isolation", "transaction_read_only": "tx_read_only"}
	// absent has the variables that Shoal uses and MariaDB lacks, with the values that match MariaDB's behavior.
	absent = map[string]string{
		"cte_max_recursion_depth":         "1000",
		"max_execution_time":              "0",
		"information_schema_stats_expiry": "0",
		"block_encryption_mode":           "'aes-128-ecb'",
	}
)

// variable splits a system variable into its name and the @@ and scope before that, in lower case.
func (r rewriter) variable(i int) (prefix, name string) {
	written := strings.ToLower(string(r.Raw(i)))
	start := max(strings.LastIndexByte(written, '.')+1, len("@@"))
	return written[:start], written[start:]
}

// renameVariable turns @@transaction_isolation into @@tx_isolation.
func renameVariable(r rewriter, i int) {
	if prefix, name := r.variable(i); renamed[name] != "" {
		r.replace(i, i+1, prefix+renamed[name])
	}
}

// renameQuotedVariable does the same for SET SESSION `transaction_isolation`.
func renameQuotedVariable(r rewriter, i int) {
	if r.Is(0, "SET") && r.Is(i-1, "SESSION") && renamed[r.Name(i)] != "" {
		r.replace(i, i+1, renamed[r.Name(i)])
	}
}

// replaceAbsentVariable reads a constant for a variable that MariaDB lacks, and sets a user variable instead of it.
func replaceAbsentVariable(r rewriter, i int) {
	_, name := r.variable(i)
	switch {
	case absent[name] == "":
	case r.Is(0, "SET") && r.Is(i+1, "="):
		r.replace(i, i+1, "@shoal_ignored")
	default:
		r.replace(i, i+1, absent[name])
	}
}

// replaceDefaultCollation sets a variable to MariaDB's default collation instead of MySQL's.
func replaceDefaultCollation(r rewriter, i int) {
	assigned := r.Is(0, "SET") && r.Kind(i-2) == lex.SystemVariable && r.Is(i-1, "=")
	if assigned && string(r.Raw(i)) == "'utf8mb4_0900_ai_ci'" {
		r.replace(i, i+1, "'utf8mb4_general_ci'")
	}
}

// nameDerivedColumns moves the column names of FROM (SELECT ...) d (a, b) to a common table expression.
func nameDerivedColumns(r rewriter, i int) {
	if !r.Is(i, "(", "SELECT") || !r.IsAny(i-1, "FROM", "JOIN", "STRAIGHT_JOIN") || r.Close(i) < 0 {
		return
	}
	queryEnd := r.Close(i) + 1
	alias := queryEnd
	if r.Is(alias, "AS") {
		alias++
	} else if r.Kind(alias) != lex.QuotedName { // a bare word may be a keyword, as in WHERE (a)
		return
	}
	if !r.IsName(alias) || !r.Is(alias+1, "(") || r.Close(alias+1) < 0 {
		return
	}
	end := r.Close(alias+1) + 1
	with := "WITH shoal_derived " + r.rewritten(alias+1, end) + " AS " + r.rewritten(i, queryEnd)
	r.replace(i, end, "("+with+" SELECT * FROM shoal_derived) "+string(r.Raw(alias)))
}

// mergeLockClauses turns FOR SHARE and FOR UPDATE OF into one clause, which locks all tables in the strongest mode.
func mergeLockClauses(r rewriter, i int) {
	if !r.Is(i, "FOR", "SHARE") && !r.Is(i, "FOR", "UPDATE", "OF") {
		return
	}
	clause, end := "LOCK IN SHARE MODE", i
	for r.Is(end, "FOR", "SHARE") || r.Is(end, "FOR", "UPDATE") {
		if r.Is(end+1, "UPDATE") {
			clause = "FOR UPDATE"
		}
		end += 2
		for r.IsAny(end, "OF", ",", ".") && r.IsName(end+1) {
			end += 2
		}
	}
	r.replace(i, end, clause)
}

// dropAnyValue turns ANY_VALUE(a) into (a).
func dropAnyValue(r rewriter, i int) {
	if r.Is(i, "ANY_VALUE", "(") && !r.Is(i-1, ".") {
		r.edits.Delete(lex.At(i))
	}
}

// dropYearCast turns CAST(2001 AS YEAR) into (2001).
func dropYearCast(r rewriter, i int) {
	if !r.Is(i, "CAST", "(") || r.Kind(i+2) != lex.Integer || !r.Is(i+3, "AS", "YEAR", ")") {
		return
	}
	if year := string(r.Raw(i + 2)); len(year) == len("2000") || year == "0" {
		r.replace(i, i+6, "("+year+")")
	}
}

// keepEpochLock makes RELEASE_ALL_LOCKS() take Shoal's own named lock again, and leave it out of the count.
func keepEpochLock(r rewriter, i int) {
	if r.Is(i, "RELEASE_ALL_LOCKS", "(", ")") {
		r.replace(i, i+3, "(RELEASE_ALL_LOCKS() - IFNULL(GET_LOCK("+epochLock+", 0), 0))")
	}
}

// infixRegexpLike turns REGEXP_LIKE(a, b) into a REGEXP b. A call with a third argument has no such form.
func infixRegexpLike(r rewriter, i int) {
	if !r.Is(i, "REGEXP_LIKE", "(") {
		return
	}
	end := r.Close(i + 1)
	comma := r.nextComma(i+2, end)
	if comma < end && r.nextComma(comma+1, end) == end {
		r.replace(i, end+1, "(("+r.rewritten(i+2, comma)+") REGEXP ("+r.rewritten(comma+1, end)+"))")
	}
}

// uniteRows turns (VALUES ROW(1), ROW(2)) into a UNION ALL with the same column names.
func uniteRows(r rewriter, i int) {
	if !r.Is(i, "VALUES", "ROW", "(") || !r.Is(i-1, "(") {
		return
	}
	var selects []string
	end := i // the VALUES or the comma before each row
	for (end == i || r.Is(end, ",")) && r.Is(end+1, "ROW", "(") && r.Close(end+2) > 0 {
		closing := r.Close(end + 2)
		var values []string
		for from := end + 3; from < closing; {
			to := r.nextComma(from, closing)
			values = append(values, r.rewritten(from, to)+" column_"+strconv.Itoa(len(values)))
			from = to + 1
		}
		selects = append(selects, "SELECT "+strings.Join(values, ", "))
		end = closing + 1
	}
	if selects != nil {
		r.replace(i, end, strings.Join(selects, " UNION ALL "))
	}
}

var (
	settingHint = regexp.MustCompile(`(?i)\bSET_VAR\s*\(\s*(\w+)\s*=\s*([\w.]+|'[^'\\]*')\s*\)`)
	// hintable are the variables of both servers that can change an answer.
	hintable = []string{
		"auto_increment_increment", "auto_increment_offset", "div_precision_increment", "foreign_key_checks",
		"group_concat_max_len", "sql_auto_is_null", "sql_mode", "sql_safe_updates", "sql_select_limit",
		"time_zone", "timestamp", "unique_checks",
	}
)

// hintedSettings returns the SET STATEMENT prefix that does what the statement's SET_VAR hints do, or nil.
func hintedSettings(t *lex.Text) []byte {
	if t.Hint == nil || !t.IsAny(0, "SELECT", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE") {
		return nil
	}
	var names, assignments []string
	for _, hint := range settingHint.FindAllSubmatch(t.Hint, -1) {
		name := strings.ToLower(string(hint[1]))
		// Of two hints for one variable, the first counts.
		if slices.Contains(hintable, name) && !slices.Contains(names, name) {
			names = append(names, name)
			assignments = append(assignments, name+"="+string(hint[2]))
		}
	}
	if names == nil {
		return nil
	}
	return []byte("SET STATEMENT " + strings.Join(assignments, ", ") + " FOR ")
}
