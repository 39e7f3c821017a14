package integration

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

func describedTwin(t *testing.T) *twin {
	w := newTwin(t)
	var rows []string
	for i := range 200 {
		rows = append(rows, fmt.Sprintf("(%d, 'é%d', %[1]d / 7)", i%3, i))
	}
	w.check("CREATE TABLE spread (id INT AUTO_INCREMENT PRIMARY KEY, kind INT, name VARCHAR(9) UNIQUE, f DOUBLE, KEY (kind)) PARTITION BY KEY(id)",
		"CREATE TABLE copied (id INT AUTO_INCREMENT PRIMARY KEY) BROADCAST",
		"CREATE TABLE one (id INT PRIMARY KEY, j JSON)",
		"INSERT INTO spread (kind, name, f) VALUES "+strings.Join(rows, ", "), "INSERT INTO copied VALUES (), (), ()",
		`INSERT INTO one VALUES (1, '{"a": 1}')`)
	return w
}

func TestTheSchemaIsDescribedAsOneServers(t *testing.T) {
	w := describedTwin(t)
	w.check("ANALYZE TABLE spread, copied, one")
	const here = " WHERE table_schema = DATABASE()"
	w.check("SELECT table_name, table_rows, auto_increment FROM information_schema.tables"+here,
		"SELECT SUM(t.table_rows) FROM information_schema.TABLES AS t"+here+" AND table_rows > 100",
		"SELECT information_schema.tables.table_name, COUNT(*) FROM information_schema.tables JOIN information_schema.columns c USING (table_schema, table_name)"+
			here+" AND tables.table_rows = 200 GROUP BY 1",
		"SELECT table_name, table_rows FROM information_schema.partitions"+here,
		"SELECT index_name, cardinality FROM information_schema.statistics"+here+" AND table_name = 'spread'",
		"SELECT * FROM information_schema.columns"+here+
			" UNION SELECT * FROM information_schema.columns WHERE 0 ORDER BY 3, 5",
		"SELECT table_rows INTO @rows FROM information_schema.tables"+here+" AND table_name = 'spread'", "SELECT @rows",
		"SELECT column_name, @rows, ROW_COUNT() FROM information_schema.key_column_usage"+here,
		"SELECT nothing FROM information_schema.tables", "SHOW INDEX FROM spread", "SHOW KEYS IN "+w.database+
			".spread WHERE Cardinality = 200",
		"SHOW TABLE STATUS WHERE nothing", "SHOW TABLE STATUS FROM missing", "SHOW DATABASES LIKE 'sho%'",
		"SELECT COUNT(*) FROM information_schema.tables WHERE table_schema LIKE 'sho%'",
		"CHECKSUM TABLE spread, copied, missing, one", "CHECKSUM TABLE spread QUICK",
		"USE information_schema", "SELECT table_rows FROM TABLES WHERE table_schema = '"+w.database+"'",
		"USE "+w.database)
	w.checkPrepared("SELECT table_name, table_rows + ? FROM Information_schema.tables WHERE table_schema = ?",
		args(1, w.database))

	const rows, dataLength, nextID = 4, 6, 10
	status := w.shoal.rows("SHOW TABLE STATUS WHERE `Rows` > 100")
	require.Len(t, status, 1)
	require.Equal(t, []string{"spread", "200", strconv.Itoa(shardCount * 16384), "201"}, []string{
		status[0][0], status[0][rows], status[0][dataLength], status[0][nextID],
	})
	everything := w.shoal.exec("SELECT * FROM information_schema.tables" + here + " AND table_name = 'spread'")
	require.Equal(t, headings(w.mysql.exec("SELECT * FROM information_schema.tables LIMIT 0").columns),
		headings(everything.columns))
	require.Equal(t, status[0][1:], everything.rows[0][4:])
	require.NotEqual(t, "0",
		w.shoal.value("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = 'shoal'"))
}

