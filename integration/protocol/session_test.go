package protocol

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// crowdedProxy has one connection to each node, so all its clients use the same ones.
func crowdedProxy(t *testing.T) string {
	return harness.StartProxy(t, harness.Nodes(), "--pool-size", "1").Address
}

func TestClientsDoNotSeeEachOthersState(t *testing.T) {
	w, proxy := harness.NewTwin(t), crowdedProxy(t)
	const probe = `SELECT @v AS v, @@time_zone AS zone, @@sql_mode AS mode, @@collation_connection AS c,
		@@foreign_key_checks AS checks, @@lc_time_names AS locale, LAST_INSERT_ID() AS id, DATABASE() AS db`
	changed := harness.Connect(t, proxy, w.Database)
	plain := harness.Connect(t, proxy, w.Database)
	homeless := harness.Connect(t, proxy, "")
	wantPlain, wantHomeless := w.MySQL.Rows(probe), harness.Connect(t, harness.Reference(), "").Rows(probe)
	changes := []string{
		"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "INSERT INTO t VALUES (NULL)",
		"SET @v = 1, time_zone = '+09:00', sql_mode = 'ANSI', NAMES latin1, foreign_key_checks = 0, lc_time_names = 'de_DE'",
	}
	changed.Exec(changes...)
	w.MySQL.Exec(changes...)
	for range 3 {
		require.Equal(t, w.MySQL.Rows(probe), changed.Rows(probe))
		require.Equal(t, wantPlain, plain.Rows(probe))
		require.Equal(t, wantHomeless, homeless.Rows(probe))
		homeless.Fails(mysql.ER_NO_DB_ERROR, "SHOW TABLES")
	}

	changed.Send(mysql.COM_RESET_CONNECTION, "")
	require.Nil(t, changed.Receive().Err)
	require.Equal(t, wantPlain, changed.Rows(probe))
}

func TestAResetGivesTheServersDefaults(t *testing.T) {
	const script = "resetconnection\nSELECT @@character_set_client, @@character_set_results, @@collation_connection, @@sql_mode;"
	flags := []string{"--default-character-set=latin1", "--ignore-spaces", "--named-commands"}
	require.Equal(t, harness.RunCLI(t, harness.Reference(), script, flags...),
		harness.RunCLI(t, harness.SharedProxy().Address, script, flags...))
}

func TestQueryAttributesAreNotTakenForAbsent(t *testing.T) {
	w := harness.NewTwin(t)
	w.Shoal.Exec("CREATE TABLE t (tag TEXT)",
		"CREATE PROCEDURE tags() INSERT INTO t VALUES (mysql_query_attribute_string('tag'))")
	w.Refused("SELECT MYSQL_QUERY_ATTRIBUTE_STRING('tag')", "CALL tags()",
		"CREATE TRIGGER tags BEFORE INSERT ON t FOR EACH ROW SET NEW.tag = mysql_query_attribute_string('tag')")
}

// Whatever a client may set must be set again on other connections, and undone for other clients.
func TestEverySessionVariableIsCarriedAndUndone(t *testing.T) {
	w, proxy := harness.NewTwin(t), crowdedProxy(t)
	setter, other, accepted := harness.Connect(t, proxy, w.Database), harness.Connect(t, proxy, w.Database), 0
	for _, row := range w.MySQL.Rows("SHOW SESSION VARIABLES") {
		sql := fmt.Sprintf("SET SESSION %s = @@session.%[1]s", row[0])
		got := setter.Ask(sql)
		if got.Code() != mysql.ER_NOT_SUPPORTED_YET {
			require.Empty(t, harness.Difference(sql, got, w.MySQL.Ask(sql)), sql)
		}
		if got.Err == nil {
			accepted++
			require.Nil(t, setter.Ask("SHOW TABLES").Err, sql)
			require.Nil(t, other.Ask("SHOW TABLES").Err, sql)
		}
	}
	require.Greater(t, accepted, 100)
}

func TestFoundRowsIsPerClient(t *testing.T) {
	w, proxy := harness.NewTwin(t), crowdedProxy(t)
	matching := harness.Connect(t, proxy, w.Database, mysql.CLIENT_FOUND_ROWS)
	changing := harness.Connect(t, proxy, w.Database)
	changing.Exec("CREATE TABLE t (a INT)", "INSERT INTO t VALUES (1)")
	for range 2 {
		require.EqualValues(t, 1, matching.Exec("UPDATE t SET a = 1").OK.AffectedRows)
		require.EqualValues(t, 0, changing.Exec("UPDATE t SET a = 1").OK.AffectedRows)
	}
}

func TestADatabaseDroppedUnderAClient(t *testing.T) {
	w := harness.NewTwin(t)
	other := &harness.Twin{T: t, Shoal: w.Client(), MySQL: harness.Connect(t, harness.Reference(), w.Database)}
	w.Check("SHOW TABLES")
	other.Check("DROP DATABASE "+w.Database, "SELECT DATABASE() AS db", "SHOW TABLES")
	w.Check("SELECT 1", "SHOW TABLES")
	other.Check("CREATE DATABASE "+w.Database+" CHARACTER SET latin1", "SHOW TABLES")
	w.Check("CREATE TABLE t (a CHAR(1)) PARTITION BY KEY(a)", "INSERT INTO t VALUES ('a'), ('b')",
		"SHOW FULL COLUMNS FROM t", "SELECT * FROM t")
}

