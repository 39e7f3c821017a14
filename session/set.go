package session

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// assignments is a SET statement with its values computed. As in MySQL, all are computed before any
// is assigned, and one failure leaves every variable as it was.
type assignments struct {
	user map[string]types.Value
	// system holds the assignments for the home node to try.
	system []string
	// named lists the system variables that they change, besides followedVariables.
	named []string
	// kept holds the values for variables that Shoal keeps itself.
	kept []keptAssignment
	// next holds the characteristics that are for the next transaction only.
	next []string
}

func (s *Session) set(ctx context.Context, text *lex.Text, out *wire.Client) error {
	list := assignments{user: map[string]types.Value{}}
	if (text.Is(1, "SESSION") || text.Is(1, "LOCAL")) && text.Is(2, "TRANSACTION") {
		list.system = []string{string(text.Append(nil, 1, len(text.Tokens)))}
	} else if text.Is(1, "TRANSACTION") {
		list.next = []string{"SESSION " + string(text.Append(nil, 1, len(text.Tokens)))}
	} else {
		for from, to := 1, 0; to < len(text.Tokens); from = to + 1 {
			to = text.Find(from, ",")
			if to < 0 {
				to = len(text.Tokens)
			}
			if err := s.addAssignment(ctx, &list, text, from, to); err != nil {
				return err
			}
		}
	}
	changed := s.state
	var err error
	if len(list.system) > 0 {
		changed, err = s.trySystemVariables(ctx, &list)
	}
	if err == nil && len(list.next) > 0 {
		err = s.setNextTransaction(ctx, list.next)
	}
	if err == nil {
		err = s.assignKept(ctx, list.kept)
	}
	if err != nil {
		return err
	}
	if txn.OptionsOf(changed.relay) != txn.OptionsOf(s.state.relay) {
		s.next = nil
	}
	s.state = changed
	for name, value := range list.user {
		s.SetUserVariable(name, value)
	}
	return s.replyOK(out, wire.OK{})
}

var otherSetStatements = []string{"TRANSACTION", "PASSWORD", "ROLE", "DEFAULT", "RESOURCE"}

// addAssignment reads the assignment in the tokens from up to but excluding to.
func (s *Session) addAssignment(ctx context.Context, list *assignments, text *lex.Text, from, to int) error {
	if text.Is(from, "NAMES") || text.Is(from, "CHARSET") || text.Is(from, "CHARACTER", "SET") ||
		text.Is(from, "CHAR", "SET") {
		if slices.ContainsFunc(text.Tokens[from:to], func(t lex.Token) bool { return t.Kind == lex.Symbol }) {
			return text.SyntaxError(from + 1)
		}
		list.system = append(list.system, string(text.Append(nil, from, to)))
		return nil
	}
	target, scope := from, ""
	if text.Is(from, "LOCAL") || text.IsAny(from, scopes...) {
		scope, _ = splitScope(text.Name(from) + ".")
		target++
	}
	value := target + 2
	switch {
	case text.IsAny(target, otherSetStatements...):
		return s.refuse(ctx, text, upperWords(text, target+1))
	case !text.Is(target+1, "=") && !text.Is(target+1, ":="):
		return text.SyntaxError(target + 1)
	case text.IsName(target):
		return s.addSystemAssignment(ctx, list, scope, strings.ToLower(text.Name(target)), text, value, to)
	case scope == "" && text.Kind(target) == lex.SystemVariable:
		scope, name := splitScope(text.Name(target))
		if scope == "" && (name == "transaction_isolation" || name == "transaction_read_only" ||
			strings.HasPrefix(name, "tx_")) {
			scope = nextTransaction
		}
		return s.addSystemAssignment(ctx, list, scope, name, text, value, to)
	case scope != "" || text.Kind(target) != lex.UserVariable:
		return text.SyntaxError(target)
	}
	const illegalUserVariable, maxNameLength = 3061, 64
	name := text.Name(target)
	if name == "" || utf8.RuneCountInString(name) > maxNameLength {
		return &sqlerr.Error{
			Code: illegalUserVariable, State: "42000", Message: "User variable name '" + name + "' is illegal",
		}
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
	"xa_detach_on_prepare",
}

// storedAs names the variable that holds all of another's effect.
var storedAs = map[string]string{
	"character_set_connection": "collation_connection",
	"character_set_database":   "collation_database",
	"character_set_server":     "collation_server",
}

// nextTransaction is the scope of a characteristic that is spelled with @@ and nothing else.
const nextTransaction = "next"

func (s *Session) addSystemAssignment(
	ctx context.Context, list *assignments, scope, name string, text *lex.Text, from, to int,
) error {
	if _, kept := keptVariables[name]; kept {
		return s.addKeptAssignment(ctx, list, scope, name, text, from, to)
	}
	switch {
	case strings.HasPrefix(name, "shoal_"):
		return sqlerr.New(mysql.ER_UNKNOWN_SYSTEM_VARIABLE, "Unknown system variable '%s'", name)
	case scope != "" && scope != "session" && scope != nextTransaction:
		return s.refuse(ctx, text, "SET "+strings.ToUpper(scope))
	case slices.Contains(connectionBound, name):
		return s.refuse(ctx, text, "SET "+name)
	}
	// The node can read a lone token that is not the client's own, and a word such as ON is no expression.
	value := text.Raw(from)
	_, own, _ := s.clientValueAt(text, from)
	if to != from+1 || own > 0 || text.Kind(from) == lex.Symbol {
		computed, err := s.evaluateTokens(ctx, text, from, to)
		if err != nil {
			return err
		}
		value = computed.AppendSQL(nil)
	}
	assignment := "SESSION " + lex.QuoteName(name) + " = " + string(value)
	if scope == nextTransaction {
		list.next = append(list.next, assignment)
		return nil
	}
	list.system = append(list.system, assignment)
	list.named = append(list.named, cmp.Or(storedAs[name], s.conns.Dialect().Variable(name)))
	return nil
}

// trySystemVariables has the home node check assignments, and returns the state that they come to. It
// uses a connection of its own, which is reset afterwards: the client's may be in a transaction.
func (s *Session) trySystemVariables(ctx context.Context, list *assignments) (state, error) {
	rights, err := s.rights()
	if err != nil {
		return state{}, err
	}
	conns := cmp.Or(rights.Shadow, s.engine.trials).NewConns()
	defer conns.Finish()
	conns.Use(s.state.relay)
	if _, err := conns.Fetch(ctx, shards.Validator, "SET "+strings.Join(list.system, ", ")); err != nil {
		return state{}, err
	}
	for _, warning := range conns.TakeWarnings() {
		s.warn(warning)
	}
	values, err := readVariables(ctx, conns, slices.Concat(followedVariables, list.named))
	if err != nil {
		return state{}, err
	} else if values["sql_auto_is_null"].text == "1" {
		return state{}, sqlerr.Unsupported("sql_auto_is_null = 1")
	}
	if clock, ok := values["timestamp"]; ok {
		// Any spelling of zero lets the clock run again, which shows only in a second reading.
		later, err := readVariables(ctx, conns, []string{"timestamp"})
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
	if from >= to || text.IsAny(from, "SELECT", "TABLE", "WITH") || text.Is(from, "VALUES", "ROW") {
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
			i = text.Close(i)
			if i < 0 {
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
