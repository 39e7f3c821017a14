package faults

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/wire"
)

func TestADeadNodeIsNamedAndUsedAgain(t *testing.T) {
	set := harness.StartNodes(t, 2)
	c := harness.Connect(t, harness.StartProxy(t, harness.Addresses(set)).Address, "")
	const scatter = "SELECT id FROM t"
	c.Exec("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8)", scatter)

	second := set.Nodes[1]
	second.Kill()
	for range 2 {
		require.Contains(t, c.Fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, scatter), second.Address())
		require.Len(t, c.Rows("SHOW TABLES"), 1, "the home node still serves")
	}
	require.NoError(t, second.Start(t.Context()))
	require.Len(t, c.Rows(scatter), 8)

	// A restart between two statements fails neither, although the pooled connections are dead.
	set.Nodes[0].Kill()
	require.NoError(t, set.Nodes[0].Start(t.Context()))
	require.Len(t, c.Rows(scatter), 8)
}

func TestABadHandshakeCostsOnlyItsConnection(t *testing.T) {
	proxy := harness.StartProxy(t, harness.Nodes())
	bystander := harness.Connect(t, proxy.Address, "")
	cutShort := "\x00\x82\x18\x00" + strings.Repeat("\x00", 28) + "root"
	for _, response := range []string{"", "x", cutShort, strings.Repeat("x", 200<<10)} {
		socket, err := net.Dial("tcp", proxy.Address)
		require.NoError(t, err)
		require.NoError(t, socket.SetDeadline(time.Now().Add(harness.Timeout)))
		conn := wire.NewConn(socket, 1024, 1024)
		_, err = conn.ReadPacket()
		require.NoError(t, err)
		_, _ = conn.WritePacket([]byte(response)), conn.Flush() // the proxy may hang up first
		reply, _ := io.ReadAll(socket)
		require.True(t, len(reply) == 0 || reply[4] == mysql.ERR_HEADER, "%q", reply)
		require.NoError(t, socket.Close())
		require.Equal(t, "1", bystander.Value("SELECT 1"))
	}
	require.NotContains(t, proxy.Log(), "panic")
	require.Equal(t, "1", harness.Connect(t, proxy.Address, "").Value("SELECT 1"))
}
