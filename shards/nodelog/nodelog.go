// Package nodelog checks that a node's binary log can be read, and connects a binlog reader to it.
package nodelog

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Fault returns why a node's binary log does not show all changes of rows, or nothing if it does.
func Fault(ctx context.Context, conns *shards.Conns, node shards.Target) (string, error) {
	if d := conns.Dialect(); !d.Features().ReadableBinlog {
		return "is " + d.Name() + ", whose binary log Shoal does not read", nil
	}
	defer conns.TakeWarnings()
	fault, err := findFault(ctx, conns, node)
	if sqlerr.Is(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR) {
		return "does not give Shoal's account REPLICATION SLAVE and REPLICATION CLIENT", nil
	}
	return fault, err
}

func findFault(ctx context.Context, conns *shards.Conns, node shards.Target) (fault string, err error) {
	err = conns.FetchRow(ctx, node, `SELECT CASE WHEN NOT @@global.log_bin THEN 'has no binary log'
		WHEN @@global.binlog_format <> 'ROW' THEN 'has a binlog_format other than ROW'
		WHEN @@global.binlog_row_image = 'MINIMAL' THEN 'has binlog_row_image = MINIMAL' ELSE '' END`, &fault)
	if err != nil || fault != "" {
		return fault, err
	}
	_, filtered, err := logStatus(ctx, conns, node)
	if err != nil {
		return "", err
	}
	// This takes the same privilege as reading the log.
	if _, err := conns.Fetch(ctx, node, "SHOW REPLICAS"); err != nil {
		return "", err
	}
	var ordered bool
	err = conns.FetchRow(ctx, node, "SELECT @@binlog_order_commits", &ordered)
	switch {
	case err != nil:
		return "", err
	case filtered:
		return "filters its binary log by database", nil
	case !ordered:
		return "has binlog_order_commits off", nil
	}
	return "", nil
}

// logStatus returns the position after a node's last event, and whether its log leaves out some databases.
func logStatus(
	ctx context.Context, conns *shards.Conns, node shards.Target,
) (last mysql.Position, filtered bool, err error) {
	shown, err := conns.Fetch(ctx, node, "SHOW BINARY LOG STATUS")
	if sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		shown, err = conns.Fetch(ctx, node, "SHOW MASTER STATUS") // before MySQL 8.2
	}
	if err != nil {
		return last, false, err
	}
	if len(shown.Rows) == 0 {
		return last, false, errors.New("a node has lost its binary log")
	}
	var offset uint64
	var included, ignored string
	err = shown.Rows[0].Scan(&last.Name, &offset, &included, &ignored)
	last.Pos = uint32(offset)
	return last, included != "" || ignored != "", err
}

// End returns the position after a node's last event.
func End(ctx context.Context, conns *shards.Conns, node shards.Target) (mysql.Position, error) {
	last, _, err := logStatus(ctx, conns, node)
	return last, err
}

const heartbeat = 10 * time.Second

// Config returns the settings of a reader of the server that a connection leads to. It connects only once. The caller
// must add a handler for the events.
func Config(
	ctx context.Context, conns *shards.Conns, node shards.Target, account shards.Node,
) (config replication.BinlogSyncerConfig, err error) {
	server, encryption, err := conns.Route(ctx, node)
	if err != nil {
		return config, err
	}
	host, portText, err := net.SplitHostPort(server)
	if err != nil {
		return config, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	dialled := false
	return replication.BinlogSyncerConfig{
		ServerID:                1<<31 | rand.Uint32(),
		Flavor:                  mysql.MySQLFlavor,
		Host:                    host,
		Port:                    uint16(port),
		User:                    account.User,
		Password:                account.Password,
		TLSConfig:               encryption,
		TimestampStringLocation: time.UTC,
		HeartbeatPeriod:         heartbeat,
		ReadTimeout:             6 * heartbeat,
		DisableRetrySync:        true,
		Logger:                  slog.New(slog.DiscardHandler),
		EventCacheCount:         1,
		// The library's own queries would otherwise be under the node's default limits.
		Option: func(c *client.Conn) error {
			_, err := c.Execute("SET sql_big_selects = 1, sql_select_limit = 1000, max_execution_time = 0")
			return err
		},
		// The library dials again only to KILL its first connection. After a restart of the node, that id may be
		// another client's.
		Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
			if dialled {
				return nil, net.ErrClosed
			}
			dialled = true
			return (&net.Dialer{Timeout: heartbeat}).DialContext(ctx, network, address)
		},
	}, err
}
