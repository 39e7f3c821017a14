package set

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// This file is for what mysqldump and mysqlbinlog put into their output.

// originVariables say where a replayed transaction comes from. The nodes give it GTIDs of their own, so these variables
// are checked and then ignored.
var originVariables = []string{
	"gtid_next", "immediate_server_version", "original_commit_timestamp", "original_server_version",
	"pseudo_replica_mode", "pseudo_slave_mode", "pseudo_thread_id",
}

var nextGTID = regexp.MustCompile(`(?i)^\s*(AUTOMATIC(:\w+)?|ANONYMOUS|[0-9a-f-]{32,36}(:[a-z_]\w*)?:[1-9]\d*)\s*$`)

func (s *statement) addOrigin(name string, value lex.Span) error {
	privileges := []string{"SUPER", "SYSTEM_VARIABLES_ADMIN", "SESSION_VARIABLES_ADMIN", "REPLICATION_APPLIER"}
	if name == "pseudo_thread_id" {
		privileges = privileges[:3]
	}
	if err := s.c.RequireAny(privileges...); err != nil {
		return err
	}
	if value.Len() == 1 && s.text.Is(value.From, "DEFAULT") {
		return nil
	}
	const malformedGTID = 1774
	given, err := s.ownValue(name, false, value)
	isNumber := strings.Trim(given, "0123456789") == "" && given != ""
	isSwitch := strings.HasSuffix(name, "_mode") && slices.Contains([]string{"ON", "OFF"}, strings.ToUpper(given))
	switch {
	case err != nil:
		return err
	case isNumber == (name == "gtid_next") && !isSwitch:
		return sqlerr.New(mysql.ER_WRONG_TYPE_FOR_VAR, "Incorrect argument type to variable '%s'", name)
	case name == "gtid_next" && !nextGTID.MatchString(given):
		return sqlerr.New(malformedGTID, "Malformed GTID specification '%.200s'.", given)
	}
	return nil
}

// ignorePurged answers SET GLOBAL gtid_purged, whose transactions belong to no node.
func (s *statement) ignorePurged(value lex.Span) error {
	given, err := s.evaluate(value)
	if err != nil {
		return err
	}
	text := string(given.AppendText(nil))
	if _, err := gtid.Parse(strings.TrimPrefix(strings.TrimSpace(text), "+")); err != nil || given.Null {
		return sqlerr.New(mysql.ER_WRONG_VALUE_FOR_VAR,
			"Variable 'gtid_purged' can't be set to the value of '%.200s'", text)
	}
	warnOfIgnoredPosition(s.c)
	return nil
}

// SourcePosition answers the CHANGE REPLICATION SOURCE of a dump, which has only a position. Any other is refused.
func SourcePosition(c *stmt.Context) error {
	in := c.Input()
	options := in.Split(in.From(in.Find(0, "TO") + 1))
	isOther := func(option lex.Span) bool {
		return option.Len() != 3 || !in.Is(option.From+1, "=") || !in.Kind(option.From+2).IsLiteral() ||
			!in.IsAny(option.From, "SOURCE_LOG_FILE", "SOURCE_LOG_POS", "MASTER_LOG_FILE", "MASTER_LOG_POS")
	}
	if len(options) == 0 || slices.ContainsFunc(options, isOther) {
		return c.Refuse("replicating from another server")
	}
	warnOfIgnoredPosition(c)
	return c.ReplyOK(wire.OK{})
}

func warnOfIgnoredPosition(c *stmt.Context) {
	c.Warn(sqlerr.New(mysql.WARN_OPTION_IGNORED,
		"The position in another server's binary log was ignored, since a cluster cannot be a replica").AsWarning())
}

// withLogSwitch is for settings in which sql_log_bin has been assigned. The nodes of a replica set must log all
// changes, so there it only keeps them out of the cluster's log.
func withLogSwitch(c *stmt.Context, changed *vars.Settings) (*vars.Settings, error) {
	// No node would refuse these, and the log would then have only a part of the transaction.
	if c.Invocation != nil && c.Invocation.InStatement {
		return nil, sqlerr.New(mysql.ER_STORED_FUNCTION_PREVENTS_SWITCH_SQL_LOG_BIN,
			"Cannot change the sql_log_bin inside a stored function or trigger")
	}
	if c.Txn.Open() {
		return nil, sqlerr.New(mysql.ER_INSIDE_TRANSACTION_PREVENTS_SWITCH_SQL_LOG_BIN,
			"Cannot modify @@session.sql_log_bin inside a transaction")
	}
	values := map[string]string{shards.LeftOutOfLog: ""}
	if c.Nodes.HasReplicaSets() && changed.Relay.Variable("sql_log_bin") == "0" {
		values = map[string]string{shards.LeftOutOfLog: "1", "sql_log_bin": ""}
	}
	return changed.WithRelay(changed.Relay.WithVariables(values)), nil
}
