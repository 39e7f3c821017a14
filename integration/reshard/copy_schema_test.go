package reshard

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestANodeIsNotAddedWhileAForeignKeyIsHalfConverted(t *testing.T) {
	servers := harness.Addresses(harness.StartNodes(t, 2))
	c := harness.Connect(t, harness.StartProxy(t, servers[:1]).Address, "")
	add := "CALL shoal.add_node('mysql://root@" + servers[1] + "')"
	c.Exec("CREATE DATABASE d", "USE d", "CREATE TABLE land (code CHAR(2) PRIMARY KEY)",
		"CREATE TABLE town (code CHAR(2) PRIMARY KEY, FOREIGN KEY (code) REFERENCES land (code))",
		"SET foreign_key_checks = 0", "ALTER TABLE land CONVERT TO CHARACTER SET latin1")
	require.Contains(t, c.Fails(mysql.ER_NOT_SUPPORTED_YET, add), "finish converting")
	c.Exec("ALTER TABLE town CONVERT TO CHARACTER SET latin1", add)
	require.Len(t, harness.Connect(t, servers[1], "d").Rows("SHOW TABLES"), 2)
}
