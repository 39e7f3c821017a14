package syntax

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// A node starts its triggers and events by itself. One that Shoal must run is therefore stored with a guard around its
// body, which is a condition that never holds. The node still checks the definition, keeps it with its table, and
// schedules it. A guarded event sleeps under a random tag, by which a proxy sees in the process list that it is due.
//
// The guard is part of the stored format.
const (
	triggerGuard = "BEGIN IF 'Shoal runs this' IS NULL THEN "
	eventGuard   = "BEGIN " + eventSignal + "; IF 'Shoal runs this' IS NULL THEN "
	eventSignal  = "DO SLEEP(5), 'Shoal event %s'"
	guardEnd     = "; END IF; END"
	tagLength    = 16
)

// anyTag matches a tag in LIKE.
var anyTag = strings.Repeat("_", tagLength)

var (
	guardPattern = `(?:` + regexp.QuoteMeta(triggerGuard) + `|` + fmt.Sprintf(regexp.QuoteMeta(eventGuard), `(\w+)`) +
		`)(.*)` + guardEnd + `$`
	guardedBody = regexp.MustCompile(`(?s)^` + guardPattern)
	guardedText = regexp.MustCompile(`(?s)(^|\b(?:ROW|DO)\s+)` + guardPattern)
)

// WithGuard returns the statement that defines a trigger or an event, with a guard around its body.
func (in Input) WithGuard() []byte {
	if plain, err := in.Rescan(string(in.WithoutGuard())); err == nil {
		in = plain
	}
	body, guard := in.ProgramBody(), triggerGuard
	if body < 0 || body >= len(in.Tokens) {
		return in.SQL
	}
	if in.Is(body-1, "DO") {
		guard = fmt.Sprintf(eventGuard, rand.Text()[:tagLength])
	}
	edits, last := rewrite.New(in.Text), len(in.Tokens)-1
	if body == last {
		edits.Replace(lex.At(body), guard+string(in.Raw(body))+guardEnd)
	} else {
		edits.Replace(lex.At(body), guard+string(in.Raw(body)))
		edits.Replace(lex.At(last), string(in.Raw(last))+guardEnd)
	}
	return edits.SQL()
}

// WithoutGuard returns a statement that a node has printed as its author wrote it.
func (in Input) WithoutGuard() []byte {
	body := in.ProgramBody()
	if body < 0 || body >= len(in.Tokens) {
		return in.SQL
	}
	start := in.Tokens[body].Start
	return append(in.SQL[:start:start], guardedBody.ReplaceAll(in.SQL[start:], []byte("$2"))...)
}

// ShownWithoutGuard is like [Input.WithoutGuard] for a statement or a body whose quoting is not known.
func ShownWithoutGuard(text []byte) []byte { return guardedText.ReplaceAll(text, []byte("${1}${3}")) }

// EventSignal returns the statement that a guarded event shows in the process list, or "" if it has no guard.
func (in Input) EventSignal() string {
	if body := in.ProgramBody(); body >= 0 && body < len(in.Tokens) {
		if parts := guardedBody.FindSubmatch(in.SQL[in.Tokens[body].Start:]); parts != nil && parts[1] != nil {
			return fmt.Sprintf(eventSignal, parts[1])
		}
	}
	return ""
}

// IsEventSignalSQL returns the condition that a column has the result of [Input.EventSignal].
func IsEventSignalSQL(column string) string { return like(column, fmt.Sprintf(eventSignal, anyTag)) }

// IsGuardedSQL returns the condition that a column of information_schema has a guarded body.
func IsGuardedSQL(column string) string {
	return "(" + like(column, triggerGuard+"%"+guardEnd) + " OR " +
		like(column, fmt.Sprintf(eventGuard, anyTag)+"%"+guardEnd) + ")"
}

// BodyWithoutGuardSQL returns the expression that reads such a column as its author wrote it.
func BodyWithoutGuardSQL(column string) string {
	sql := "CASE"
	for _, guard := range []string{triggerGuard, fmt.Sprintf(eventGuard, anyTag)} {
		sql += fmt.Sprintf(" WHEN %s THEN SUBSTRING(%s, %d, CHAR_LENGTH(%[2]s) - %[4]d)",
			like(column, guard+"%"+guardEnd), column, len(guard)+1, len(guard)+len(guardEnd))
	}
	return sql + " ELSE " + column + " END"
}

func like(column, pattern string) string {
	return "CAST(" + column + " AS BINARY) LIKE '" + strings.ReplaceAll(pattern, "'", "''") + "'"
}
