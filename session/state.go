package session

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// state is a client's system variables, in the forms that Shoal and the nodes need them.
type state struct {
	dialect   dialect.Dialect
	functions functions.Settings
	mode      lex.Mode
	charsets  lex.Charsets
	// results is the character set of results, or 0 if they are not converted.
	results     types.Collation
	selectLimit uint64
	timeLimit   time.Duration
	maxWarnings int
	sqlMode     string
	// readLimit and writeLimit bound how long the client may stall during a command.
	readLimit, writeLimit time.Duration
	// idleLimit bounds the pause between commands, and lockLimit the wait for a table.
	idleLimit, lockLimit time.Duration

	// relay is exactly the client's settings.
	relay *shards.Settings
	// engine is for SQL that Shoal writes and rows that it reads: utf8mb4 both ways, and no limits.
	// It is the same pointer as relay if nothing differs.
	engine *shards.Settings
}

// followedVariables are those that Shoal itself acts on, or that must agree across the nodes. Every
// client's connections have them set, whatever a node's own defaults are.
var followedVariables = []string{
	"auto_increment_increment", "auto_increment_offset", "block_encryption_mode", "character_set_client",
	"character_set_results", "collation_connection", "completion_type", "div_precision_increment", "foreign_key_checks",
	"group_concat_max_len", "lock_wait_timeout", "max_error_count", "max_execution_time", "sql_mode",
	"sql_select_limit",
	"time_zone", "transaction_isolation", "transaction_read_only",
}

var engineVariables = map[string]string{
	"character_set_client":  "'utf8mb4'",
	"character_set_results": "'utf8mb4'",
	"max_execution_time":    "0",
	"sql_select_limit":      strconv.FormatUint(math.MaxUint64, 10),
}

// variable is the value of a system variable, as a node shows it and as SQL that sets it. The zero
// variable stands for the node's default.
type variable struct{ text, literal string }

func textVariable(text string) variable {
	value := types.Value{Type: types.StringType(len(text), types.Utf8mb4Default, types.Coercible), Bytes: []byte(text)}
	return variable{text, string(value.AppendSQL(nil))}
}

// readVariables reads session variables on the home node, in a way that none of them can disturb.
func readVariables(ctx context.Context, conns *shards.Conns, names []string) (map[string]variable, error) {
	var list []string
	for _, name := range names {
		list = append(list, "CAST(@@"+name+" AS BINARY), COERCIBILITY(@@"+name+")")
	}
	result, err := conns.Fetch(ctx, shards.Validator, "SELECT "+strings.Join(list, ", ")+" LIMIT 1")
	if err != nil {
		return nil, err
	}
	values := make(map[string]variable, len(names))
	for i, name := range names {
		switch text, coercibility := result.Rows[0][2*i], result.Rows[0][2*i+1]; {
		case text == nil:
			values[name] = variable{literal: "NULL"}
		case slices.Contains(coercibility, '0'+byte(types.FromNumber)):
			// A node may show a switch as a word when it is cast.
			number := cmp.Or(map[string]string{"ON": "1", "OFF": "0"}[string(text)], string(text))
			values[name] = variable{number, number}
		default:
			values[name] = textVariable(string(text))
		}
	}
	return values, nil
}

// with returns the state with variables changed to values that a node has accepted.
func (st state) with(values map[string]variable) (state, error) {
	literals := make(map[string]string, len(values))
	for name, value := range values {
		if err := st.follow(name, value.text); err != nil {
			return state{}, err
		}
		literals[name] = value.literal
	}
	delete(literals, "wait_timeout") // it is about the client's connection, and would end a node's under others
	st.setRelay(st.relay.WithVariables(literals))
	return st, nil
}

func (st *state) setRelay(relay *shards.Settings) {
	st.relay, st.engine = relay, relay.WithVariables(engineVariables)
}

// setDatabase changes the database, which brings its own character set.
func (st *state) setDatabase(name string) {
	st.setRelay(st.relay.WithDatabase(name).WithVariables(map[string]string{"collation_database": ""}))
}

func (st *state) follow(name, text string) (err error) {
	var n uint64
	switch name {
	case "block_encryption_mode":
		st.functions.BlockEncryptionMode = text
	case "character_set_client":
		st.charsets.Client, err = clientCharset(text)
		st.mode.LegacyCharset = !strings.HasPrefix(text, "utf8") && text != "binary"
	case "character_set_results":
		st.results = 0
		if text != "" && text != "binary" {
			st.results, err = clientCharset(text)
		}
	case "collation_connection":
		collation, known := types.CollationByName(text)
		if !known || !collation.Supported() {
			return sqlerr.Unsupported("collation %s for a connection", text)
		}
		st.charsets.Connection, st.functions.Collation = collation, collation
	case "div_precision_increment":
		st.functions.DivPrecisionIncrement, err = strconv.Atoi(text)
	case "group_concat_max_len":
		st.functions.GroupConcatMaxLen, err = strconv.ParseUint(text, 10, 64)
	case "lock_wait_timeout":
		st.lockLimit, err = time.ParseDuration(text + "s")
	case "wait_timeout":
		st.idleLimit, err = time.ParseDuration(text + "s")
	case "max_error_count":
		st.maxWarnings, err = strconv.Atoi(text)
	case "max_execution_time":
		n, err = strconv.ParseUint(text, 10, 64)
		st.timeLimit = milliseconds(n)
	case "net_read_timeout":
		st.readLimit, err = time.ParseDuration(text + "s")
	case "net_write_timeout":
		st.writeLimit, err = time.ParseDuration(text + "s")
	case "sql_mode":
		if err := st.dialect.CheckSQLMode(text); err != nil {
			return err
		}
		st.sqlMode, st.functions.Mode = text, functions.ParseSQLMode(text)
		st.mode.ANSIQuotes = st.functions.Mode.Has(functions.ANSIQuotes)
		st.mode.NoBackslashEscapes = st.functions.Mode.Has(functions.NoBackslashEscapes)
	case "sql_select_limit":
		st.selectLimit, err = strconv.ParseUint(text, 10, 64)
	}
	return err
}

func milliseconds(n uint64) time.Duration {
	return time.Duration(min(n, math.MaxUint32)) * time.Millisecond
}

// ambiguousCharsets use the byte of a backslash or backtick inside other characters. The lexer reads
// bytes, so it would split such text differently from the nodes.
var ambiguousCharsets = []string{"big5", "cp932", "gb18030", "gbk", "sjis"}

func clientCharset(name string) (types.Collation, error) {
	collation, known := types.DefaultCollation(name)
	if !known || !collation.Supported() || !collation.KeepsASCII() || slices.Contains(ambiguousCharsets, name) {
		return 0, sqlerr.Unsupported("character set %s for a client", name)
	}
	return collation, nil
}
