package faults

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func newFamily(t *testing.T) *harness.StorageTwin {
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec("CREATE TABLE parent (id INT PRIMARY KEY) PARTITION BY KEY(id)", "INSERT INTO parent VALUES (1), (2)",
		"CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE) PARTITION BY KEY(id)",
		harness.InsertRows("child", 20, func(i int) string { return fmt.Sprint(i, ", 1") }))
	return s
}

func TestACascadeIsWholeWhereverItsProxyDies(t *testing.T) {
	for step, want := range map[string]string{"commit.prepared": "2,20", "commit.decided": "1,0"} {
		t.Run(step, func(t *testing.T) {
			s, doomed := newFamily(t), proxyStoppingAt(t, step)
			harness.Connect(t, doomed.Address, s.Database).Send(mysql.COM_QUERY, "DELETE FROM parent WHERE id = 1")
			<-doomed.Exited
			awaitRecovery(t, harness.Nodes())
			require.Equal(t, want,
				s.Shoal.Value("SELECT CONCAT(COUNT(*), ',', (SELECT COUNT(*) FROM child)) FROM parent"))
		})
	}
}

func TestAChildIsRefusedIfTheLockOnItsParentIsLost(t *testing.T) {
	s := newFamily(t)
	owner := s.Owners("parent", "id = 2")[0]
	node, id := s.Nodes[owner], 1
	for s.Owners("child", fmt.Sprint("id = ", id))[0] == owner {
		id++
	}
	s.Shoal.Exec(fmt.Sprint("DELETE FROM child WHERE id = ", id))
	// The blocker holds the insert up between its check and its write.
	blocker, inserter := s.Client(), s.Client()
	blocker.Exec("BEGIN", fmt.Sprintf("INSERT INTO child VALUES (%d, NULL)", id))
	inserter.Send(mysql.COM_QUERY, fmt.Sprintf("INSERT INTO child VALUES (%d, 2)", id))
	harness.WaitUntil(t, "the insert waits", func() bool {
		return len(s.Gather("SELECT 1 FROM performance_schema.data_lock_waits")) > 0
	})
	node.Exec("KILL " + node.Value("SELECT DISTINCT processlist_id FROM performance_schema.data_locks "+
		"JOIN performance_schema.threads USING (thread_id) WHERE object_schema = DATABASE() AND object_name = 'parent'"))
	s.Shoal.Exec("DELETE FROM parent WHERE id = 2")
	blocker.Exec("ROLLBACK")
	require.NotNil(t, inserter.Receive().Err)
	require.Empty(t, s.Shoal.Rows("SELECT * FROM child WHERE parent = 2"))
}

// InnoDB loads a table's foreign keys only after other connections can use it.
func TestForeignKeysHoldWhenClientsRushToARestartedNode(t *testing.T) {
	const pairs = 60
	set := harness.StartNodes(t, 1)
	proxy := harness.StartProxy(t, harness.Addresses(set))
	c := harness.Connect(t, proxy.Address, "")
	c.Exec("CREATE DATABASE d", "USE d")
	clients := []*harness.Conn{c, harness.Connect(t, proxy.Address, "d"), harness.Connect(t, proxy.Address, "d")}
	statements := []string{"SELECT * FROM child#", "DELETE FROM parent#", "SELECT * FROM parent#"}
	race := func(pair int) {
		for i, client := range clients {
			client.Send(mysql.COM_QUERY, strings.ReplaceAll(statements[i], "#", strconv.Itoa(pair)))
		}
		for i, want := range []uint16{0, mysql.ER_ROW_IS_REFERENCED_2, 0} {
			require.Equal(t, want, clients[i].Receive().Code(), pair)
		}
	}
	for pair := range pairs {
		for _, sql := range []string{
			"CREATE TABLE parent# (id INT PRIMARY KEY) SELECT 1 id",
			"CREATE TABLE child# (id INT, FOREIGN KEY (id) REFERENCES parent# (id))", "INSERT INTO child# VALUES (1)",
		} {
			c.Exec(strings.ReplaceAll(sql, "#", strconv.Itoa(pair)))
		}
	}
	for pair := range pairs {
		race(pair) // with a plan in the cache, nothing else opens the tables first
	}
	set.Nodes[0].Kill()
	require.NoError(t, set.Nodes[0].Start(t.Context()))
	harness.WaitUntil(t, "the node is used again", func() bool { return c.Ask("SHOW DATABASES").Err == nil })
	for pair := range pairs {
		race(pair)
	}
}
