package sysview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// lockTable is a system table whose rows are gathered from all nodes.
type lockTable struct {
	// clients maps each column with a connection's id to the columns that describe that connection.
	clients map[string]clientColumns
	// needsProcess says that MySQL asks for the privilege PROCESS as the table is read.
	needsProcess bool
}

// clientColumns names columns in lower case. Any may be empty.
type clientColumns struct{ query, user, host, account, killQuery, killConnection string }

var (
	blocker = clientColumns{
		query: "blocking_query", account: "blocking_account",
		killQuery: "sql_kill_blocking_query", killConnection: "sql_kill_blocking_connection",
	}
	waits = lockTable{needsProcess: true, clients: map[string]clientColumns{
		"waiting_pid": {query: "waiting_query", account: "waiting_account"}, "blocking_pid": blocker,
	}}
)

var lockTables = map[string]lockTable{
	"information_schema.innodb_trx": {
		needsProcess: true, clients: map[string]clientColumns{"trx_mysql_thread_id": {query: "trx_query"}},
	},
	"performance_schema.threads": {clients: map[string]clientColumns{
		"processlist_id": {query: "processlist_info", user: "processlist_user", host: "processlist_host"},
	}},
	"performance_schema.data_locks":      {},
	"performance_schema.data_lock_waits": {},
	"performance_schema.metadata_locks":  {},
	"sys.innodb_lock_waits":              waits,
	"sys.x$innodb_lock_waits":            waits,
	"sys.schema_table_lock_waits":        waits,
	"sys.x$schema_table_lock_waits":      waits,
	// Only MariaDB has these.
	"information_schema.innodb_locks":      {needsProcess: true},
	"information_schema.innodb_lock_waits": {needsProcess: true},
}

// maxLockRows bounds the rows of one table, which all go to the home node in one statement.
const maxLockRows = 50_000

// lockTableQuery returns the query for a lock table with the rows of all nodes. A node that does not answer is left out
// with a warning.
func (v *Views) lockTableQuery(c *stmt.Context, name string) (string, error) {
	table := lockTables[name]
	if table.needsProcess {
		if err := c.RequireAny("PROCESS"); err != nil {
			return "", err
		}
	}
	columns, err := c.Describe([]byte("SELECT * FROM " + name))
	if err != nil {
		return "", err
	}
	settings := shards.ServiceSettings.WithVariables(map[string]string{
		"time_zone": c.Settings.Relay.Variable("time_zone"),
	})
	before := table.holders(c)
	byNode, failures := v.survey(c.Ctx, c.Catalog.Snapshot(), settings,
		fmt.Sprint("SELECT * FROM ", name, " LIMIT ", maxLockRows+1))
	// A connection that has changed hands meanwhile is nobody's, so that a KILL cannot hit a bystander.
	holders := table.holders(c)
	maps.DeleteFunc(holders, func(id uint64, p registry.Process) bool { return before[id].ID != p.ID })
	if c.Ctx.Err() != nil || failures[shards.MetadataStore.Node()] != nil {
		return "", cmp.Or(failures...)
	}
	var rows [][]*string
	for node, found := range byNode {
		if failures[node] != nil {
			c.Warn(sqlerr.From(failures[node]).AsWarning())
		}
		for _, row := range found {
			rows = append(rows, table.inCluster(columns, row, node, holders))
		}
	}
	if len(rows) > maxLockRows {
		return "", sqlerr.Unsupported("more than %d rows in %s: read sys.innodb_lock_waits, or ask the nodes",
			maxLockRows, name)
	}
	declared := make([]string, len(columns))
	for i, column := range columns {
		declared[i] = "`" + column.Name + "` " + lockColumnType(column)
	}
	return "SELECT * FROM " + TableOf(declared, rows) + " report", nil
}

// holders returns the clients of all proxies by the [registry.NodeConnectionID] of their connections.
func (t lockTable) holders(c *stmt.Context) map[uint64]registry.Process {
	holders := map[uint64]registry.Process{}
	if t.clients == nil {
		return holders
	}
	for _, p := range c.Clients.Processes(c.Ctx, func(sqlerr.Warning) {}) { // those clients keep the nodes' ids
		for node, connection := range p.Connections {
			if connection != 0 {
				holders[registry.NodeConnectionID(node, uint64(connection))] = p
			}
		}
	}
	return holders
}

// idsPerNode keeps the ids of transactions and threads apart. Those of the home node stay as they are, so they can be
// joined with its other tables.
const idsPerNode = 1_000_000_000_000_000

// inCluster returns a node's row with ids that are unique in the cluster, and with clients in place of connections.
func (t lockTable) inCluster(
	columns []wire.Column, row shards.Row, node int, holders map[uint64]registry.Process,
) []*string {
	fields, places := make([]*string, len(row)), map[string]int{}
	for i, field := range row {
		name := strings.ToLower(columns[i].Name)
		places[name] = i
		if field == nil {
			continue
		}
		text := string(field)
		_, isConnection := t.clients[name]
		hasSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
		if id, err := strconv.ParseUint(text, 10, 64); err == nil && !isConnection &&
			slices.ContainsFunc([]string{"trx_id", "transaction_id", "thread_id"}, hasSuffix) {
			text = strconv.FormatUint(uint64(node)*idsPerNode+id, 10)
		} else if hasSuffix("lock_id") && node > 0 {
			text += "@" + strconv.Itoa(node)
		}
		fields[i] = &text
	}
	set := func(name string, value *string) {
		if at, ok := places[name]; ok {
			fields[at] = value
		}
	}
	for column, described := range t.clients {
		connection, _ := strconv.ParseUint(row.Text(places[column]), 10, 64)
		if connection == 0 { // a background thread, or a prepared branch without a connection
			continue
		}
		id := registry.NodeConnectionID(node, connection)
		if client, ok := holders[id]; ok {
			id = uint64(client.ID)
			host := client.Host[:max(strings.LastIndexByte(client.Host, ':'), 0)]
			set(described.query, client.SQL)
			set(described.user, &client.User)
			set(described.host, &host)
			set(described.account, new(client.User+"@"+host))
		}
		set(column, new(fmt.Sprint(id)))
		set(described.killQuery, new(fmt.Sprint("KILL QUERY ", id)))
		set(described.killConnection, new(fmt.Sprint("KILL ", id)))
	}
	return fields
}

func lockColumnType(column wire.Column) string {
	switch column.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		if column.Flags&mysql.UNSIGNED_FLAG != 0 {
			return "BIGINT UNSIGNED"
		}
		return "BIGINT"
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return "DATETIME"
	case mysql.MYSQL_TYPE_TIME:
		return "TIME"
	}
	return "MEDIUMTEXT CHARACTER SET utf8mb4"
}
