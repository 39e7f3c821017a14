package integration

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/wire"
)

func openDriver(t *testing.T, address, database, options string) *sql.DB {
	t.Helper()
	db, err := sql.Open("mysql", fmt.Sprintf("root@tcp(%s)/%s?%s", address, database, options))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// The Go driver asks for CLIENT_DEPRECATE_EOF, which the tests' own client does not.
func TestTheGoDriver(t *testing.T) {
	for _, options := range []string{
		"", "compress=true", "interpolateParams=true", "tls=skip-verify&compress=true&maxAllowedPacket=65536",
	} {
		w := newTwin(t)
		db := openDriver(t, rig.proxy.address, w.database, "parseTime=true&multiStatements=true&"+options)
		_, err := db.Exec(
			"CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, at DATETIME(6), data LONGBLOB) PARTITION BY KEY(id)")
		require.NoError(t, err, options)
		at, blobs := time.Date(2024, 2, 29, 1, 2, 3, 456000, time.UTC), [][]byte{
			{}, []byte("'\\\xff"), make([]byte, 300_000), make([]byte, 300_000),
		}
		_, _ = rand.Read(blobs[3])
		tx, err := db.Begin()
		require.NoError(t, err)
		t.Cleanup(func() { _ = tx.Rollback() })
		for n, blob := range blobs {
			result, err := tx.Exec("INSERT INTO t (at, data) VALUES (?, ?)", at, blob)
			require.NoError(t, err, options)
			id, _ := result.LastInsertId()
			require.EqualValues(t, n+1, id)
		}
		require.NoError(t, tx.Commit())
		for n, blob := range blobs {
			for _, query := range []string{
				"SELECT at, data FROM t WHERE id = ?", "SELECT at, data FROM t ORDER BY id <> ? LIMIT 1",
			} {
				var gotAt time.Time
				var got []byte
				require.NoError(t, db.QueryRow(query, n+1).Scan(&gotAt, &got), options)
				require.True(t, at.Equal(gotAt) && string(blob) == string(got), "%s with %s", query, options)
			}
		}
		rows, err := db.Query("SELECT COUNT(*) FROM t; SELECT id FROM t WHERE id = 2; SELECT nothing")
		require.NoError(t, err)
		for _, want := range []int{4, 2} {
			var got int
			require.True(t, rows.Next())
			require.NoError(t, rows.Scan(&got))
			require.Equal(t, want, got)
			rows.NextResultSet()
		}
		refusal, _ := errors.AsType[*driver.MySQLError](rows.Err())
		require.EqualValues(t, mysql.ER_BAD_FIELD_ERROR, refusal.Number)
	}
}

func TestTheMySQLClientsDialects(t *testing.T) {
	w := newTwin(t)
	w.check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO t VALUES (1), (2), (3), (4)")
	script := `query_attributes a 1 b "two"
		SELECT MD5(GROUP_CONCAT(id ORDER BY id)), LENGTH('` + strings.Repeat("x", 17<<20) + `') FROM t;
		SELECT id, REPEAT('ab', 40000) FROM t ORDER BY id;
		SET @gone = 1;
		resetconnection
		SELECT @gone IS NULL;
		SHOW STATUS LIKE 'Compression';`
	for _, algorithm := range []string{"uncompressed", "zlib", "zstd"} {
		flags := []string{
			w.database, "--compression-algorithms=" + algorithm, "--max-allowed-packet=64M", "--named-commands",
			"--ssl-mode=DISABLED", "-N",
		}
		want, got := runCLI(t, rig.reference, script, flags...), runCLI(t, rig.proxy.address, script, flags...)
		require.Contains(t, want, "Compression\tO")
		require.True(t, want == got, "with %s: %.300s", algorithm, got)
	}
}

func TestPipelinedCommandsAreAnsweredInOrder(t *testing.T) {
	w := newTwin(t)
	c := w.shoal
	c.exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)")
	const count = 300
	for i := range count {
		require.NoError(t, c.wire.Queue(mysql.COM_QUERY, fmt.Appendf(nil, "INSERT INTO t VALUES (%d)", i/2)))
	}
	c.send(mysql.COM_QUERY, "SELECT COUNT(*) FROM t")
	for i := range count {
		c.wire.NextReply()
		require.EqualValues(t, i%2*mysql.ER_DUP_ENTRY, c.receive().code())
	}
	c.wire.NextReply()
	require.Equal(t, [][]string{{"150"}}, c.receive().rows)
}

func TestSetOptionAndStatistics(t *testing.T) {
	c := connect(t, rig.proxy.address, "")
	c.fails(mysql.ER_PARSE_ERROR, "DO 1; DO 2")
	setOption := func(option string) error {
		c.send(mysql.COM_SET_OPTION, option)
		_, err := c.wire.ReadItem()
		return err
	}
	require.Equal(t, io.EOF, setOption("\x00\x00"))
	require.NotZero(t, c.exec("DO 1; DO 2").ok.Status&mysql.SERVER_MORE_RESULTS_EXISTS)
	require.Zero(t, c.receive().code())
	require.Equal(t, io.EOF, setOption("\x01\x00"))
	c.fails(mysql.ER_PARSE_ERROR, "DO 1; DO 2")
	require.ErrorContains(t, setOption("\x07\x00"), "1047")

	c.send(mysql.COM_STATISTICS, "")
	packet, err := c.wire.ReadPacket()
	require.NoError(t, err)
	require.Regexp(t, `^Uptime: \d+  Threads: [1-9]\d*  Questions: [1-9]`, string(packet))
}

