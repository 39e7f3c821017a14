package binlog_test

import (
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestAReplicaHasTheRowsThatAnAlterationLeaves(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, 1)
	replica := harness.NewFollower(t, c.servers[2].Address())
	replica.Follow(c.proxy.Address)
	for _, check := range []func(*cluster){checkNumbering, checkKeylessMove, checkExchange} {
		check(c)
		replica.CheckEqual(c.proxy.Address, "app")
	}
}

func checkNumbering(c *cluster) {
	for i, placement := range []string{"PARTITION BY KEY(name)", "BROADCAST", "REMOVE PARTITIONING"} {
		table := fmt.Sprint("numbered", i)
		alter := "ALTER TABLE " + table + " "
		c.Exec("CREATE TABLE "+table+" (name VARCHAR(9) COLLATE latin1_swedish_ci NOT NULL, n INT) "+
			"PARTITION BY KEY(name)", harness.InsertRows(table, 20, func(i int) string {
			return fmt.Sprintf("CONCAT(ELT(%d, 'ö', 'Z', 'of', 'a'), %d), NULLIF(%[2]d, 7)", i%4+1, 40-i)
		}), "INSERT INTO "+table+" VALUES ('last', 0)", alter+placement)
		for _, change := range []string{"ADD id INT AUTO_INCREMENT PRIMARY KEY", "ADD (id SERIAL)", "MODIFY n SERIAL"} {
			assert.Contains(c.t, c.Fails(mysql.ER_NOT_SUPPORTED_YET, alter+change), "add a primary key first")
		}
		c.Exec(alter+"ADD UNIQUE (name)", alter+"ADD id INT AUTO_INCREMENT PRIMARY KEY",
			alter+"DROP id, ADD PRIMARY KEY (name)", alter+"ADD id SERIAL",
			// This leaves the nodes' counter above the replica's.
			"BEGIN", "INSERT INTO "+table+" (name) VALUES ('undone')", "ROLLBACK")
		const replaceColumn = "MODIFY id INT, ADD later SERIAL"
		assert.Contains(c.t, c.Fails(mysql.ER_NOT_SUPPORTED_YET, alter+replaceColumn), "AUTO_INCREMENT =")
		c.Exec(alter + replaceColumn + ", AUTO_INCREMENT = 70")
	}
	c.Exec("CREATE TABLE given (id INT) PARTITION BY KEY(id)", "INSERT INTO given VALUES (3), (1), (2)",
		"ALTER TABLE given MODIFY id INT AUTO_INCREMENT PRIMARY KEY",
		"CREATE TABLE vacant (n INT)", "ALTER TABLE vacant ADD id SERIAL")
}

func checkKeylessMove(c *cluster) {
	c.Exec("CREATE TABLE keyless (id INT, n INT) PARTITION BY KEY(id)", "INSERT INTO keyless VALUES "+harness.EightRows)
	r := readFrom(c.t, c.proxy.Address, c.position())
	c.Exec("ALTER TABLE keyless MODIFY n BIGINT, LOCK = NONE", "ALTER TABLE keyless ADD PRIMARY KEY (id), LOCK = NONE")
	assert.Equal(c.t, []string{
		"ALTER TABLE `app`.`keyless` MODIFY n BIGINT", "ALTER TABLE `app`.`keyless` ADD PRIMARY KEY (id)",
	}, r.until(c.position()))
}

// checkExchange has a proxy die one step later each time.
func checkExchange(c *cluster) {
	const exchange = "ALTER TABLE parts EXCHANGE PARTITION p WITH TABLE `späre-1`"
	c.Exec("CREATE TABLE parts (id INT) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (9))",
		"CREATE TABLE `späre-1` (id INT)", "INSERT INTO parts VALUES (1)", "INSERT INTO `späre-1` VALUES (2)")
	r, finished := readFrom(c.t, c.proxy.Address, c.position()), 0
	for step, crashed := 1, true; crashed; step++ {
		before := c.Value("SELECT id FROM parts")
		doomed, err := harness.LaunchProxy(c.t, []string{fmt.Sprint("SHOAL_FAILPOINT=ddl.step:", step)},
			harness.ServeArguments(c.nodes)...)
		require.NoError(c.t, err)
		client := harness.Connect(c.t, doomed.Address, "app")
		client.Send(mysql.COM_QUERY, exchange)
		_, err = client.Wire.ReadPacket()
		crashed = err != nil
		doomed.Stop()
		harness.AwaitJobs(c.t, c.Conn)
		var want []string
		if c.Value("SELECT id FROM parts") != before {
			want, finished = []string{exchange}, finished+1
		}
		require.Equal(c.t, want, r.until(c.position()), "after a crash at step %d", step)
	}
	assert.Greater(c.t, finished, 1)
	c.Exec("INSERT INTO `späre-1` VALUES (99)")
	c.Fails(mysql.ER_NO_PARTITION_FOR_GIVEN_VALUE, exchange)
	assert.Equal(c.t, []string{"insert späre-1 [99]"}, r.until(c.position()))
	c.Exec("CREATE TABLE common (id INT) TABLESPACE innodb_system")
	assert.Contains(c.t, c.Fails(mysql.ER_NOT_SUPPORTED_YET, "ALTER TABLE parts EXCHANGE PARTITION p WITH TABLE common"),
		"shares its tablespace")
}
