package session

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

var settingHint = regexp.MustCompile(`(?i)\bSET_VAR\s*\(\s*(\w+)\s*=\s*([\w.]+|'[^'\\]*'|"[^"\\]*")\s*\)`)

// settingHints returns the name and value of each SET_VAR hint.
func settingHints(text *lex.Text) (hints [][][]byte) {
	for i := 1; text.Hint != nil && i < len(text.Tokens); i++ {
		gap := bytes.TrimSpace(text.SQL[text.Tokens[i-1].End:text.Tokens[i].Start])
		if text.Is(i-1, "SELECT") && bytes.HasPrefix(gap, []byte("/*+")) {
			comment, _, _ := bytes.Cut(gap, []byte("*/"))
			for _, match := range settingHint.FindAllSubmatch(comment, -1) {
				hints = append(hints, match[1:])
			}
		}
	}
	return hints
}

// parsingModes change how a statement is read, which is over before its hints take effect.
const parsingModes = functions.ANSIQuotes | functions.NoBackslashEscapes | functions.PipesAsConcat |
	functions.HighNotPrecedence

// withHintedSettings calls run under the settings of the statement's SET_VAR hints, with a plan that
// is made for them.
func (s *Session) withHintedSettings(ctx context.Context, p *plan, text *lex.Text, run func(*plan) error) error {
	hints := settingHints(text)
	if len(hints) == 0 {
		return run(p)
	}
	// MySQL checks the statement under the session's own settings.
	if _, err := s.describe(ctx, text, p.traits); err != nil {
		return err
	}
	notices, err := s.notices(ctx)
	if err != nil {
		return err
	}
	own := s.state
	defer func() { s.state = own }()
	if err := s.applyHints(ctx, hints, notices); err != nil {
		return err
	} else if (own.functions.Mode^s.state.functions.Mode)&parsingModes != 0 {
		return sqlerr.Unsupported("a SET_VAR hint that changes how sql_mode reads the statement")
	}
	s.conns.Use(s.state.relay)
	p, err = s.planFor(ctx, text)
	if err != nil {
		return err
	}
	return run(p)
}

// applyHints sets each variable that a hint may set, the first time that it is named. A value that it
// cannot take is only a warning.
func (s *Session) applyHints(ctx context.Context, hints [][][]byte, notices []sqlerr.Warning) error {
	const notHintable = 3637
	d := &s.diagnostics // whose complaints about the values would repeat the notices
	defer func(list []sqlerr.Warning, counts conditionCounts) { d.list, d.counts = list, counts }(d.list, d.counts)
	seen := []string{"max_execution_time"} // the time limit is read with the statement
	for _, hint := range hints {
		name := strings.ToLower(string(hint[0]))
		if slices.Contains(seen, name) || slices.ContainsFunc(notices, func(w sqlerr.Warning) bool {
			return w.Code == notHintable && strings.Contains(w.Message, "'"+name+"'")
		}) {
			continue
		}
		seen = append(seen, name)
		hinted, err := s.trySystemVariables(ctx, &assignments{
			system: []string{"SESSION " + name + " = " + string(hint[1])}, named: []string{name},
		})
		if refusal, ok := errors.AsType[*sqlerr.Error](err); ok && slices.Contains(badSettings, refusal.Code) {
			continue
		} else if err != nil {
			return err
		}
		s.state = hinted
	}
	return nil
}

// badSettings are the errors of an unknown variable and of a value that one cannot take.
var badSettings = []uint16{
	mysql.ER_UNKNOWN_SYSTEM_VARIABLE, mysql.ER_WRONG_VALUE_FOR_VAR, mysql.ER_WRONG_TYPE_FOR_VAR,
	mysql.ER_UNKNOWN_TIME_ZONE, mysql.ER_PARSE_ERROR,
}
