package session

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

// assignments is a SET statement with its values computed. As in MySQL, all are computed before any
// is assigned, and one failure leaves every variable as it was.
type assignments struct {
	user map[string]types.Value
	// system holds the assignments for the home node to try.
	system []string
	// named lists the system variables that they change, besides followedVariables.
	named []string
}

func (s *Session) set(ctx context.Context, text *lex.Text, out *wire.Client) error {
	list := assignments{user: map[string]types.Value{}}
	if (text.Is(1, "SESSION") || text.Is(1, "LOCAL")) && text.Is(2, "TRANSACTION") {
		list.system = []string{string(text.Append(nil, 1, len(text.Tokens)))}
		list.named = []string{"transaction_isolation", "transaction_read_only"}
	} else {
		for from, to := 1, 0; to < len(text.Tokens); from = to + 1 {
			if to = text.Find(from, ","); to < 0 {
				to = len(text.Tokens)
			}
			if err := s.addAssignment(ctx, &list, text, from, to); err != nil {
				return err
			}
		}
	}
	if len(list.system) > 0 {
		changed, err := s.trySystemVariables(ctx, &list)
		if err != nil {
			return err
		}
		s.state = changed
	}
	for name, value := range list.user {
		s.SetUserVariable(name, value)
	}
	return s.replyOK(out, wire.OK{})
}

var otherSetStatements = []string{"TRANSACTION", "PASSWORD", "ROLE", "DEFAULT", "RESOURCE"}

// addAssignment reads the assignment in the tokens from up to but excluding to.
func (s *Session) addAssignment(ctx context.Context, list *assignments, text *lex.Text, from, to int) error {
	if text.Is(from, "NAMES") || text.Is(from, "CHARSET") || text.Is(from, "CHARACTER", "SET") || text.Is(from, "CHAR", "SET") {
		if slices.ContainsFunc(text.Tokens[from:to], func(t lex.Token) bool { return t.Kind == lex.Symbol }) {
			return text.SyntaxError(from + 1)
		}
		list.system = append(list.system, string(text.Append(nil, from, to)))
		return nil
	}
	target, scope := from, ""
	if text.Is(from, "LOCAL") || isAnyOf(text, from, scopes) {
		scope, _ = splitScope(text.Name(from) + ".")
		target++
	}
	value := target + 2
	switch {
	case isAnyOf(text, target, otherSetStatements):
		return s.refuse(ctx, text, upperWords(text, target+1))
	case !text.Is(target+1, "=") && !text.Is(target+1, ":="):
		return text.SyntaxError(target + 1)
	case text.IsName(target):
		return s.addSystemAssignment(ctx, list, scope, strings.ToLower(text.Name(target)), text, value, to)
	case scope == "" && text.Kind(target) == lex.SystemVariable:
		scope, name := splitScope(text.Name(target))
		if scope == "" && (name == "transaction_isolation" || name == "transaction_read_only") {
			return sqlerr.Unsupported("SET TRANSACTION") // this spelling is for the next transaction only
		}
		return s.addSystemAssignment(ctx, list, scope, name, text, value, to)
	case scope != "" || text.Kind(target) != lex.UserVariable:
		return text.SyntaxError(target)
	}
	const illegalUserVariable, maxNameLength = 3061, 64
	name := text.Name(target)
	if name == "" || utf8.RuneCountInString(name) > maxNameLength {
		return &sqlerr.Error{Code: illegalUserVariable, State: "42000", Message: "User variable name '" + name + "' is illegal"}
	}
	computed, err := s.evaluateTokens(ctx, text, value, to)
	list.user[strings.ToLower(name)] = computed
	return err
}

