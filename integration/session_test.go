package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
)

// crowdedProxy has one connection to each node, so all its clients use the same ones.
func crowdedProxy(t *testing.T) string {
	return startProxy(t, rig.nodes, "--pool-size", "1").address
}

func TestClientsDoNotSeeEachOthersState(t *testing.T) {
	w, proxy := newTwin(t), crowdedProxy(t)
	const probe = `SELECT @v AS v, @@time_zone AS zone, @@sql_mode AS mode, @@collation_connection AS c,
		@@foreign_key_checks AS checks, @@lc_time_names AS locale, LAST_INSERT_ID() AS id, DATABASE() AS db`
	changed, plain, homeless := connect(t, proxy, w.database), connect(t, proxy, w.database), connect(t, proxy, "")
	wantPlain, wantHomeless := w.mysql.rows(probe), connect(t, rig.reference, "").rows(probe)
	changes := []string{
		"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "INSERT INTO t VALUES (NULL)",
		"SET @v = 1, time_zone = '+09:00', sql_mode = 'ANSI', NAMES latin1, foreign_key_checks = 0, lc_time_names = 'de_DE'",
	}
	changed.exec(changes...)
	w.mysql.exec(changes...)
	for range 3 {
		require.Equal(t, w.mysql.rows(probe), changed.rows(probe))
		require.Equal(t, wantPlain, plain.rows(probe))
		require.Equal(t, wantHomeless, homeless.rows(probe))
		homeless.fails(mysql.ER_NO_DB_ERROR, "SHOW TABLES")
	}

	changed.send(mysql.COM_RESET_CONNECTION, "")
	require.Nil(t, changed.receive().err)
	require.Equal(t, wantPlain, changed.rows(probe))
}

// Whatever a client may set must be set again on other connections, and undone for other clients.
func TestEverySessionVariableIsCarriedAndUndone(t *testing.T) {
	w, proxy := newTwin(t), crowdedProxy(t)
	setter, other, accepted := connect(t, proxy, w.database), connect(t, proxy, w.database), 0
	for _, row := range w.mysql.rows("SHOW SESSION VARIABLES") {
		sql := fmt.Sprintf("SET SESSION %s = @@session.%[1]s", row[0])
		got := setter.ask(sql)
		if got.code() != mysql.ER_NOT_SUPPORTED_YET {
			require.Empty(t, difference(sql, got, w.mysql.ask(sql)), sql)
		}
		if got.err == nil {
			accepted++
			require.Nil(t, setter.ask("SHOW TABLES").err, sql)
			require.Nil(t, other.ask("SHOW TABLES").err, sql)
		}
	}
	require.Greater(t, accepted, 100)
}

func TestFoundRowsIsPerClient(t *testing.T) {
	w, proxy := newTwin(t), crowdedProxy(t)
	matching, changing := connect(t, proxy, w.database, mysql.CLIENT_FOUND_ROWS), connect(t, proxy, w.database)
	changing.exec("CREATE TABLE t (a INT)", "INSERT INTO t VALUES (1)")
	for range 2 {
		require.EqualValues(t, 1, matching.exec("UPDATE t SET a = 1").ok.AffectedRows)
		require.EqualValues(t, 0, changing.exec("UPDATE t SET a = 1").ok.AffectedRows)
	}
}

func TestADatabaseDroppedUnderAClient(t *testing.T) {
	w := newTwin(t)
	other := &twin{t: t, shoal: connect(t, rig.proxy.address, w.database), mysql: connect(t, rig.reference, w.database)}
	w.check("SHOW TABLES")
	other.check("DROP DATABASE "+w.database, "SELECT DATABASE() AS db", "SHOW TABLES")
	w.check("SELECT 1", "SHOW TABLES")
	other.check("CREATE DATABASE "+w.database+" CHARACTER SET latin1", "SHOW TABLES")
	w.check("CREATE TABLE t (a CHAR(1)) PARTITION BY KEY(a)", "INSERT INTO t VALUES ('a'), ('b')",
		"SHOW FULL COLUMNS FROM t", "SELECT * FROM t")
}