func TestChoosingADatabase(t *testing.T) {
	w := harness.NewTwin(t)
	name := w.Database + "_é"
	w.Check("CREATE DATABASE "+name, "SET NAMES latin1", "USE `"+w.Database+"_\xe9`", "SHOW TABLES",
		"SET NAMES utf8mb4", "DROP DATABASE "+name)
	for _, name := range []string{"", "missing", "bad ", w.Database} {
		w.Shoal.Send(mysql.COM_INIT_DB, name)
		w.MySQL.Send(mysql.COM_INIT_DB, name)
		require.Equal(t, w.MySQL.Receive().Err, w.Shoal.Receive().Err)
	}
	w.Check("SHOW TABLES")
}

func TestFactsOfTheConnection(t *testing.T) {
	w := harness.NewTwin(t)
	require.Equal(t, [][]string{{fmt.Sprint(w.Shoal.ID), "root@localhost"}},
		w.Shoal.Rows("SELECT CONNECTION_ID(), USER()"))
	const facts = "SELECT ROW_COUNT() AS r, LAST_INSERT_ID() AS id"
	w.Check("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "INSERT INTO t VALUES (NULL), (NULL)", facts,
		"INSERT INTO t VALUES (50)", facts, "SELECT * FROM t", "SELECT FOUND_ROWS() AS found", facts)
}

func TestOddStatements(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("", " ; ", "--", "# comment", "/*M!100100 SELECT 1 */", "; SELECT 1", "SELECT 1;; ", "SELECT 1; -- done",
		"select $$", "'SELECT'")
	w.Refused("SELECT " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000))
	require.NotZero(t,
		w.Shoal.Exec("SET sql_mode = 'NO_BACKSLASH_ESCAPES'").OK.Status&mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED)
}

func TestSeveralStatementsInOneQuery(t *testing.T) {
	for _, address := range []string{harness.Reference(), harness.SharedProxy().Address} {
		c := harness.Connect(t, address, "", mysql.CLIENT_MULTI_STATEMENTS, mysql.CLIENT_MULTI_RESULTS)
		require.NotZero(t,
			c.Exec("SET @a = 1; SELECT @a AS a; SELEKT; SET @a = 2").OK.Status&mysql.SERVER_MORE_RESULTS_EXISTS)
		second := c.Receive()
		require.Equal(t, [][]string{{"1"}}, second.Rows)
		require.NotZero(t, second.OK.Status&mysql.SERVER_MORE_RESULTS_EXISTS)
		require.EqualValues(t, mysql.ER_PARSE_ERROR, c.Receive().Code())
		last := c.Exec("SELECT @a AS a;")
		require.Equal(t, [][]string{{"1"}}, last.Rows)
		require.Zero(t, last.OK.Status&mysql.SERVER_MORE_RESULTS_EXISTS)
	}
}

func TestOtherCommands(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (a INT, b TEXT) PARTITION BY KEY(a)")
	for command, want := range map[byte]uint16{
		mysql.COM_PING: 0, mysql.COM_FIELD_LIST: mysql.ER_NO_SUCH_TABLE, 0x7f: mysql.ER_UNKNOWN_COM_ERROR,
	} {
		w.Shoal.Send(command, "missing\x00")
		require.Equal(t, want, w.Shoal.Receive().Code(), "command %d", command)
	}
	w.Shoal.Send(mysql.COM_FIELD_LIST, "t\x00")
	columns, err := w.Shoal.Wire.ReadColumns(0)
	require.NoError(t, err)
	require.Equal(t, []string{"a integer", "b string"}, harness.Headings(columns))
}

func TestPacketsBeyondOneFrame(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT) PARTITION BY KEY(id)")
	// With its length in front, the first body fills a frame exactly.
	for id, size := range []int{1<<24 - 5, 17 << 20} {
		w.Check(fmt.Sprintf("INSERT INTO t VALUES (%d, '%s')", id, strings.Repeat("x", size)))
		require.Len(t, w.Shoal.Value(fmt.Sprint("SELECT body FROM t WHERE id = ", id)), size)
	}
	w.Check("SELECT id, body FROM t")
	w.Shoal.Fails(mysql.ER_NET_PACKET_TOO_LARGE, strings.Repeat(" ", 64<<20))
}

func TestAVariableOfShoalsNeedsNoSpaceBeforeIt(t *testing.T) {
	t.Parallel()
	answer := harness.Client(t, "").Exec("SELECT@@shoal_snapshot, ''<@@shoal_snapshot, '' < @@shoal_snapshot")
	require.Equal(t, [][]string{{"default", "1", "1"}}, answer.Rows)
	var names []string
	for _, column := range answer.Columns {
		names = append(names, column.Name)
	}
	require.Equal(t, []string{"@@shoal_snapshot", "''<@@shoal_snapshot", "'' < @@shoal_snapshot"}, names)
}
