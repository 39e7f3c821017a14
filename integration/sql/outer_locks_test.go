package sql

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestALockingClauseAfterParenthesesLocksTheLastBlock(t *testing.T) {
	w := harness.NewTwin(t)
	user := w.NewUser()
	w.Check("CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY KEY(id)", "CREATE TABLE u LIKE t",
		"INSERT INTO t VALUES (1), (2), (3), (4)", "INSERT INTO u SELECT * FROM t", "GRANT ALL ON * TO "+user)
	other := w.As(user)
	for _, sql := range []string{
		"(SELECT id FROM t) ORDER BY id LIMIT 1 FOR UPDATE",
		"(SELECT id FROM t) UNION (SELECT id FROM u) ORDER BY id LIMIT 1 FOR UPDATE",
		"(SELECT id FROM u UNION SELECT id FROM t) ORDER BY id FOR SHARE",
		"SELECT id FROM t WHERE id IN ((SELECT id FROM u)) ORDER BY id FOR UPDATE",
	} {
		w.Check("BEGIN", sql)
		other.Check("SELECT id FROM t WHERE id = 1 FOR UPDATE NOWAIT", "SELECT id FROM u WHERE id = 1 FOR UPDATE NOWAIT")
		w.Check("ROLLBACK")
	}
}
