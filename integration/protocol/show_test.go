package protocol

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/localnodes"
)

func describedTwin(t *testing.T) *harness.Twin {
	w := harness.NewTwin(t)
	var rows []string
	for i := range 200 {
		rows = append(rows, fmt.Sprintf("(%d, 'é%d', %[1]d / 7)", i%3, i))
	}
	w.Check("CREATE TABLE spread (id INT AUTO_INCREMENT PRIMARY KEY, kind INT, name VARCHAR(9) UNIQUE, f DOUBLE, KEY (kind)) PARTITION BY KEY(id)",
		"CREATE TABLE copied (id INT AUTO_INCREMENT PRIMARY KEY) BROADCAST",
		"CREATE TABLE one (id INT PRIMARY KEY, j JSON)",
		"INSERT INTO spread (kind, name, f) VALUES "+strings.Join(rows, ", "), "INSERT INTO copied VALUES (), (), ()",
		`INSERT INTO one VALUES (1, '{"a": 1}')`)
	return w
}

func TestTheSchemaIsDescribedAsOneServers(t *testing.T) {
	w := describedTwin(t)
	w.Check("ANALYZE TABLE spread, copied, one")
	const here = " WHERE table_schema = DATABASE()"
	w.Check("SELECT table_name, table_rows, auto_increment FROM information_schema.tables"+here,
		"SELECT SUM(t.table_rows) FROM information_schema.TABLES AS t"+here+" AND table_rows > 100",
		"SELECT information_schema.tables.table_name, COUNT(*) FROM information_schema.tables JOIN information_schema.columns c USING (table_schema, table_name)"+
			here+" AND tables.table_rows = 200 GROUP BY 1",
		"SELECT table_name, table_rows FROM information_schema.partitions"+here,
		"SELECT index_name, cardinality FROM information_schema.statistics"+here+" AND table_name = 'spread'",
		"SELECT * FROM information_schema.columns"+here+
			" UNION SELECT * FROM information_schema.columns WHERE 0 ORDER BY 3, 5",
		"SELECT table_rows INTO @rows FROM information_schema.tables"+here+" AND table_name = 'spread'", "SELECT @rows",
		"SELECT column_name, @rows, ROW_COUNT() FROM information_schema.key_column_usage"+here,
		"SELECT nothing FROM information_schema.tables", "SHOW INDEX FROM spread", "SHOW KEYS IN "+w.Database+
			".spread WHERE Cardinality = 200",
		"SHOW TABLE STATUS WHERE nothing", "SHOW TABLE STATUS FROM missing", "SHOW DATABASES LIKE 'sho%'",
		"SELECT COUNT(*) FROM information_schema.tables WHERE table_schema LIKE 'sho%'",
		"SELECT * FROM sys.schema_auto_increment_columns"+here+" ORDER BY table_name",
		"SELECT COUNT(*) FROM information_schema.tables_extensions WHERE table_schema LIKE 'sho%'",
		"SELECT a.table_rows, b.table_rows FROM information_schema.tables a JOIN information_schema.tables b "+
			"USING (table_schema)"+here+" AND a.table_name = 'one' AND b.table_name = 'spread'",
		"CHECKSUM TABLE spread, copied, missing, one", "CHECKSUM TABLE spread QUICK",
		"USE information_schema", "SELECT table_rows FROM TABLES WHERE table_schema = '"+w.Database+"'",
		"USE "+w.Database)
	w.CheckPrepared("SELECT table_name, table_rows + ? FROM Information_schema.tables WHERE table_schema = ?",
		[]any{1, w.Database})

	const rows, dataLength, nextID = 4, 6, 10
	status := w.Shoal.Rows("SHOW TABLE STATUS WHERE `Rows` > 100")
	require.Len(t, status, 1)
	require.Equal(t, []string{"spread", "200", strconv.Itoa(harness.NodeCount * 16384), "201"}, []string{
		status[0][0], status[0][rows], status[0][dataLength], status[0][nextID],
	})
	everything := w.Shoal.Exec("SELECT * FROM information_schema.tables" + here + " AND table_name = 'spread'")
	require.Equal(t, harness.Headings(w.MySQL.Exec("SELECT * FROM information_schema.tables LIMIT 0").Columns),
		harness.Headings(everything.Columns))
	require.Equal(t, status[0][1:], everything.Rows[0][4:])
	require.NotEqual(t, "0",
		w.Shoal.Value("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = 'shoal'"))
}

