// Package vars holds a client's variables: its system variables, its user variables and its warnings.
package vars

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Settings is a client's default database and system variables, in the forms that Shoal and the nodes need. It is
// immutable, so a statement that needs other settings derives its own.
type Settings struct {
	Functions functions.Settings
	Mode      lex.Mode
	Charsets  lex.Charsets
	// Codes is set if the client's statements are converted to UTF-8 as they arrive. Charsets and Relay then have that
	// as character_set_client.
	Codes *types.Codes
	// Results is the character set of results, or 0 if they are not converted.
	Results     types.Collation
	SQLMode     string
	SelectLimit uint64
	MaxWarnings int
	// AutoIsNull is sql_auto_is_null, which no node gets.
	AutoIsNull bool
	// TimeLimit is max_execution_time, and LockTimeout bounds the wait for a metadata lock.
	TimeLimit, LockTimeout time.Duration
	// ReadTimeout and WriteTimeout bound how long the client may stall during a command, and IdleTimeout its pause
	// between commands.
	ReadTimeout, WriteTimeout, IdleTimeout time.Duration

	// Relay is exactly the client's settings, for a node that answers the client.
	Relay *shards.Settings
	// Engine is for SQL that Shoal writes and rows that it reads: utf8mb4 both ways, and no limits. It is the same
	// pointer as Relay if nothing differs.
	Engine *shards.Settings

	// ForPlans is equal for settings under which a statement has the same plan.
	ForPlans unique.Handle[PlanSettings]

	dialect dialect.Dialect
}

// PlanSettings is the part of [Settings] that a plan can depend on.
type PlanSettings struct {
	database, sqlMode, timeZone string
	functions                   functions.Settings
	charsets                    lex.Charsets
	results                     types.Collation
}

// Followed lists the variables that Shoal acts on, so every client's settings have them. Its settings have the others
// only where they differ from a new connection's.
var Followed = []string{
	"auto_increment_increment", "auto_increment_offset", "block_encryption_mode", "character_set_client",
	"character_set_results", "collation_connection", "completion_type", "div_precision_increment", "foreign_key_checks",
	"group_concat_max_len", "lock_wait_timeout", "max_error_count", "max_execution_time", "sql_mode",
	"sql_select_limit", "time_zone", "transaction_isolation", "transaction_read_only",
}

var engineVariables = map[string]string{
	"character_set_client":  "'utf8mb4'",
	"character_set_results": "'utf8mb4'",
	"max_execution_time":    "0",
	"sql_select_limit":      strconv.FormatUint(math.MaxUint64, 10),
}

// New returns the settings for a kind of server, before any variable is set.
func New(server dialect.Server) *Settings {
	s := &Settings{dialect: server.Dialect, Mode: server.Dialect.LexMode(lex.Mode{Version: server.Version})}
	s.Functions.MariaDB = s.Mode.MariaDB
	return s.WithRelay(shards.ServiceSettings)
}

// Database returns the default database in UTF-8, or "".
func (s *Settings) Database() string { return s.Relay.Database() }

// With returns the settings with variables changed to values that a node has accepted.
func (s *Settings) With(values map[string]Value) (*Settings, error) {
	changed, literals := *s, make(map[string]string, len(values))
	for name, value := range values {
		if err := changed.follow(name, value.Text); err != nil {
			return nil, err
		}
		literals[name] = value.Literal
	}
	if changed.Codes != nil {
		literals["character_set_client"] = engineVariables["character_set_client"]
	}
	delete(literals, "wait_timeout") // on a pooled connection it would apply to other clients too
	if _, ok := literals["sql_auto_is_null"]; ok {
		literals["sql_auto_is_null"] = s.Relay.Variable("sql_auto_is_null") // the last insert may be another client's
	}
	return changed.WithRelay(s.Relay.WithVariables(literals)), nil
}

// WithRelay returns a copy with Relay replaced. The new Relay must not differ in a variable that has a field in
// [Settings].
func (s *Settings) WithRelay(relay *shards.Settings) *Settings {
	changed := *s
	changed.Relay, changed.Engine = relay, relay.WithVariables(engineVariables)
	changed.ForPlans = unique.Make(PlanSettings{
		relay.Database(), s.SQLMode, relay.Variable("time_zone"), s.Functions, s.Charsets, s.Results,
	})
	return &changed
}

// WithDatabase returns the settings with another default database, which brings its own collation_database.
func (s *Settings) WithDatabase(name string) *Settings {
	if name == s.Database() {
		return s
	}
	return s.WithRelay(s.Relay.WithDatabase(name).WithVariables(map[string]string{"collation_database": ""}))
}