func TestChangeUserStartsAfresh(t *testing.T) {
	w := newTwin(t)
	c := w.shoal
	changeUser := func(user, database string) answer {
		const latin1 = "\x08\x00"
		c.send(mysql.COM_CHANGE_USER, user+"\x00\x00"+database+"\x00"+latin1+mysql.AUTH_CACHING_SHA2_PASSWORD+"\x00")
		return c.receive()
	}
	id, p := c.value("SELECT CONNECTION_ID()"), c.prepare("DO 1")
	c.exec("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "CREATE TEMPORARY TABLE tmp (id INT)",
		"SET @v = 1, time_zone = '+03:00'",
		"DO GET_LOCK(DATABASE(), 0)", "BEGIN", "INSERT INTO t VALUES (1), (2), (3)")
	require.Zero(t, changeUser("root", w.database).code())
	require.Equal(t, [][]string{{id, null, "SYSTEM", "latin1", "0"}},
		c.rows("SELECT CONNECTION_ID(), @v, @@time_zone, @@character_set_client, COUNT(*) FROM t"))
	require.Equal(t, "1", c.value("SELECT IS_FREE_LOCK(DATABASE())"))
	c.fails(mysql.ER_NO_SUCH_TABLE, "SELECT * FROM tmp")
	require.EqualValues(t, mysql.ER_UNKNOWN_STMT_HANDLER, p.execute().code())

	require.EqualValues(t, mysql.ER_ACCESS_DENIED_ERROR, changeUser("nobody", "").code())
	_, err := c.wire.ReadPacket()
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

// firstReply connects without logging in, sends some bytes after the greeting, and returns the first error.
func firstReply(t *testing.T, address, sent string) error {
	socket, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer socket.Close()
	require.NoError(t, socket.SetDeadline(time.Now().Add(eventually)))
	node := wire.NewNode(socket)
	if _, err := node.ReadItem(); err != nil || sent == "" {
		return err
	}
	_, err = socket.Write([]byte(sent))
	require.NoError(t, err)
	rest, _ := io.ReadAll(socket)
	return errors.New(string(rest))
}

func TestLimitsOnConnections(t *testing.T) {
	proxy := startProxy(t, rig.nodes, "--max-connections", "2")
	require.ErrorContains(t, firstReply(t, proxy.address, "\x00\x00\x10\x01"), "Got a packet bigger than")
	require.ErrorContains(t, firstReply(t, proxy.address, "\x03\x00\x00\x01abc"), "Bad handshake")

	watcher := connect(t, proxy.address, "")
	connected := func(n string) func() bool {
		return func() bool { return watcher.rows("SHOW STATUS LIKE 'Threads_connected'")[0][1] == n }
	}
	require.Eventually(t, connected("1"), eventually, tick)
	idle := connect(t, proxy.address, "")
	require.ErrorContains(t, firstReply(t, proxy.address, ""), "1040")

	idle.exec("SET wait_timeout = 1")
	idle.wire.Restart()
	_, err := idle.wire.ReadReply()
	require.ErrorContains(t, err, "4031")
	require.Eventually(t, connected("1"), eventually, tick)
	require.NoError(t, firstReply(t, proxy.address, ""))
}

func TestPoolsStayWithinANodesMaxConnections(t *testing.T) {
	node := addresses(ownNodes(t, 1))
	admin := connect(t, node[0], "")
	admin.exec("SET GLOBAL max_connections = 30")
	proxy := startProxy(t, node)
	burst := func() {
		var clients []*connection
		for range 40 {
			clients = append(clients, connect(t, proxy.address, ""))
		}
		for _, c := range clients {
			c.send(mysql.COM_QUERY, "SELECT SLEEP(0.05)")
		}
		for _, c := range clients {
			require.Nil(t, c.receive().err)
		}
	}
	burst()
	require.Equal(t, "0", admin.rows("SHOW STATUS LIKE 'Connection_errors_max_connections'")[0][1])

	// When others fill the node, clients queue for the connections that there are.
	proxy.stop()
	admin.exec("SET GLOBAL max_connections = 100")
	proxy = startProxy(t, node)
	connect(t, proxy.address, "").exec("SELECT 1")
	admin.exec("SET GLOBAL max_connections = 12")
	burst()
	require.NotEqual(t, "0", admin.rows("SHOW STATUS LIKE 'Connection_errors_max_connections'")[0][1])
}

func TestSessionTracking(t *testing.T) {
	w := newTwin(t)
	ours, theirs := connect(t, rig.proxy.address, "", mysql.CLIENT_SESSION_TRACK), connect(t, rig.reference, "",
		mysql.CLIENT_SESSION_TRACK)
	for _, sql := range []string{
		"USE " + w.database, "SET time_zone = '+01:00'", "SET autocommit = 0", "SET character_set_client = latin1",
		"SET character_set_results = NULL",
		"SET auto_increment_increment = 2", "SET session_track_system_variables = 'auto_increment_increment'",
		"SET auto_increment_increment = 3, time_zone = '+02:00'",
	} {
		var replies []string
		for _, c := range []*connection{ours, theirs} {
			c.send(mysql.COM_QUERY, sql)
			packet, err := c.wire.ReadPacket()
			require.NoError(t, err)
			replies = append(replies, string(packet))
		}
		require.Equal(t, replies[1], replies[0], sql)
	}
}