func TestTheNextIDsOfManyTables(t *testing.T) {
	w := harness.NewTwin(t)
	for i := range 18 {
		w.Check(fmt.Sprintf("CREATE TABLE t%d (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = %d BROADCAST", i, i%3))
	}
	w.Check("CREATE TABLE fresh (id INT AUTO_INCREMENT PRIMARY KEY) PARTITION BY KEY(id)",
		"CREATE TABLE used LIKE fresh", "CREATE TABLE adopted LIKE fresh", "INSERT INTO used VALUES (), (), ()")
	w.Node(2).Exec("INSERT INTO adopted VALUES (70)")
	w.MySQL.Exec("INSERT INTO adopted VALUES (70)", "SET information_schema_stats_expiry = 0")
	w.Check("SELECT table_name, IFNULL(auto_increment, 1) FROM information_schema.tables WHERE table_schema = DATABASE()")
}

func TestTheTimeOfTheLastUpdateIsInTheClientsZone(t *testing.T) {
	w := describedTwin(t)
	w.Check("SET time_zone = '+11:00'", "SELECT ABS(TIMESTAMPDIFF(MINUTE, update_time, NOW())) < 30 "+
		"FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'spread'")
}

func TestViewsAndProgramsNeverShowOneNodesSizes(t *testing.T) {
	w := describedTwin(t)
	const from = " FROM information_schema.tables WHERE table_schema = DATABASE()"
	w.Check("CREATE VIEW sizes AS SELECT table_name name, table_rows n"+from,
		"CREATE FUNCTION next_id() RETURNS INT READS SQL DATA RETURN (SELECT auto_increment"+from+" AND table_name = 'spread')",
		"CREATE FUNCTION rows_of_one() RETURNS INT READS SQL DATA RETURN (SELECT table_rows"+from+" AND table_name = 'one')",
		"CREATE FUNCTION all_tables() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*)"+from+")",
		"ANALYZE TABLE one", "SELECT rows_of_one(), all_tables()")
	w.Refused("CREATE TABLE kept SELECT * FROM sizes")
	require.Equal(t, w.Shoal.Rows("SELECT table_name, table_rows"+from+" ORDER BY 1"),
		w.Shoal.Rows("SELECT * FROM sizes ORDER BY 1"))
	user := w.NewUser()
	w.Check("GRANT SELECT ON one TO " + user)
	theirs := w.As(user)
	theirs.Check("SELECT name FROM sizes")
	w.Check("GRANT SELECT ON sizes TO " + user)
	theirs.Check("SELECT name, n IS NULL FROM sizes ORDER BY 1")
	require.Equal(t, w.Shoal.Value("SELECT auto_increment"+from+" AND table_name = 'spread'"),
		w.Shoal.Value("SELECT next_id()"))
}

func TestDescribingOneTableDoesNoWorkForOthers(t *testing.T) {
	w := harness.NewLoggedTwin(t)
	for _, name := range []string{"wanted", "bystander"} {
		w.Check("CREATE TABLE " + name + " (id INT AUTO_INCREMENT PRIMARY KEY) PARTITION BY KEY(id)")
	}
	w.Check("INSERT INTO wanted VALUES (), (), (), (), (), (), ()", "ANALYZE TABLE wanted", "SET @name = 'wanted'")
	// mentions counts the nodes' statements that have a name, in words or in hexadecimal.
	mentions := func(name string, action func()) int {
		return len(w.Requests(fmt.Sprintf("%s|%[1]x|%[1]X", name), action))
	}
	const sizes = "SELECT t.table_name, table_rows, auto_increment FROM "
	for _, sql := range []string{
		sizes + "information_schema.tables t WHERE table_schema = DATABASE() AND table_name = 'wanted'",
		sizes + "information_schema.tables t WHERE (table_schema = SCHEMA() AND BINARY t.table_name IN (@name, 'other'))",
		sizes + "information_schema.columns c JOIN information_schema.tables t ON t.table_name = c.table_name AND " +
			"t.table_schema = c.table_schema WHERE c.table_schema = DATABASE() AND c.table_name LIKE 'want%'",
		"SELECT cardinality FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = 'wanted'",
		"SELECT table_rows FROM information_schema.partitions WHERE table_schema = DATABASE() AND table_name = 'wanted'",
	} {
		require.Zero(t, mentions("bystander", func() { require.Len(t, w.Check(sql).Rows, 1) }), sql)
	}
	for _, filter := range []string{"LIKE 'wanted'", "WHERE name = 'wanted'", "WHERE `Rows` = 7 AND Name LIKE 'w%'"} {
		require.Zero(t, mentions("bystander", func() { require.Len(t, w.Shoal.Rows("SHOW TABLE STATUS "+filter), 1) }), filter)
	}
	require.NotZero(t, mentions("bystander", func() { w.Shoal.Exec("SHOW TABLE STATUS") }))
}

