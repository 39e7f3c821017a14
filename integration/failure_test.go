package integration

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
	"github.com/shoal-sql/shoal/internal/wire"
)

// ownNodes starts servers for a test that would disturb the shared ones.
func ownNodes(t *testing.T, count int) *localnodes.Set {
	set, err := localnodes.Start(t.Context(), t.TempDir(), count)
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	return set
}

func TestADeadNodeIsNamedAndUsedAgain(t *testing.T) {
	set := ownNodes(t, 2)
	c := connect(t, startProxy(t, addresses(set)).address, "")
	const scatter = "SELECT id FROM t"
	c.exec("CREATE DATABASE d", "USE d", "CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8)", scatter)

	second := set.Nodes[1]
	second.Kill()
	for range 2 {
		require.Contains(t, c.fails(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, scatter), second.Address())
		require.Len(t, c.rows("SHOW TABLES"), 1, "the home node still serves")
	}
	require.NoError(t, second.Start(t.Context()))
	require.Len(t, c.rows(scatter), 8)

	// A restart between two statements costs neither of them, though the pool's connections are dead.
	set.Nodes[0].Kill()
	require.NoError(t, set.Nodes[0].Start(t.Context()))
	require.Len(t, c.rows(scatter), 8)
}

func TestABadHandshakeCostsOnlyItsConnection(t *testing.T) {
	proxy := startProxy(t, rig.nodes)
	bystander := connect(t, proxy.address, "")
	cutShort := "\x00\x82\x18\x00" + strings.Repeat("\x00", 28) + "root"
	for _, response := range []string{"", "x", cutShort, strings.Repeat("x", 200<<10)} {
		socket, err := net.Dial("tcp", proxy.address)
		require.NoError(t, err)
		require.NoError(t, socket.SetDeadline(time.Now().Add(eventually)))
		conn := wire.NewConn(socket, 1024, 1024)
		_, err = conn.ReadPacket()
		require.NoError(t, err)
		_, _ = conn.WritePacket([]byte(response)), conn.Flush() // the proxy may hang up first
		reply, _ := io.ReadAll(socket)
		require.True(t, len(reply) == 0 || reply[4] == mysql.ERR_HEADER, "%q", reply)
		require.NoError(t, socket.Close())
		require.Equal(t, "1", bystander.value("SELECT 1"))
	}
	require.NotContains(t, proxy.log(), "panic")
	require.Equal(t, "1", connect(t, proxy.address, "").value("SELECT 1"))
}
