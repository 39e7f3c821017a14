// Package binlog_test reads the cluster's binary log with stock replicas, mysqlbinlog and a library.
package binlog_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

func TestMain(m *testing.M) { harness.Main(m) }

// cluster is a proxy over nodes with GTIDs, and a client in the database app.
type cluster struct {
	*harness.Conn
	t *testing.T
	// servers has the nodes, and then the spare servers.
	servers []*localnodes.Node
	nodes   []string
	proxy   *harness.Proxy
}

func startCluster(t *testing.T, nodes, spares int, flags ...string) *cluster {
	set := harness.StartLoggedNodes(t, nodes+spares, flags...)
	c := &cluster{t: t, servers: set.Nodes, nodes: harness.Addresses(set)[:nodes]}
	c.proxy = harness.StartProxy(t, c.nodes)
	c.Conn = harness.Connect(t, c.proxy.Address, "")
	c.Exec("CREATE DATABASE app", "USE app")
	return c
}

func (c *cluster) client() *harness.Conn { return harness.Connect(c.t, c.proxy.Address, "app") }

func (c *cluster) position() string { return c.Value("SELECT @@global.gtid_executed") }

// reader reads the log with the replication library.
type reader struct {
	t      *testing.T
	events *replication.BinlogStreamer
	// has is the GTID set of all that it has read, and place is its file and position.
	has   mysql.GTIDSet
	place mysql.Position
}

func newSyncer(t *testing.T, address, user string) *replication.BinlogSyncer {
	host, portText, err := net.SplitHostPort(address)
	require.NoError(t, err)
	port, err := strconv.ParseUint(portText, 10, 16)
	require.NoError(t, err)
	syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID: 1 + rand.Uint32N(1000), Flavor: mysql.MySQLFlavor, Host: host, Port: uint16(port), User: user,
		VerifyChecksum: true, DisableRetrySync: true, Logger: slog.New(slog.DiscardHandler), EventCacheCount: 16,
	})
	t.Cleanup(syncer.Close)
	return syncer
}

func parseSet(t *testing.T, text string) mysql.GTIDSet {
	set, err := mysql.ParseMysqlGTIDSet(text)
	require.NoError(t, err)
	return set
}

func readFrom(t *testing.T, address, position string) *reader {
	events, err := newSyncer(t, address, "root").StartSyncGTID(parseSet(t, position))
	require.NoError(t, err)
	return &reader{t: t, events: events, has: parseSet(t, position)}
}

func readAt(t *testing.T, address string, place mysql.Position) *reader {
	events, err := newSyncer(t, address, "root").StartSync(place)
	require.NoError(t, err)
	return &reader{t: t, events: events, has: parseSet(t, "")}
}

func (r *reader) event() (*replication.BinlogEvent, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	return r.events.GetEvent(ctx)
}

// failure returns the error that ends the stream.
func (r *reader) failure() string {
	for {
		if _, err := r.event(); err != nil {
			return err.Error()
		}
	}
}

// transaction returns the next one as text: its statement, or its changes with semicolons between them.
func (r *reader) transaction() string {
	var id string
	var changes []string
	for done := false; !done; {
		next, err := r.event()
		require.NoError(r.t, err)
		r.place.Pos = max(r.place.Pos, next.Header.LogPos)
		switch e := next.Event.(type) {
		case *replication.RotateEvent:
			r.place = mysql.Position{Name: string(e.NextLogName), Pos: uint32(e.Position)}
		case *replication.GTIDEvent:
			set, err := e.GTIDNext()
			require.NoError(r.t, err)
			require.False(r.t, r.has.Contain(set), "%s came twice", set)
			id = set.String()
		case *replication.RowsEvent:
			changes = append(changes, describeRows(e)...)
		case *replication.XIDEvent:
			done = true
		case *replication.QueryEvent:
			sql := strings.Join(strings.Fields(string(e.Query)), " ")
			if done = sql != "BEGIN"; done && sql != "COMMIT" {
				changes = append(changes, sql)
			}
		}
	}
	require.NoError(r.t, r.has.Update(id))
	return strings.Join(changes, "; ")
}

func describeRows(e *replication.RowsEvent) (changes []string) {
	for i := 0; i < len(e.Rows); i++ {
		change := fmt.Sprintf("%s %s %s", e.Type(), e.Table.Table, describeRow(e.Rows[i]))
		if e.Type() == replication.EnumRowsEventTypeUpdate {
			i++
			change += " to " + describeRow(e.Rows[i])
		}
		changes = append(changes, change)
	}
	return changes
}

// describeRow leaves out the contents of BLOB and TEXT columns.
func describeRow(row []any) string {
	for i, field := range row {
		if _, isBlob := field.([]byte); isBlob {
			row[i] = "..."
		}
	}
	return fmt.Sprint(row)
}

// until returns the transactions that are not empty, up to a position.
func (r *reader) until(position string) (transactions []string) {
	for end := parseSet(r.t, position); !r.has.Contain(end); {
		if text := r.transaction(); text != "" {
			transactions = append(transactions, text)
		}
	}
	return transactions
}

// next returns the next transaction that is not empty.
func (r *reader) next() (text string) {
	for text == "" {
		text = r.transaction()
	}
	return text
}

// idsByNode returns, for each node, some ids that belong on it.
func (c *cluster) idsByNode() (ids [][]string) {
	c.Exec("CREATE TABLE probe (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		harness.InsertRows("probe", 60, func(i int) string { return fmt.Sprint(i + 1) }))
	for _, node := range c.nodes {
		var own []string
		for _, row := range harness.Connect(c.t, node, c.Value("SELECT DATABASE()")).Rows("SELECT id FROM probe ORDER BY id") {
			own = append(own, row[0])
		}
		ids = append(ids, own)
	}
	c.Exec("DROP TABLE probe")
	return ids
}
