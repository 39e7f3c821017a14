package dialect

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// rewriteForMariaDB changes the spellings that MariaDB would reject or ignore. It returns sql itself if there are none.
func rewriteForMariaDB(sql []byte, mode lex.Mode) []byte {
	var text lex.Text
	if text.Scan(sql, mode) != nil {
		return sql
	}
	out, copied := hintedSettings(&text), 0
	for i := 0; i < len(text.Tokens); i++ {
		if spelling, tokens := rewriteAt(&text, i); tokens > 0 {
			out = append(append(out, sql[copied:text.Tokens[i].Start]...), spelling...)
			i += tokens - 1
			copied = int(text.Tokens[i].End)
		}
	}
	if out == nil {
		return sql
	}
	return append(out, sql[copied:]...)
}

// rewriteAt returns what takes the place of some tokens from i on, and their number.
func rewriteAt(t *lex.Text, i int) (spelling string, tokens int) {
	switch kind := t.Kind(i); {
	case kind == lex.SystemVariable:
		return rewriteVariable(t, i)
	case kind == lex.String && string(t.Raw(i)) == "'utf8mb4_0900_ai_ci'" && t.Is(i-1, "=") &&
		t.Kind(i-2) == lex.SystemVariable && t.Is(0, "SET"):
		return "'utf8mb4_general_ci'", 1
	case t.Is(i, "(", "SELECT") && t.IsAny(i-1, "FROM", "JOIN", "STRAIGHT_JOIN"):
		return rewriteDerived(t, i)
	case kind == lex.QuotedName && t.Is(0, "SET") && t.Is(i-1, "SESSION") && renamed[t.Name(i)] != "":
		return renamed[t.Name(i)], 1
	case kind != lex.Word:
	case t.Is(i, "FOR", "SHARE") || t.Is(i, "FOR", "UPDATE", "OF"):
		return rewriteLocks(t, i)
	case t.Is(i, "ANY_VALUE", "(") && !t.Is(i-1, "."):
		return "", 1
	case t.Is(i, "CAST", "(") && t.Kind(i+2) == lex.Integer &&
		(len(t.Raw(i+2)) == len("2000") || string(t.Raw(i+2)) == "0") && t.Is(i+3, "AS", "YEAR", ")"):
		return "(" + string(t.Raw(i+2)) + ")", 6
	case t.Is(i, "RELEASE_ALL_LOCKS", "(", ")"):
		return "(RELEASE_ALL_LOCKS() - IFNULL(GET_LOCK(" + epochLock + ", 0), 0))", 3
	case t.Is(i, "REGEXP_LIKE", "("):
		comma, end := t.Find(i+2, ","), t.Close(i+1)
		if comma > 0 && comma < end && !within(t.Find(comma+1, ","), end) {
			return "((" + part(t, i+2, comma) + ") REGEXP (" + part(t, comma+1, end) + "))", end + 1 - i
		}
	case t.Is(i, "VALUES", "ROW", "(") && t.Is(i-1, "("):
		return rewriteRows(t, i)
	}
	return "", 0
}

func within(i, end int) bool { return i >= 0 && i < end }

func part(t *lex.Text, from, to int) string {
	return string(rewriteForMariaDB(t.Append(nil, from, to), t.Mode))
}

var (
	renamed = map[string]string{"transaction_isolation": "tx_isolation", "transaction_read_only": "tx_read_only"}
	// absent has the variables that Shoal reads or sets and MariaDB lacks, with the values that it acts as if they had.
	absent = map[string]string{
		"cte_max_recursion_depth": "1000", "max_execution_time": "0", "information_schema_stats_expiry": "0",
		"block_encryption_mode": "'aes-128-ecb'",
	}
)

func rewriteVariable(t *lex.Text, i int) (string, int) {
	written := strings.ToLower(string(t.Raw(i)))
	switch name := written[max(strings.LastIndexByte(written, '.'), 1)+1:]; {
	case renamed[name] != "":
		return strings.TrimSuffix(written, name) + renamed[name], 1
	case absent[name] == "":
		return "", 0
	case t.Is(0, "SET") && t.Is(i+1, "="):
		return "@shoal_ignored", 1
	default:
		return absent[name], 1
	}
}

// rewriteLocks makes one clause of several, which locks all tables as the strongest does.
func rewriteLocks(t *lex.Text, i int) (string, int) {
	clause, end := "LOCK IN SHARE MODE", i
	for t.Is(end, "FOR", "SHARE") || t.Is(end, "FOR", "UPDATE") {
		if t.Is(end+1, "UPDATE") {
			clause = "FOR UPDATE"
		}
		for end += 2; t.IsAny(end, "OF", ",", ".") && t.IsName(end+1); {
			end += 2
		}
	}
	return clause, end - i
}

// rewriteDerived moves the names of a derived table's columns to a common table expression.
func rewriteDerived(t *lex.Text, i int) (string, int) {
	query := t.Close(i)
	alias := query + 1
	if t.Is(alias, "AS") {
		alias++
	}
	if query < 0 || !t.IsName(alias) || !t.Is(alias+1, "(") || t.Close(alias+1) < 0 ||
		t.Kind(alias) != lex.QuotedName && alias == query+1 {
		return "", 0
	}
	end := t.Close(alias+1) + 1
	return "(WITH shoal_derived " + part(t, alias+1, end) + " AS " + part(t, i, query+1) +
		" SELECT * FROM shoal_derived) " + string(t.Raw(alias)), end - i
}

// rewriteRows turns a table of rows into a union.
func rewriteRows(t *lex.Text, i int) (string, int) {
	var selects []string
	end := i
	for ; t.Is(end+1, "ROW", "(") && t.Close(end+2) > 0 && (end == i || t.Is(end, ",")); end = t.Close(end+2) + 1 {
		var values []string
		for from, last := end+3, t.Close(end+2); from < last; {
			to := t.Find(from, ",")
			if !within(to, last) {
				to = last
			}
			values, from = append(values, part(t, from, to)+" column_"+strconv.Itoa(len(values))), to+1
		}
		selects = append(selects, "SELECT "+strings.Join(values, ", "))
	}
	return strings.Join(selects, " UNION ALL "), end - i
}

var (
	settingHint = regexp.MustCompile(`(?i)\bSET_VAR\s*\(\s*(\w+)\s*=\s*([\w.]+|'[^'\\]*')\s*\)`)
	// hintable are the variables of both servers that can change an answer.
	hintable = []string{
		"auto_increment_increment", "auto_increment_offset", "div_precision_increment", "foreign_key_checks",
		"group_concat_max_len",
		"sql_auto_is_null", "sql_mode", "sql_safe_updates", "sql_select_limit", "time_zone", "timestamp",
		"unique_checks",
	}
)

// hintedSettings returns the prefix that does what the statement's SET_VAR hints do, or nil.
func hintedSettings(t *lex.Text) []byte {
	if t.Hint == nil || !t.IsAny(0, "SELECT", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE") {
		return nil
	}
	var names, assignments []string
	for _, hint := range settingHint.FindAllSubmatch(t.Hint, -1) {
		// Of two hints for one variable, the first counts.
		if name := strings.ToLower(string(hint[1])); slices.Contains(hintable, name) && !slices.Contains(names, name) {
			names, assignments = append(names, name), append(assignments, name+"="+string(hint[2]))
		}
	}
	if names == nil {
		return nil
	}
	return []byte("SET STATEMENT " + strings.Join(assignments, ", ") + " FOR ")
}
