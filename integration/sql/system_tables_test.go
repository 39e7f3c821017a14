package sql

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestSystemTablesBesideOthersHaveTheAccountsPrivileges(t *testing.T) {
	root := harness.NewTwin(t)
	user := root.NewUser()
	root.Check("CREATE TABLE open (id INT PRIMARY KEY, name VARCHAR(64)) PARTITION BY KEY (id)",
		"CREATE TABLE one (name VARCHAR(64))", "CREATE TABLE hidden (secret INT)",
		"INSERT INTO open VALUES (1, 'open'), (2, 'hidden'), (3, 'one'), (4, 'gone')",
		"GRANT ALL ON open TO "+user, "GRANT ALL ON one TO "+user)
	const tables = "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()"
	reads := []string{
		"SELECT id FROM open WHERE name IN (" + tables + ") ORDER BY id",
		"SELECT name FROM open WHERE id = 1 UNION ALL " + tables + " ORDER BY 1",
		"SELECT name, COLUMN_NAME FROM one JOIN information_schema.COLUMNS ON TABLE_SCHEMA = DATABASE() ORDER BY 1, 2",
		"SET @n = (SELECT COUNT(*) FROM open WHERE name IN (" + tables + "))", "SELECT @n",
	}
	root.Check(reads...) // its plans are in the cache now
	w := root.As(user)
	w.Check(reads...)
	require.Equal(t, [][]string{{"1"}, {"3"}}, w.Check(reads[0]).Rows)
	w.Check("SELECT id FROM open, mysql.user", "SELECT id FROM open, information_schema.INNODB_TRX",
		"SELECT id FROM open, information_schema.INNODB_TABLES", "SELECT id FROM open, performance_schema.threads",
		"SELECT COUNT(DISTINCT p.USER) FROM open, information_schema.PROCESSLIST p")

	w.Check("BEGIN", "INSERT INTO one "+tables, "INSERT INTO one VALUES (("+tables+" ORDER BY 1 LIMIT 1))",
		"INSERT INTO open SELECT 10 + LENGTH(TABLE_NAME), TABLE_NAME FROM ("+tables+") t",
		"INSERT INTO open VALUES (4, '') ON DUPLICATE KEY UPDATE name = ("+tables+" ORDER BY 1 LIMIT 1)",
		"UPDATE one SET name = CONCAT(name, ("+tables+" ORDER BY 1 LIMIT 1))",
		"DELETE FROM open WHERE name NOT IN ("+tables+")")
	w.Check(reads...)
	w.Check("COMMIT", "SELECT * FROM one ORDER BY 1", "SELECT * FROM open ORDER BY 1",
		"SELECT GET_LOCK(DATABASE(), 0), COUNT(*) FROM ("+tables+") t", "SELECT RELEASE_ALL_LOCKS()")
	w.Refused("SELECT LOAD_FILE(name) FROM open")

	require.Equal(t, [][]string{{"1", "sharded"}, {"3", "single"}, {"4", "single"}}, root.Shoal.Rows(
		"SELECT id, placement FROM open JOIN shoal.tables t ON t.table_name = open.name "+
			"WHERE t.table_schema = DATABASE() AND id < 10 ORDER BY id"))
}
