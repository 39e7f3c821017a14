package session

import (
	"bytes"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// UserVariable returns the value of @name. The name is in lower case.
func (s *Session) UserVariable(name string) types.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value, ok := s.userVariables[name]; ok {
		return value
	}
	return types.NullValue(types.StringType(0, types.Binary, types.Implicit))
}

// SetUserVariable assigns a copy of the value to @name. The name is in lower case.
func (s *Session) SetUserVariable(name string, value types.Value) {
	value = asUserVariable(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.userVariables[name] = value
}

// asUserVariable converts a value to one of the four types that a variable can have: integer,
// decimal, double and string.
func asUserVariable(v types.Value) types.Value {
	const latin1, maxScale, maxPrecision = 8, 30, 65
	stored := types.Value{Null: v.Null}
	collation := v.Type.Collation
	switch kind := v.Type.Kind; {
	case kind.IsInteger():
		stored.Type, stored.Int = types.UintType, v.Int
		if kind == types.Int {
			stored.Type = types.IntType
		}
		return stored
	case kind == types.Numeric:
		// The digits that a quotient hides become visible.
		scale := min(max(v.Decimal.Scale(), int(v.Type.Scale)), maxScale)
		stored.Type, stored.Decimal = types.DecimalType(maxPrecision, scale),
			v.Decimal.Round(scale, types.HalfAwayFromZero)
		return stored
	case kind.IsNumber():
		stored.Type, stored.Float = types.DoubleType, v.Float
		return stored
	case kind.IsTemporal():
		collation = latin1
	case kind == types.JSON:
		collation = types.Utf8mb4Bin
	case !kind.IsText():
		collation = types.Binary
	}
	if !v.Null {
		stored.Bytes = v.AppendText([]byte{})
	}
	stored.Type = types.StringType(len(stored.Bytes), collation, types.Implicit)
	return stored
}

// SetLastInsertID sets what LAST_INSERT_ID() returns.
func (s *Session) SetLastInsertID(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastInsertID = id
}

// Fact returns the value of a function that describes the connection, named in upper case, or NULL if
// there is no such function.
func (s *Session) Fact(function string) types.Value {
	switch function {
	case "CONNECTION_ID":
		return types.UintValue(uint64(s.login.ID))
	case "LAST_INSERT_ID":
		s.mu.Lock()
		defer s.mu.Unlock()
		return types.UintValue(s.lastInsertID)
	case "ROW_COUNT":
		return types.IntValue(s.rowCount)
	case "FOUND_ROWS":
		return types.IntValue(int64(s.foundRows))
	case "USER", "SESSION_USER", "SYSTEM_USER":
		return systemText(s.login.User + "@" + s.login.Host)
	case "CURRENT_USER":
		return systemText(s.login.Account.User + "@" + s.login.Account.Host)
	case "DATABASE", "SCHEMA":
		name := systemText(s.database)
		name.Null = s.database == ""
		return name
	}
	if name, ok := strings.CutPrefix(function, "@@"); ok {
		if value, ok := s.ownVariable(strings.ToLower(name)); ok {
			return value
		}
	}
	return types.NullValue(types.NullType)
}

func systemText(text string) types.Value {
	return types.Value{
		Type: types.StringType(len(text), types.Utf8mb3GeneralCI, types.SystemConstant), Bytes: []byte(text),
	}
}

// ownVariable returns a session variable, named in lower case, that a node's connection cannot be
// trusted to have the client's value of.
func (s *Session) ownVariable(name string) (value types.Value, ok bool) {
	switch name {
	case "warning_count":
		return types.UintValue(s.diagnostics.previous.all), true
	case "error_count":
		return types.UintValue(s.diagnostics.previous.errors), true
	case "last_insert_id", "identity":
		return s.Fact("LAST_INSERT_ID"), true
	case "pseudo_thread_id":
		return s.Fact("CONNECTION_ID"), true
	case "character_set_client", "character_set_results":
		literal := s.state.relay.Variable(name)
		value = systemText(strings.Trim(literal, "'"))
		value.Null = literal == "NULL"
		return value, true
	case "sql_select_limit":
		return types.UintValue(s.state.selectLimit), true
	case "max_execution_time":
		return types.UintValue(uint64(s.state.timeLimit.Milliseconds())), true
	case "max_connections", "global.max_connections":
		return types.UintValue(uint64(s.engine.maxConnections)), true
	case "net_read_timeout":
		return types.UintValue(uint64(s.state.readLimit.Seconds())), true
	case "net_write_timeout":
		return types.UintValue(uint64(s.state.writeLimit.Seconds())), true
	case "wait_timeout":
		return types.UintValue(uint64(s.state.idleLimit.Seconds())), true
	}
	return s.keptValue(name)
}

var (
	// factFunctions would describe a pooled connection if a node ran them.
	factFunctions = []string{
		"CONNECTION_ID", "LAST_INSERT_ID", "ROW_COUNT", "FOUND_ROWS", "USER", "SESSION_USER", "SYSTEM_USER",
		"CURRENT_USER",
	}
	// beforeTableNames are the tokens after which a word and a parenthesis are not a built-in function.
	beforeTableNames = []string{".", "INTO", "INSERT", "REPLACE", "IGNORE"}
	writingKeywords  = []string{"INSERT", "REPLACE", "UPDATE"}
)

// withClientValues prepares text for the nodes, whose connections know nothing of this client. It
// returns text itself, or a copy in which variables and functions such as ROW_COUNT() are literals.
// A result column is named after the literal unless it has an alias.
func (s *Session) withClientValues(text *lex.Text) (*lex.Text, error) {
	return s.withClientValuesExcept(text, func(int) bool { return false })
}

// withClientValuesExcept leaves alone the tokens for which keep is true.
func (s *Session) withClientValuesExcept(text *lex.Text, keep func(i int) bool) (*lex.Text, error) {
	var edit edits
	afterBy := false
	for i := 0; i < len(text.Tokens); i++ {
		if text.Kind(i).IsLiteral() || text.Kind(i) == lex.Symbol || keep(i) {
			continue
		}
		afterBy = afterBy || text.Is(i, "BY")
		value, tokens, err := s.clientValueAt(text, i)
		if err != nil {
			return nil, err
		} else if tokens == 0 {
			continue
		}
		literal := string(value.AppendSQLIn(nil, s.state.charsets.Connection))
		if afterBy && value.Type.Kind == types.Int {
			// In ORDER BY or GROUP BY a bare integer would be a position.
			literal = "CAST(" + literal + " AS SIGNED)"
		}
		edit.replace(text, i, i+tokens-1, literal)
		i += tokens - 1
	}
	return edit.apply(text)
}

// clientValueAt returns the client's value that starts at token i, if any, and its length in tokens.
func (s *Session) clientValueAt(text *lex.Text, i int) (value types.Value, tokens int, err error) {
	switch kind := text.Kind(i); {
	case kind == lex.UserVariable:
		if text.Is(i+1, ":=") || text.Is(i-1, "INTO") {
			return value, 0, sqlerr.Unsupported("assigning a user variable in this statement")
		}
		return s.UserVariable(strings.ToLower(text.Name(i))), 1, nil
	case kind == lex.SystemVariable:
		scope, name := splitScope(text.Name(i))
		if scope != "" && scope != "session" {
			name = scope + "." + name
		}
		if value, ok := s.ownVariable(name); ok && (scope != "session" || name != "max_connections") {
			return value, 1, nil
		}
	case kind != lex.Word:
	case !text.Is(i+1, "("):
		if text.Is(i, "CURRENT_USER") && !text.Is(i-1, ".") {
			return s.Fact("CURRENT_USER"), 1, nil
		}
	case text.IsAny(i-1, beforeTableNames...):
	case isLockFunction(text, i):
		return value, 0, sqlerr.Unsupported("%s() in a write or beside sharded tables", bytes.ToUpper(text.Raw(i)))
	case text.IsAny(i, factFunctions...) && text.Is(i+2, ")"):
		return s.Fact(strings.ToUpper(text.Name(i))), 3, nil
	case text.Is(i, "LAST_INSERT_ID") && !text.IsAny(0, writingKeywords...):
		// Only a write reports the new value in its reply.
		return value, 0, sqlerr.Unsupported("LAST_INSERT_ID(expr) in this statement")
	}
	return value, 0, nil
}

var scopes = []string{"global", "persist", "persist_only", "session"}

// splitScope splits the spelling of a system variable into its scope, if any, and its name, both in
// lower case.
func splitScope(spelling string) (scope, name string) {
	spelling = strings.ToLower(spelling)
	scope, name, found := strings.Cut(spelling, ".")
	if scope == "local" {
		scope = "session"
	}
	if !found || !slices.Contains(scopes, scope) {
		return "", spelling
	}
	return scope, name
}