// connectionBound are variables that last for one statement or belong to one server's connection, so
// that they cannot be carried from connection to connection.
var connectionBound = []string{
	"gtid_next", "identity", "immediate_server_version", "insert_id", "last_insert_id",
	"original_commit_timestamp", "original_server_version", "pseudo_replica_mode", "pseudo_slave_mode",
	"pseudo_thread_id", "rand_seed1", "rand_seed2", "require_row_format", "resultset_metadata",
	"show_create_table_skip_secondary_engine", "transaction_allow_batching", "use_secondary_engine",
}

// storedAs names the variable that holds all of another's effect.
var storedAs = map[string]string{
	"character_set_connection": "collation_connection",
	"character_set_database":   "collation_database",
	"character_set_server":     "collation_server",
}

func (s *Session) addSystemAssignment(ctx context.Context, list *assignments, scope, name string, text *lex.Text, from, to int) error {
	switch {
	case scope != "" && scope != "session":
		return s.refuse(ctx, text, "SET "+strings.ToUpper(scope))
	case strings.HasPrefix(name, "shoal_") || slices.Contains(connectionBound, name):
		return s.refuse(ctx, text, "SET "+name)
	}
	// The node can read a lone token that is not the client's own, and a word such as ON is no expression.
	value := text.Raw(from)
	if _, own, _ := s.clientValueAt(text, from); to != from+1 || own > 0 || text.Kind(from) == lex.Symbol {
		computed, err := s.evaluateTokens(ctx, text, from, to)
		if err != nil {
			return err
		}
		value = computed.AppendSQL(nil)
	}
	list.system = append(list.system, "SESSION "+lex.QuoteName(name)+" = "+string(value))
	list.named = append(list.named, cmp.Or(storedAs[name], name))
	return nil
}

// trySystemVariables has the home node check the assignments, and reads back what they came to. The
// node's connection is reset before anyone uses it again.
func (s *Session) trySystemVariables(ctx context.Context, list *assignments) (state, error) {
	s.conns.Use(s.state.relay)
	if _, err := s.conns.Fetch(ctx, schema.Home, "SET "+strings.Join(list.system, ", ")); err != nil {
		return state{}, err
	}
	values, err := readVariables(ctx, s.conns, slices.Concat(followedVariables, list.named))
	if err != nil {
		return state{}, err
	}
	switch {
	case values["autocommit"].text == "0":
		return state{}, sqlerr.Unsupported("autocommit = 0")
	case values["sql_auto_is_null"].text == "1":
		return state{}, sqlerr.Unsupported("sql_auto_is_null = 1")
	}
	delete(values, "autocommit")
	if clock, ok := values["timestamp"]; ok {
		// Any spelling of zero lets the clock run again, which shows only in a second reading.
		later, err := readVariables(ctx, s.conns, []string{"timestamp"})
		if err != nil {
			return state{}, err
		}
		if later["timestamp"] != clock {
			values["timestamp"] = variable{}
		}
	}
	return s.state.with(values)
}

// evaluateTokens computes the expression in the tokens from up to but excluding to.
func (s *Session) evaluateTokens(ctx context.Context, text *lex.Text, from, to int) (types.Value, error) {
	if from >= to || text.Is(from, "SELECT") {
		return types.Value{}, text.SyntaxError(from)
	}
	// What clients and dump files mostly assign needs no plan.
	if value, tokens, err := s.clientValueAt(text, from); err == nil && tokens == to-from {
		return value, nil
	}
	if to == from+1 && text.Kind(from).IsLiteral() {
		return text.Value(from, s.state.charsets)
	}
	for i := from; i < to; i++ {
		if text.Is(i, ")") {
			return types.Value{}, text.SyntaxError(i)
		} else if text.Is(i, "(") {
			if i = text.Close(i); i < 0 {
				return types.Value{}, text.SyntaxError(to)
			}
		}
	}
	s.conns.Use(s.state.relay)
	row, err := s.evaluate(ctx, append(text.Append([]byte("SELECT ("), from, to), ") LIMIT 1"...))
	if err != nil {
		return types.Value{}, err
	}
	return row[0], nil
}
