package shards

import (
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/shards/pool"
	"github.com/shoal-sql/shoal/shards/sysvars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Settings are the session state that a node connection must have before it runs a request: the
// default database and the system variables, character sets among them. They are immutable.
type Settings struct {
	profile pool.Profile
	// variables maps lower-case names to SQL literals.
	variables map[string]string
	// isolation, readOnly and leftOut repeat three of them, which every statement needs.
	isolation         string
	readOnly, leftOut bool
}

// ServiceSettings are those of Shoal's own statements, and the base of every client's: utf8mb4, no database,
// and for other variables the values of [sysvars.Table].
var ServiceSettings = new(Settings).WithVariables(map[string]string{
	"character_set_client":  "'utf8mb4'",
	"character_set_results": "'utf8mb4'",
	"collation_connection":  "'utf8mb4_0900_ai_ci'",
	// A stream may rightly lie unread while a join works on its other side.
	"net_write_timeout": "3600",
	"net_read_timeout":  "3600",
})

// LeftOutOfLog is a variable that no node gets. If it is set, the nodes log the changes, but the cluster's binary log
// leaves them out.
const LeftOutOfLog = "shoal_left_out_of_log"

// isUnassigned reports whether a connection does not get a variable from its settings.
func isUnassigned(name string) bool {
	v, listed := sysvars.Named(name)
	return listed && v.Rule == sysvars.Fixed || name == LeftOutOfLog
}

// IsLeftOutOfLog reports whether [LeftOutOfLog] is set.
func (s *Settings) IsLeftOutOfLog() bool { return s.leftOut }

// SQLLogBin returns sql_log_bin as the client has set it.
func (s *Settings) SQLLogBin() bool { return !s.leftOut && s.variables["sql_log_bin"] != "0" }

// Database returns the default database, or "" if there is none.
func (s *Settings) Database() string { return s.profile.Database }

// Variable returns the SQL literal that a system variable is set to, or "" if it has its initial value.
func (s *Settings) Variable(name string) string { return s.variables[name] }

// Transaction returns transaction_isolation and transaction_read_only.
func (s *Settings) Transaction() (isolation string, readOnly bool) { return s.isolation, s.readOnly }

// lexMode returns how a server of a version reads SQL under these settings.
func (s *Settings) lexMode(version int) lex.Mode {
	sqlMode := s.Variable("sql_mode")
	return lex.Mode{
		ANSIQuotes:         strings.Contains(sqlMode, "ANSI_QUOTES"),
		NoBackslashEscapes: strings.Contains(sqlMode, "NO_BACKSLASH_ESCAPES"),
		Version:            version,
	}
}

// WithDatabase returns the settings with another default database, named in UTF-8.
func (s *Settings) WithDatabase(name string) *Settings {
	changed := *s
	changed.profile.Database = name
	return &changed
}

// WithFoundRows returns the settings with CLIENT_FOUND_ROWS on or off.
func (s *Settings) WithFoundRows(on bool) *Settings {
	changed := *s
	changed.profile.FoundRows = on
	return &changed
}

// WithVariables returns the settings with system variables changed, or s itself if none differs.
// Names are in lower case. A value is an ASCII SQL literal, or "" for the initial value.
func (s *Settings) WithVariables(values map[string]string) *Settings {
	variables := make(map[string]string, len(s.variables)+len(values))
	maps.Copy(variables, s.variables)
	maps.Copy(variables, values)
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	if maps.Equal(variables, s.variables) {
		return s
	}
	changed := &Settings{profile: s.profile, variables: variables}
	changed.isolation = strings.Trim(variables["transaction_isolation"], "'")
	changed.readOnly = variables["transaction_read_only"] == "1"
	changed.leftOut = variables[LeftOutOfLog] != ""
	changed.profile.Variables = slices.DeleteFunc(slices.Sorted(maps.Keys(variables)), isUnassigned)
	var list strings.Builder
	for _, name := range changed.profile.Variables {
		list.WriteString(assignment(name, variables[name]) + ",")
	}
	changed.profile.Assignments = strings.TrimSuffix(list.String(), ",")
	return changed
}

// extraVariables returns the variables that a connection has and s lacks.
func (s *Settings) extraVariables(have *pool.Profile) []string {
	return slices.DeleteFunc(slices.Clone(have.Variables), func(name string) bool { return s.variables[name] != "" })
}
