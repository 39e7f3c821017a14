package catalog

import (
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// LoggedStatements is the table through which a schema change reaches the cluster's binary log.
const LoggedStatements = "catalog_logged_statements"

// NodeLog says which of a server's transactions are the cluster's. A node that the cluster began with has none until it
// is drained.
type NodeLog struct {
	// Earlier is the GTID set that the server had when it joined.
	Earlier string
	// Drained says that it has left, with the GTID set Last. Server is where its log can still be read.
	Drained bool
	Last    string
	Server  StoredNode
}

// NodeLogs returns the logs by the ids of their nodes.
func (db Store) NodeLogs(ctx context.Context) (map[int]NodeLog, error) {
	rows, err := db.Query(ctx, "SELECT node_id, earlier_gtids, last_gtids IS NOT NULL, last_gtids, address, user, "+
		"password FROM shoal.catalog_node_logs")
	logs := map[int]NodeLog{}
	for _, row := range rows {
		var id int
		var l NodeLog
		err := row.Scan(&id, &l.Earlier, &l.Drained, &l.Last, &l.Server.Address, &l.Server.User, &l.Server.Password)
		if err != nil {
			return nil, err
		}
		logs[id] = l
	}
	return logs, err
}

// BeginLog returns the edit that leaves out all that a joining server has logged so far.
func BeginLog(ctx context.Context, conns *shards.Conns, server, id int) (Edit, error) {
	executed, err := executedOn(ctx, conns, server)
	fields := fmt.Sprintf("%d, %s, NULL, '', '', ''", id, executed)
	return Edit("REPLACE INTO shoal.catalog_node_logs VALUES (" + fields + ")"), err
}

// EndLog returns the edit that leaves out all that a drained server logs from now on.
func EndLog(ctx context.Context, conns *shards.Conns, server, id int, node StoredNode) (Edit, error) {
	executed, err := executedOn(ctx, conns, server)
	fields := fmt.Sprintf("last_gtids = %s, address = %s, user = %s, password = X'%X'",
		executed, types.TextSQL(node.Address), types.TextSQL(node.User), node.Password)
	return Edit(fmt.Sprintf("INSERT INTO shoal.catalog_node_logs SET node_id = %d, earlier_gtids = '', %s "+
		"ON DUPLICATE KEY UPDATE %[2]s", id, fields)), err
}

// executedOn returns a server's GTID set as a literal.
func executedOn(ctx context.Context, conns *shards.Conns, server int) (literal string, err error) {
	var executed string
	if conns.Dialect().Features().ReadableBinlog {
		err = conns.FetchRow(ctx, shards.On(server), "SELECT @@global.gtid_executed", &executed)
	}
	return types.TextSQL(executed), err
}
