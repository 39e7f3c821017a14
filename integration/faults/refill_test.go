package faults

import (
	"testing"

	"github.com/shoal-sql/shoal/integration/harness"
)

func TestATableThatIsRefilledKeepsItsRowsWhereverItsProxyDies(t *testing.T) {
	s := harness.NewStorageTwin(t)
	s.ExecOnBoth("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY KEY(id)",
		"CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id)) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES "+harness.EightRows)
	crashAtEveryStep(s, "ALTER TABLE t RENAME COLUMN id TO pk, ADD UNIQUE u (n, pk), RENAME TO r",
		"ALTER TABLE r RENAME COLUMN pk TO id, DROP KEY u, RENAME TO t")
}