// WithoutQueryLimits returns the settings without sql_select_limit and max_execution_time, which do not apply in a
// stored program.
func (s *Settings) WithoutQueryLimits() (*Settings, error) {
	if s.SelectLimit == math.MaxUint64 && s.TimeLimit == 0 {
		return s, nil
	}
	unlimited := map[string]Value{}
	for _, name := range []string{"sql_select_limit", "max_execution_time"} {
		unlimited[name] = Value{engineVariables[name], engineVariables[name]}
	}
	return s.With(unlimited)
}

// ForLogin returns the defaults as they apply to a client with a collation and CLIENT_ flags.
func (s *Settings) ForLogin(collation types.Collation, capabilities uint32, ask types.Ask) (*Settings, error) {
	if _, known := types.CollationByName(collation.Name()); !known || !s.dialect.HasCollation(collation.Name()) {
		collation, _ = types.DefaultCollation("utf8mb4")
	}
	values := map[string]Value{
		"character_set_client":  Text(collation.Charset()),
		"character_set_results": Text(collation.Charset()),
		"collation_connection":  Text(collation.Name()),
	}
	if err := LoadCharsets(ask, values); err != nil {
		return nil, err
	}
	if capabilities&mysql.CLIENT_IGNORE_SPACE != 0 {
		values["sql_mode"] = Text(strings.TrimSuffix("IGNORE_SPACE,"+s.SQLMode, ","))
	}
	return s.WithRelay(s.Relay.WithFoundRows(capabilities&mysql.CLIENT_FOUND_ROWS != 0)).With(values)
}

// Shared returns equal settings whose parts other sessions may have too, which keeps an idle session small.
func (s *Settings) Shared() *Settings {
	shared := *s
	shared.Relay, shared.Engine = s.Relay.Shared(), s.Engine.Shared()
	return &shared
}

// follow updates the fields that depend on a variable.
func (s *Settings) follow(name, text string) (err error) {
	var n uint64
	switch name {
	case "block_encryption_mode":
		s.Functions.BlockEncryptionMode = text
	case "character_set_client":
		err = s.followClientCharset(text)
	case "character_set_results":
		s.Results = 0
		if text != "" && text != "binary" {
			s.Results, err = clientCharset(text)
		}
	case "collation_connection":
		collation, known := types.CollationByName(text)
		if !known {
			return sqlerr.Unsupported("collation %s for a connection", text)
		}
		s.Charsets.Connection, s.Functions.Collation = collation, collation
	case "default_collation_for_utf8mb4":
		if usual, _ := types.DefaultCollation("utf8mb4"); text != usual.Name() {
			return sqlerr.Unsupported("a default_collation_for_utf8mb4 other than the home node's")
		}
	case "div_precision_increment":
		s.Functions.DivPrecisionIncrement, err = strconv.Atoi(text)
	case "group_concat_max_len":
		s.Functions.GroupConcatMaxLen, err = strconv.ParseUint(text, 10, 64)
	case "lock_wait_timeout":
		s.LockTimeout, err = time.ParseDuration(text + "s")
	case "wait_timeout":
		s.IdleTimeout, err = time.ParseDuration(text + "s")
	case "max_error_count":
		s.MaxWarnings, err = strconv.Atoi(text)
	case "max_execution_time":
		n, err = strconv.ParseUint(text, 10, 64)
		s.TimeLimit = Milliseconds(n)
	case "net_read_timeout":
		s.ReadTimeout, err = time.ParseDuration(text + "s")
	case "net_write_timeout":
		s.WriteTimeout, err = time.ParseDuration(text + "s")
	case "sql_auto_is_null":
		s.AutoIsNull = text == "1"
	case "sql_mode":
		if err := s.dialect.CheckSQLMode(text); err != nil {
			return err
		}
		s.SQLMode, s.Functions.Mode = text, functions.ParseSQLMode(text)
		s.Mode.ANSIQuotes = s.Functions.Mode.Has(functions.ANSIQuotes)
		s.Mode.NoBackslashEscapes = s.Functions.Mode.Has(functions.NoBackslashEscapes)
	case "sql_select_limit":
		s.SelectLimit, err = strconv.ParseUint(text, 10, 64)
	}
	return err
}

// Milliseconds returns a value of max_execution_time as a duration.
func Milliseconds(n uint64) time.Duration {
	return time.Duration(min(n, math.MaxUint32)) * time.Millisecond
}