func TestVariablesAndStatusAreTheClients(t *testing.T) {
	w := newTwin(t)
	w.check("SET autocommit = 0, wait_timeout = 77, time_zone = '+05:00', NAMES latin1",
		"SHOW VARIABLES LIKE 'autocommit'", "SHOW GLOBAL VARIABLES LIKE 'autocommit'",
		"SHOW SESSION VARIABLES WHERE Variable_name IN ('WAIT_TIMEOUT', 'time_zone', 'character_set_results', 'net_write_timeout') OR value = 77",
		"SHOW VARIABLES LIKE 'no such thing'", "SELECT 1", "SELECT 2", "SHOW STATUS LIKE 'Com_select'",
		"SHOW STATUS WHERE variable_name = 'Ssl_cipher'")
	w.shoal.exec("SET shoal_snapshot = 'off'")
	require.Equal(t, [][]string{{"shoal_snapshot", "off"}}, w.shoal.rows("SHOW VARIABLES LIKE 'shoal\\_sn%'"))
	require.Equal(t, [][]string{{"shoal_snapshot", "default"}},
		w.shoal.rows("SHOW GLOBAL VARIABLES WHERE Variable_name = 'shoal_snapshot'"))

	const pages = "SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_total'"
	each, err := strconv.Atoi(w.node(0).rows(pages)[0][1])
	require.NoError(t, err)
	require.Equal(t, strconv.Itoa(shardCount*each), w.shoal.rows(pages)[0][1])
}

func TestTheProcessListShowsClients(t *testing.T) {
	w := newTwin(t)
	busy := connect(t, rig.proxy.address, w.database)
	statement := "SELECT SLEEP(60) /* " + strings.Repeat("é", 100) + " */"
	busy.send(mysql.COM_QUERY, statement)
	query := fmt.Sprintf(
		"SELECT user, db, command, info FROM information_schema.processlist WHERE id = %d AND info IS NOT NULL",
		busy.id)
	require.Eventually(t, func() bool { return len(w.shoal.rows(query)) > 0 }, eventually, tick)
	require.Equal(t, [][]string{{"root", w.database, "Query", statement}}, w.shoal.rows(query))
	require.Equal(t, "1",
		w.shoal.value("SELECT COUNT(*) FROM performance_schema.processlist WHERE id = CONNECTION_ID()"))

	shown := w.shoal.exec("SHOW PROCESSLIST")
	require.Equal(t, headings(w.mysql.exec("SHOW PROCESSLIST").columns), headings(shown.columns))
	infos := map[string]string{}
	for _, row := range shown.rows {
		infos[row[0]] = row[7]
	}
	require.Equal(t, string([]rune(statement)[:100]), infos[fmt.Sprint(busy.id)])
	require.Equal(t, "SHOW PROCESSLIST", infos[fmt.Sprint(w.shoal.id)])
	w.shoal.exec(fmt.Sprint("KILL QUERY ", busy.id))
	busy.receive()
}

func TestADumpRestoresIntoShoalAndIntoMySQL(t *testing.T) {
	w := describedTwin(t)
	// MySQL can partition a table only by a part of all its unique keys.
	w.shoal.exec("ALTER TABLE spread DROP KEY name",
		"CREATE VIEW v AS SELECT kind, COUNT(*) n FROM spread GROUP BY kind")
	program, err := localnodes.Program("mysqldump")
	require.NoError(t, err)
	host, port, _ := strings.Cut(rig.proxy.address, ":")
	for _, flag := range []string{"--single-transaction", "--lock-tables"} {
		var complaints strings.Builder
		command := exec.Command(program, "--no-defaults", "-h", host, "-P", port, "-u", "root", "--routines",
			"--events", flag, w.database)
		command.Stderr = &complaints
		dump, err := command.Output()
		require.NoError(t, err, complaints.String())
		require.Empty(t, complaints.String())

		restored := newTwin(t)
		for _, address := range []string{rig.proxy.address, rig.reference} {
			require.Empty(t, runCLI(t, address, string(dump), restored.database))
		}
		for _, query := range []string{
			"SELECT * FROM spread ORDER BY id", "SELECT * FROM copied ORDER BY id", "SELECT * FROM one",
			"SELECT * FROM v ORDER BY 1",
		} {
			require.Equal(t, w.shoal.rows(query), restored.check(query).rows)
		}
		require.Equal(t, w.shoal.rows("SHOW CREATE TABLE spread"), restored.shoal.rows("SHOW CREATE TABLE spread"))
		require.Equal(t, "3", restored.node(shardCount-1).value("SELECT COUNT(*) FROM copied"))
	}
}
