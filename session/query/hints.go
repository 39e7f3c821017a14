package query

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

var settingHintPattern = regexp.MustCompile(`(?i)\bSET_VAR\s*\(\s*(\w+)\s*=\s*([\w.]+|'[^'\\]*'|"[^"\\]*")\s*\)`)

// settingHint is one SET_VAR hint. The name is in lower case, and the value is SQL.
type settingHint struct{ name, value string }

func settingHints(text *lex.Text) (hints []settingHint) {
	for i := 1; text.Hint != nil && i < len(text.Tokens); i++ {
		gap := bytes.TrimSpace(text.SQL[text.Tokens[i-1].End:text.Tokens[i].Start])
		if text.Is(i-1, "SELECT") && bytes.HasPrefix(gap, []byte("/*+")) {
			comment, _, _ := bytes.Cut(gap, []byte("*/"))
			for _, match := range settingHintPattern.FindAllSubmatch(comment, -1) {
				hints = append(hints, settingHint{strings.ToLower(string(match[1])), string(match[2])})
			}
		}
	}
	return hints
}

// parsingModes change how a statement is read, which is over before its hints take effect.
const parsingModes = functions.ANSIQuotes | functions.NoBackslashEscapes | functions.PipesAsConcat |
	functions.HighNotPrecedence

// badSettings are the errors of an unknown variable and of a value that one cannot take.
var badSettings = []uint16{
	mysql.ER_UNKNOWN_SYSTEM_VARIABLE, mysql.ER_WRONG_VALUE_FOR_VAR, mysql.ER_WRONG_TYPE_FOR_VAR,
	mysql.ER_UNKNOWN_TIME_ZONE, mysql.ER_PARSE_ERROR,
}

// withHints returns the context with the settings of the statement's hints. As in MySQL, the first hint for a variable
// counts, and a value that the variable cannot take is only a warning.
func withHints(c *stmt.Context, p *planner.Plan, hints []settingHint) (*stmt.Context, error) {
	// MySQL checks the statement under the session's own settings.
	_, notices, err := planner.DescribeWithNotices(c, p.Traits)
	if err != nil {
		return nil, err
	}
	trial := c.Copy()
	trial.Diagnostics = new(vars.Diagnostics) // its complaints about the values would repeat the notices
	seen := []string{"max_execution_time"}    // the time limit is in force already
	for _, hint := range hints {
		if slices.Contains(seen, hint.name) || isNotHintable(hint.name, notices) {
			continue
		}
		seen = append(seen, hint.name)
		settings, err := trial.TrySettings([]string{"SESSION " + hint.name + " = " + hint.value}, []string{hint.name})
		if err == nil {
			trial.Settings = settings
		} else if !slices.Contains(badSettings, sqlerr.From(err).Code) {
			return nil, err
		}
	}
	if (c.Settings.Functions.Mode^trial.Settings.Functions.Mode)&parsingModes != 0 {
		return nil, sqlerr.Unsupported("a SET_VAR hint that changes how sql_mode reads the statement")
	}
	return c.WithSettings(trial.Settings), nil
}

func isNotHintable(name string, notices []sqlerr.Warning) bool {
	const notHintable = 3637
	return slices.ContainsFunc(notices, func(w sqlerr.Warning) bool {
		return w.Code == notHintable && strings.Contains(w.Message, "'"+name+"'")
	})
}
