package session

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
)

// answerSettings are the variables that a SET_VAR hint can set and that change a statement's answer.
var answerSettings = []string{
	"cte_max_recursion_depth", "div_precision_increment", "group_concat_max_len", "sql_mode", "sql_select_limit",
	"time_zone", "timestamp",
}

var settingHint = regexp.MustCompile(`(?i)\bSET_VAR\s*\(\s*(\w+)\s*=\s*([\w.]+|'[^'\\]*'|"[^"\\]*")\s*\)`)

// withHintedSettings calls run under the settings of the statement's SET_VAR hints, with a plan that
// is made for them.
func (s *Session) withHintedSettings(ctx context.Context, p *plan, text *lex.Text, run func(*plan) error) error {
	var list assignments
	for _, match := range settingHint.FindAllSubmatch(text.Hint, -1) {
		if name := strings.ToLower(string(match[1])); slices.Contains(answerSettings, name) && !slices.Contains(list.named, name) {
			list.system, list.named = append(list.system, "SESSION "+name+" = "+string(match[2])), append(list.named, name)
		}
	}
	if len(list.named) == 0 {
		return run(p)
	}
	hinted, err := s.trySystemVariables(ctx, &list)
	if err != nil {
		return err
	}
	defer func(own state) { s.state = own }(s.state)
	s.state = hinted
	s.conns.Use(s.state.relay)
	if p, err = s.planFor(ctx, text); err != nil {
		return err
	}
	return run(p)
}
