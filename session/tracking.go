package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// trackedState is the session as a client with CLIENT_SESSION_TRACK has last been told of it. Drivers
// learn this way of a USE or SET NAMES that their user has sent.
type trackedState struct {
	database   string
	autocommit bool
	settings   *shards.Settings
	connection types.Collation
}

// trackedState also trades settings that have changed for a shared copy, since the session will keep them.
func (s *Session) trackedState() trackedState {
	if st := &s.state; st.relay != s.tracked.settings && s.lasting == nil {
		st.relay, st.engine = st.relay.Shared(), st.engine.Shared()
	}
	return trackedState{s.database, s.autocommit, cmp.Or(s.lasting, s.state.relay), s.state.charsets.Connection}
}

// trackedByDefault is MySQL's default of session_track_system_variables.
const trackedByDefault = "time_zone,autocommit,character_set_client,character_set_results,character_set_connection"

// value returns a variable as tracking spells it, or "" if it has the nodes' default or is not plain text.
func (t trackedState) value(name string) string {
	switch literal := t.settings.Variable(name); {
	case name == "autocommit" && t.autocommit:
		return "ON"
	case name == "autocommit":
		return "OFF"
	case name == "character_set_connection":
		return t.connection.Charset()
	case literal != "NULL" && !strings.HasPrefix(literal, "_"):
		return strings.Trim(literal, "'")
	}
	return ""
}

// reportChanges has the next OK say what has changed since the last that did.
func (s *Session) reportChanges(out *wire.Client) {
	before, now := s.tracked, s.trackedState()
	s.tracked = now
	if now == before || !out.Has(mysql.CLIENT_SESSION_TRACK) {
		return
	}
	names := strings.Split(trackedByDefault, ",")
	if chosen := now.value("session_track_system_variables"); chosen == "*" {
		names = slices.Compact(slices.Sorted(slices.Values(append(names, followedVariables...))))
	} else if now.settings.Variable("session_track_system_variables") != "" {
		names = strings.Split(chosen, ",")
	}
	for _, name := range names {
		if value := now.value(name); value != before.value(name) {
			out.Track(mysql.SESSION_TRACK_SYSTEM_VARIABLES, name, value)
		}
	}
	if now.database != before.database {
		out.Track(mysql.SESSION_TRACK_SCHEMA, now.database)
	}
}
