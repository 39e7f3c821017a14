package session

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards/sysvars"
)

// clientSink is the sink of a session's outermost statements. To a client with CLIENT_SESSION_TRACK, each OK also
// reports what has changed in the session. Drivers learn this way of a USE or a SET NAMES that their user has sent.
type clientSink struct {
	*wire.Client
	session *stmt.Client
	// reported is the state that the client was last told of.
	reported trackedState
}

type trackedState struct {
	autocommit bool
	settings   *vars.Settings
}

func (k *clientSink) init(session *stmt.Client) {
	k.session = session
	k.reported = k.current()
}

// to returns the sink, writing to a connection.
func (k *clientSink) to(out *wire.Client) wire.Sink {
	k.Client = out
	return k
}

func (k *clientSink) current() trackedState {
	return trackedState{k.session.Vars.Autocommit, k.session.SessionSettings()}
}

// WriteOK implements [wire.Sink].
func (k *clientSink) WriteOK(ok wire.OK) error {
	before, now := k.reported, k.current()
	k.reported = now
	if now != before && k.Has(mysql.CLIENT_SESSION_TRACK) {
		k.report(before, now)
	}
	return k.Client.WriteOK(ok)
}

func (k *clientSink) report(before, now trackedState) {
	names := strings.Split(sysvars.TrackedByDefault, ",")
	if chosen := now.value("session_track_system_variables"); chosen == "*" {
		names = slices.Compact(slices.Sorted(slices.Values(append(names, vars.Followed...))))
	} else if now.settings.Relay.Variable("session_track_system_variables") != "" {
		names = strings.Split(chosen, ",")
	}
	for _, name := range names {
		if value := now.value(name); value != before.value(name) {
			k.Track(mysql.SESSION_TRACK_SYSTEM_VARIABLES, name, value)
		}
	}
	if database := now.settings.Database(); database != before.settings.Database() {
		k.Track(mysql.SESSION_TRACK_SCHEMA, database)
	}
}

// value returns a variable as tracking spells it, or "" if it has the nodes' default or is not plain text.
func (t trackedState) value(name string) string {
	switch literal := t.settings.Relay.Variable(name); {
	case name == "autocommit" && t.autocommit:
		return "ON"
	case name == "autocommit":
		return "OFF"
	case name == "character_set_connection":
		return t.settings.Charsets.Connection.Charset()
	case literal != "NULL" && !strings.HasPrefix(literal, "_"):
		return strings.Trim(literal, "'")
	}
	return ""
}
