package replicaset

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
)

// facts is what a server says about its part in replication. Nothing that it points to changes.
type facts struct {
	uuid string
	// process is the UUID and the time at which the server started.
	process  string
	writable bool
	term     term
	executed *mysql.MysqlGTIDSet
	// source is the UUID of the server whose transactions it is receiving, or empty.
	source string
	// fault says why it does not receive or apply them, or is empty.
	fault string
	// group is its view of its group, or nil if it is in none now.
	group []member
	// settings has some global variables and status values. They are read less often than the rest.
	settings     map[string]string
	settingsRead time.Time
}

// member is a row of performance_schema.replication_group_members.
type member struct{ uuid, address, state, role string }

// usesGroup reports whether the server is set up for Group Replication, even if it has not joined.
func (f *facts) usesGroup() bool {
	return f.group != nil || f.settings["group_replication_group_name"] != ""
}

const (
	// setUpSQL undoes the defaults that would disturb the set's own statements.
	setUpSQL = "SET sql_big_selects = 1, sql_select_limit = 1000000, max_execution_time = 0, autocommit = 1, " +
		"transaction_isolation = 'READ-COMMITTED', transaction_read_only = 0, sql_safe_updates = 0, sql_mode = '', " +
		"innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, NAMES utf8mb4"

	// Both terms count from the start of the statement, so their difference is exactly the server's.
	selectProcess = `SELECT CONCAT(@@server_uuid, ' ', UNIX_TIMESTAMP() - CAST(MAX(variable_value) AS UNSIGNED))
		FROM performance_schema.global_status WHERE variable_name = 'Uptime'`

	selectSettings = `SELECT LOWER(variable_name), variable_value FROM performance_schema.global_variables
		WHERE variable_name LIKE 'rpl_semi_sync%' OR variable_name IN ('gtid_mode', 'log_bin', 'log_replica_updates',
			'group_replication_group_name', 'group_replication_single_primary_mode')
		UNION ALL SELECT LOWER(variable_name), variable_value FROM performance_schema.global_status
		WHERE variable_name IN ('Rpl_semi_sync_source_status', 'Rpl_semi_sync_master_status')
		UNION ALL SELECT 'filters', COUNT(*) FROM performance_schema.replication_applier_filters`

	selectRoles = `SELECT 'self', @@server_uuid, @@global.read_only, @@global.gtid_executed, '', ''
		UNION ALL SELECT 'member', member_id, member_state, member_role, member_host, member_port
		FROM performance_schema.replication_group_members
		UNION ALL SELECT 'receiver', source_uuid, service_state, last_error_message, channel_name, ''
		FROM performance_schema.replication_connection_status WHERE channel_name NOT LIKE 'group_replication%'
		UNION ALL SELECT 'applier', '', service_state, '', channel_name, ''
		FROM performance_schema.replication_applier_status WHERE channel_name NOT LIKE 'group_replication%'`

	settingsLife = 2 * time.Second
)

var errMariaDB = errors.New("it runs MariaDB, but only MySQL can be a replica set")

// readFacts asks a server. If the connection is not new, it takes over some of the earlier facts.
func readFacts(conn *pool.Conn, earlier facts, isNew bool) (f facts, err error) {
	f = facts{process: earlier.process, settings: earlier.settings, settingsRead: earlier.settingsRead}
	if isNew {
		f.process, err = greet(conn)
		if err != nil {
			return f, err
		}
	}
	f.term, err = readTerm(conn)
	if err != nil {
		return f, err
	}
	rows, err := conn.Query(selectRoles)
	if err == nil {
		err = f.setRoles(rows)
	}
	if err == nil && (isNew || f.writable != earlier.writable || time.Since(f.settingsRead) > settingsLife) {
		f.settings, err = readSettings(conn)
		f.settingsRead = time.Now()
	}
	return f, err
}

func greet(conn *pool.Conn) (process string, err error) {
	if conn.Server.Dialect != dialect.MySQL {
		return "", errMariaDB
	}
	if _, err := conn.Query(setUpSQL); err != nil {
		return "", err
	}
	rows, err := conn.Query(selectProcess)
	if err != nil {
		return "", err
	}
	if rows[0][0] == "" {
		return "", errors.New("it has performance_schema off")
	}
	return rows[0][0], nil
}

// newWords gives the older plugin's variables the names that the newer one has.
var newWords = strings.NewReplacer("master", "source", "slave", "replica")

func readSettings(conn *pool.Conn) (map[string]string, error) {
	rows, err := conn.Query(selectSettings)
	settings := map[string]string{}
	for _, row := range rows {
		settings[newWords.Replace(row[0])] = row[1]
	}
	return settings, err
}

// setRoles reads the result of selectRoles.
func (f *facts) setRoles(rows [][]string) error {
	var group []member
	for _, row := range rows {
		switch kind, uuid, state, detail := row[0], row[1], row[2], row[3]; {
		case kind == "self":
			executed, err := mysql.ParseMysqlGTIDSet(detail)
			if err != nil {
				return err
			}
			f.uuid, f.writable, f.executed = uuid, state == "0", executed.(*mysql.MysqlGTIDSet)
		case kind == "member":
			group = append(group, member{uuid, net.JoinHostPort(row[4], row[5]), state, detail})
		case kind == "receiver" && state == "ON":
			f.source = uuid
		case state != "ON":
			f.fault = cmp.Or(f.fault, detail, "its replication "+kind+" is "+strings.ToLower(state))
		}
	}
	f.setGroup(group)
	return nil
}

func (f *facts) setGroup(group []member) {
	self := slices.IndexFunc(group, func(m member) bool { return m.uuid == f.uuid })
	if self < 0 || group[self].state != "ONLINE" && group[self].state != "RECOVERING" {
		return
	}
	f.group, f.source, f.fault = group, "", ""
	if group[self].state != "ONLINE" {
		f.fault = "it is catching up with its group"
	}
	for _, m := range group {
		if m.role == "PRIMARY" && m.uuid != f.uuid && group[self].role != "PRIMARY" {
			f.source = m.uuid
		}
	}
}

// leadsGroup reports whether the server takes itself for the only primary of its group.
func (f *facts) leadsGroup() bool {
	primaries := slices.DeleteFunc(slices.Clone(f.group), func(m member) bool { return m.role != "PRIMARY" })
	return len(primaries) == 1 && primaries[0].uuid == f.uuid && primaries[0].state == "ONLINE"
}

func uuidOf(process string) string {
	uuid, _, _ := strings.Cut(process, " ")
	return uuid
}
