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
	// The old table could not give id its new name first, since n has that name.
	crashAtEveryStep(s, "ALTER TABLE t RENAME COLUMN id TO n, RENAME COLUMN n TO m, ADD UNIQUE u (m, n), RENAME TO r",
		"ALTER TABLE r RENAME COLUMN n TO id, RENAME COLUMN m TO n, DROP KEY u, RENAME TO t")
}