func TestChoosingADatabase(t *testing.T) {
	w := newTwin(t)
	name := w.database + "_é"
	w.check("CREATE DATABASE "+name, "SET NAMES latin1", "USE `"+w.database+"_\xe9`", "SHOW TABLES",
		"SET NAMES utf8mb4", "DROP DATABASE "+name)
	for _, name := range []string{"", "missing", "bad ", w.database} {
		w.shoal.send(mysql.COM_INIT_DB, name)
		w.mysql.send(mysql.COM_INIT_DB, name)
		require.Equal(t, w.mysql.receive().err, w.shoal.receive().err)
	}
	w.check("SHOW TABLES")
}

func TestFactsOfTheConnection(t *testing.T) {
	w := newTwin(t)
	require.Equal(t, [][]string{{fmt.Sprint(w.shoal.id), "root@127.0.0.1"}},
		w.shoal.rows("SELECT CONNECTION_ID(), USER()"))
	const facts = "SELECT ROW_COUNT() AS r, LAST_INSERT_ID() AS id"
	w.check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "INSERT INTO t VALUES (NULL), (NULL)", facts,
		"INSERT INTO t VALUES (50)", facts, "SELECT * FROM t", "SELECT FOUND_ROWS() AS found", facts)
}

func TestOddStatements(t *testing.T) {
	w := newTwin(t)
	w.check("", " ; ", "--", "# comment", "/*M!100100 SELECT 1 */", "; SELECT 1", "SELECT 1;; ", "SELECT 1; -- done",
		"select $$", "'SELECT'")
	w.refused("SELECT " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000))
	require.NotZero(t,
		w.shoal.exec("SET sql_mode = 'NO_BACKSLASH_ESCAPES'").ok.Status&mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED)
}

func TestSeveralStatementsInOneQuery(t *testing.T) {
	for _, address := range []string{rig.reference, rig.proxy.address} {
		c := connect(t, address, "", mysql.CLIENT_MULTI_STATEMENTS, mysql.CLIENT_MULTI_RESULTS)
		require.NotZero(t,
			c.exec("SET @a = 1; SELECT @a AS a; SELEKT; SET @a = 2").ok.Status&mysql.SERVER_MORE_RESULTS_EXISTS)
		second := c.receive()
		require.Equal(t, [][]string{{"1"}}, second.rows)
		require.NotZero(t, second.ok.Status&mysql.SERVER_MORE_RESULTS_EXISTS)
		require.EqualValues(t, mysql.ER_PARSE_ERROR, c.receive().code())
		last := c.exec("SELECT @a AS a;")
		require.Equal(t, [][]string{{"1"}}, last.rows)
		require.Zero(t, last.ok.Status&mysql.SERVER_MORE_RESULTS_EXISTS)
	}
}

func TestOtherCommands(t *testing.T) {
	w := newTwin(t)
	w.check("CREATE TABLE t (a INT, b TEXT) PARTITION BY KEY(a)")
	for command, want := range map[byte]uint16{
		mysql.COM_PING: 0, mysql.COM_FIELD_LIST: mysql.ER_NO_SUCH_TABLE, 0x7f: mysql.ER_UNKNOWN_COM_ERROR,
	} {
		w.shoal.send(command, "missing\x00")
		require.Equal(t, want, w.shoal.receive().code(), "command %d", command)
	}
	w.shoal.send(mysql.COM_FIELD_LIST, "t\x00")
	columns, err := w.shoal.wire.ReadColumns(0)
	require.NoError(t, err)
	require.Equal(t, []string{"a integer", "b string"}, headings(columns))
}

func TestPacketsBeyondOneFrame(t *testing.T) {
	w := newTwin(t)
	w.check("CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT) PARTITION BY KEY(id)")
	// With its length in front, the first body fills a frame exactly.
	for id, size := range []int{1<<24 - 5, 17 << 20} {
		w.check(fmt.Sprintf("INSERT INTO t VALUES (%d, '%s')", id, strings.Repeat("x", size)))
		require.Len(t, w.shoal.value(fmt.Sprint("SELECT body FROM t WHERE id = ", id)), size)
	}
	w.check("SELECT id, body FROM t")
	w.shoal.fails(mysql.ER_NET_PACKET_TOO_LARGE, strings.Repeat(" ", 64<<20))
}
