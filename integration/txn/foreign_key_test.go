package txn

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/integration/harness"
)

// family has one key that finds its parent by the shard key, and one that needs a global index.
var family = []string{
	"CREATE TABLE parent (id INT PRIMARY KEY, code INT UNIQUE) PARTITION BY KEY(id)",
	`CREATE TABLE child (id INT AUTO_INCREMENT PRIMARY KEY, parent INT, code INT,
		FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE,
		FOREIGN KEY (code) REFERENCES parent (code) ON DELETE SET NULL) PARTITION BY KEY(id)`,
}

func TestForeignKeysHoldAmongConcurrentWriters(t *testing.T) {
	// NOT IN would count a NULL while there is no parent, and miss an orphan while a parent's code is NULL.
	const orphans = "SELECT COUNT(*) FROM child c WHERE " +
		"c.parent IS NOT NULL AND NOT EXISTS (SELECT 1 FROM parent WHERE id = c.parent) OR " +
		"c.code IS NOT NULL AND NOT EXISTS (SELECT 1 FROM parent WHERE code = c.code)"
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec(family...)
	writes := []string{
		"INSERT INTO parent VALUES (%d, %d)", "INSERT INTO parent VALUES (%d, %d)",
		"DELETE FROM parent WHERE id = %d OR code = %d + 3", "UPDATE parent SET id = %d WHERE id = %d",
		"UPDATE parent SET code = %d WHERE id = %d", "REPLACE INTO parent VALUES (%d, %d)",
		"INSERT INTO child (parent) VALUES (%d), (%d)", "INSERT IGNORE INTO child (code) VALUES (%d), (%d)",
		"UPDATE child SET parent = %d WHERE code = %d",
	}
	expected := []uint16{
		0, mysql.ER_DUP_ENTRY, mysql.ER_LOCK_DEADLOCK, mysql.ER_NO_REFERENCED_ROW_2, mysql.ER_ROW_IS_REFERENCED_2,
	}
	together(s, 4, []string{harness.SharedProxy().Address}, func(client int, c *harness.Conn) {
		random := rand.New(rand.NewPCG(2, uint64(client)))
		if client%2 == 0 {
			c.Exec("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
		}
		for range 60 {
			got := c.Ask(fmt.Sprintf(writes[random.IntN(len(writes))], random.IntN(5), random.IntN(5)))
			assert.Contains(t, expected, got.Code(), got.Err)
			assert.Equal(t, [][]string{{"0"}}, c.Ask(orphans).Rows)
		}
	})
	s.CheckEntries(s.Table("parent"))
}

func TestAChildLocksOnlyItsParent(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.Shoal.Exec(family...)
	s.Shoal.Exec("INSERT INTO parent VALUES " + harness.EightRows)
	code := s.Shoal.Value("SELECT code FROM parent WHERE id = 2")
	s.Shoal.Exec("BEGIN", "INSERT INTO child (parent, code) VALUES (1, "+code+")")
	other := s.Client()
	other.Exec("SET innodb_lock_wait_timeout = 1", "INSERT INTO child (parent, code) VALUES (1, "+code+")",
		"INSERT INTO parent VALUES (101, 1001), (102, 1002), (103, 1003), (104, 1004)",
		"DELETE FROM parent WHERE id = 3")
	other.Fails(mysql.ER_LOCK_WAIT_TIMEOUT, "DELETE FROM parent WHERE id = 2")
	other.Exec("SET innodb_lock_wait_timeout = DEFAULT")
	other.Send(mysql.COM_QUERY, "DELETE FROM parent WHERE id = 1")
	s.Shoal.Exec("COMMIT")
	assert.Nil(t, other.Receive().Err)
	assert.Empty(t, s.Shoal.Rows("SELECT * FROM child"))
}
