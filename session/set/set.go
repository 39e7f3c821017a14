// Package set runs SET, for user variables, system variables and the characteristics of transactions.
//
// As in MySQL, all values are computed before any is assigned, and one failure leaves every variable as it was.
package set

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/query"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Setter is safe for concurrent use.
type Setter struct{ Query *query.Runner }

// statement is one SET, with the values computed so far.
type statement struct {
	*Setter
	c    *stmt.Context
	text *lex.Text

	// read has the values that read tables, by their first tokens, once they have been computed.
	read map[int]types.Value
	user map[string]types.Value
	// system holds the assignments for the validator to try, and named the variables that they change.
	system, named []string
	// next holds the assignments that are for the next transaction only.
	next   []string
	own    []ownAssignment
	global []globalAssignment
	// scope is the latest keyword such as GLOBAL, which also applies to the later assignments without one.
	scope string
}

// Set answers SET.
func (s *Setter) Set(c *stmt.Context) error {
	st := &statement{Setter: s, c: c, text: c.Text, user: map[string]types.Value{}}
	if err := st.parse(); err != nil {
		return err
	}
	if err := st.assign(); err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

func (s *statement) parse() error {
	text, end := s.text, len(s.text.Tokens)
	switch {
	case text.IsAny(1, "SESSION", "LOCAL") && text.Is(2, "TRANSACTION"):
		s.system = []string{string(text.Append(nil, 1, end))}
		return nil
	case text.IsAny(1, "GLOBAL", "PERSIST") && text.Is(2, "TRANSACTION"):
		return s.addGlobalCharacteristics()
	case text.Is(1, "TRANSACTION"):
		s.next = []string{"SESSION " + string(text.Append(nil, 1, end))}
		return nil
	}
	for _, assignment := range s.assignments() {
		if err := s.add(assignment.From, assignment.To); err != nil {
			return err
		}
	}
	return nil
}

func (s *statement) assignments() (spans []lex.Span) {
	for from, to, end := 1, 0, len(s.text.Tokens); to < end; from = to + 1 {
		to = s.text.Find(from, ",")
		if to < 0 {
			to = end
		}
		spans = append(spans, lex.Span{From: from, To: to})
	}
	return spans
}

func (s *statement) assign() (err error) {
	c := s.c
	var changed *vars.Settings
	if len(s.system) > 0 {
		changed, err = c.TrySettings(s.system, s.named)
	}
	if err == nil && slices.Contains(s.named, "sql_log_bin") {
		changed, err = withLogSwitch(c, changed)
	}
	if err == nil && changed != nil {
		err = c.CheckLogged(changed.Relay)
	}
	if err == nil && len(s.next) > 0 {
		err = setNextTransaction(c, s.next)
	}
	if err == nil && len(s.global) > 0 {
		err = assignGlobals(c, s.global)
	}
	if err == nil {
		err = assignOwn(c, s.own)
	}
	if err != nil {
		return err
	}
	if changed != nil {
		if txn.OptionsOf(changed.Relay) != txn.OptionsOf(c.Settings.Relay) {
			c.Txn.Next = nil
		}
		c.SetSessionSettings(changed)
	}
	for name, value := range s.user {
		c.Vars.SetUser(name, value)
	}
	return nil
}

var otherSetStatements = []string{"TRANSACTION", "PASSWORD", "ROLE", "DEFAULT", "RESOURCE"}

// add reads the assignment in the tokens from up to but excluding to.
func (s *statement) add(from, to int) error {
	text := s.text
	if text.IsAny(from, "NAMES", "CHARSET") || text.IsAny(from, "CHARACTER", "CHAR") && text.Is(from+1, "SET") {
		if slices.ContainsFunc(text.Tokens[from:to], func(t lex.Token) bool { return t.Kind == lex.Symbol }) {
			return text.SyntaxError(from + 1)
		}
		s.system = append(s.system, string(text.Append(nil, from, to)))
		s.named = append(s.named, "character_set_client")
		return nil
	}
	target, scope := from, ""
	if text.Is(from, "LOCAL") || text.IsAny(from, vars.Scopes...) {
		scope, _ = vars.SplitScope(text.Name(from) + ".")
		s.scope = scope
		target++
	}
	name := strings.ToLower(text.Name(target))
	if text.IsName(target) && text.Is(target+1, ".") && text.IsName(target+2) {
		name, target = name+"."+strings.ToLower(text.Name(target+2)), target+2
	}
	value := lex.Span{From: target + 2, To: to}
	switch {
	case text.IsAny(target, otherSetStatements...):
		return s.c.Refuse(stmt.UpperWords(text, target+1))
	case !text.IsAny(target+1, "=", ":="):
		return text.SyntaxError(target + 1)
	case text.IsName(target):
		return s.addSystem(s.scope, name, value)
	case scope == "" && text.Kind(target) == lex.SystemVariable:
		scope, name := vars.SplitScope(text.Name(target))
		if scope == "" && isCharacteristic(name) {
			scope = nextTransaction
		}
		return s.addSystem(scope, name, value)
	case scope != "" || text.Kind(target) != lex.UserVariable:
		return text.SyntaxError(target)
	}
	return s.addUser(text.Name(target), value)
}

func (s *statement) addUser(name string, value lex.Span) (err error) {
	const illegalUserVariable, maxNameLength = 3061, 64
	if name == "" || utf8.RuneCountInString(name) > maxNameLength {
		message := "User variable name '" + name + "' is illegal"
		return &sqlerr.Error{Code: illegalUserVariable, State: "42000", Message: message}
	}
	s.user[strings.ToLower(name)], err = s.evaluate(value)
	return err
}

// evaluate computes all values that may read tables at once, when it meets the first. MySQL gives them one snapshot.
func (s *statement) evaluate(value lex.Span) (types.Value, error) {
	if s.read == nil && s.mayReadTables(value) {
		values := []lex.Span{value}
		for _, later := range s.assignments() {
			later.From = min(s.c.Input().FindClause(later.From, "=", ":=")+1, later.To)
			if later.From > value.To && s.mayReadTables(later) {
				values = append(values, later)
			}
		}
		row, err := s.Query.EvaluateTogether(s.c, values)
		if err != nil {
			return types.Value{}, err
		}
		s.read = map[int]types.Value{}
		for i, span := range values {
			s.read[span.From] = row[i]
		}
	}
	if known, ok := s.read[value.From]; ok {
		return known, nil
	}
	return s.Query.Evaluate(s.c, value.From, value.To)
}

func (s *statement) mayReadTables(value lex.Span) bool {
	for i := value.From; i < value.To; i++ {
		if s.text.IsAny(i, "SELECT", "TABLE") || s.c.Programs != nil && s.text.Is(i, "(") {
			return true
		}
	}
	return false
}