func TestVariablesAndStatusAreTheClients(t *testing.T) {
	w := harness.NewTwin(t)
	w.Check("SET autocommit = 0, wait_timeout = 77, time_zone = '+05:00', NAMES latin1",
		"SHOW VARIABLES LIKE 'autocommit'", "SHOW GLOBAL VARIABLES LIKE 'autocommit'",
		"SHOW SESSION VARIABLES WHERE Variable_name IN ('WAIT_TIMEOUT', 'time_zone', 'character_set_results', 'net_write_timeout') OR value = 77",
		"SHOW VARIABLES LIKE 'no such thing'", "SELECT 1", "SELECT 2", "SHOW STATUS LIKE 'Com_select'",
		"SHOW STATUS WHERE variable_name = 'Ssl_cipher'")
	w.Shoal.Exec("SET shoal_snapshot = 'off'")
	require.Equal(t, [][]string{{"shoal_snapshot", "off"}}, w.Shoal.Rows("SHOW VARIABLES LIKE 'shoal\\_sn%'"))
	require.Equal(t, [][]string{{"shoal_snapshot", "default"}},
		w.Shoal.Rows("SHOW GLOBAL VARIABLES WHERE Variable_name = 'shoal_snapshot'"))

	const pages = "SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_total'"
	each, err := strconv.Atoi(w.Node(0).Rows(pages)[0][1])
	require.NoError(t, err)
	require.Equal(t, strconv.Itoa(harness.NodeCount*each), w.Shoal.Rows(pages)[0][1])
}

func TestTheProcessListShowsClients(t *testing.T) {
	w := harness.NewTwin(t)
	busy := w.Client()
	statement := "SELECT SLEEP(60) /* " + strings.Repeat("é", 100) + " */"
	busy.Send(mysql.COM_QUERY, statement)
	query := fmt.Sprintf(
		"SELECT user, db, command, info FROM information_schema.processlist WHERE id = %d AND info IS NOT NULL",
		busy.ID)
	require.Eventually(t, func() bool { return len(w.Shoal.Rows(query)) > 0 }, harness.Timeout, harness.Tick)
	require.Equal(t, [][]string{{"root", w.Database, "Query", statement}}, w.Shoal.Rows(query))
	require.Equal(t, "1",
		w.Shoal.Value("SELECT COUNT(*) FROM performance_schema.processlist WHERE id = CONNECTION_ID()"))

	shown := w.Shoal.Exec("SHOW PROCESSLIST")
	require.Equal(t, harness.Headings(w.MySQL.Exec("SHOW PROCESSLIST").Columns), harness.Headings(shown.Columns))
	infos := map[string]string{}
	for _, row := range shown.Rows {
		infos[row[0]] = row[7]
	}
	require.Equal(t, string([]rune(statement)[:100]), infos[fmt.Sprint(busy.ID)])
	require.Equal(t, "SHOW PROCESSLIST", infos[fmt.Sprint(w.Shoal.ID)])
	w.Shoal.Exec(fmt.Sprint("KILL QUERY ", busy.ID))
	busy.Receive()
}

func TestADumpRestoresIntoShoalAndIntoMySQL(t *testing.T) {
	w := describedTwin(t)
	// MySQL can partition a table only by a part of all its unique keys.
	w.Shoal.Exec("ALTER TABLE spread DROP KEY name",
		"CREATE VIEW v AS SELECT kind, COUNT(*) n FROM spread GROUP BY kind")
	program, err := localnodes.Program("mysqldump")
	require.NoError(t, err)
	host, port, _ := strings.Cut(harness.SharedProxy().Address, ":")
	for _, flag := range []string{"--single-transaction", "--lock-tables"} {
		var complaints strings.Builder
		command := exec.Command(program, "--no-defaults", "-h", host, "-P", port, "-u", "root", "--routines",
			"--events", flag, w.Database)
		command.Stderr = &complaints
		dump, err := command.Output()
		require.NoError(t, err, complaints.String())
		require.Empty(t, complaints.String())

		restored := harness.NewTwin(t)
		for _, address := range []string{harness.SharedProxy().Address, harness.Reference()} {
			require.Empty(t, harness.RunCLI(t, address, string(dump), restored.Database))
		}
		for _, query := range []string{
			"SELECT * FROM spread ORDER BY id", "SELECT * FROM copied ORDER BY id", "SELECT * FROM one",
			"SELECT * FROM v ORDER BY 1",
		} {
			require.Equal(t, w.Shoal.Rows(query), restored.Check(query).Rows)
		}
		require.Equal(t, w.Shoal.Rows("SHOW CREATE TABLE spread"), restored.Shoal.Rows("SHOW CREATE TABLE spread"))
		require.Equal(t, "3", restored.Node(harness.NodeCount-1).Value("SELECT COUNT(*) FROM copied"))
	}
}
