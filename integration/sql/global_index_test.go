package sql

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

func createMembers(w *harness.Twin) {
	w.Check("CREATE TABLE member (id INT PRIMARY KEY, email VARCHAR(30) UNIQUE, a INT, b INT, UNIQUE (a, b)) CHARSET utf8mb4 PARTITION BY KEY (id)",
		harness.InsertRows("member", 24, func(i int) string {
			return fmt.Sprintf("%d, 'm%[1]d@x', %d, %d", i, i%5, i/5)
		}))
}

func TestGlobalIndexNarrowsReads(t *testing.T) {
	w := harness.NewLoggedTwin(t)
	createMembers(w.Twin)
	asked := func(sql string) []int { return slices.Compact(harness.NodesOf(w.Queries("member", sql))) }
	for _, condition := range []string{
		"email = 'm3@x'", "email = 'M7@X'", "email IN ('m1@x', 'm2@x', 'M1@x')", "a = 2 AND b = 3",
		"a IN (1, 2) AND b = 1",
	} {
		owners := w.Owners("member", condition)
		require.Equal(t, owners, asked("SELECT id FROM member WHERE "+condition), condition)
		w.Check("BEGIN")
		require.Equal(t, owners, asked("SELECT COUNT(*) FROM member WHERE "+condition), condition)
		require.Equal(t, owners, asked("SELECT id FROM member WHERE "+condition+" FOR UPDATE"), condition)
		w.Check("COMMIT")
	}
	require.Len(t, asked("SELECT COUNT(*) FROM member WHERE email = 'nobody'"), 1)
	require.Contains(t, w.Shoal.Plan("EXPLAIN SELECT id FROM member WHERE email = 'm3@x'"), "via global index email")

	w.Check("SELECT id FROM member WHERE email IN ('m1@x', 'nobody')", "SELECT id FROM member WHERE email = 0",
		"SELECT id FROM member WHERE email = 'm1@x' OR email IS NULL",
		"SELECT id FROM member WHERE a = 2.5 AND b = '1'",
		"SELECT x.id, y.id FROM member x LEFT JOIN member y ON y.id = x.id AND y.email = 'm4@x'",
		"SELECT x.id, y.id FROM member x JOIN member y ON y.id = x.a WHERE x.email = 'm9@x'",
		"SELECT id, (SELECT COUNT(*) FROM member y WHERE y.email = 'm9@x' AND y.id > x.id) FROM member x",
		// A transaction must find its own uncommitted changes through the index.
		"BEGIN", "UPDATE member SET id = id + 100", "INSERT INTO member VALUES (50, 'new@x', NULL, NULL)",
		"DELETE FROM member WHERE email = 'm2@x'",
		"SELECT id FROM member WHERE email = 'm1@x'", "SELECT id FROM member WHERE email = 'm5@x' FOR SHARE",
		"SELECT id FROM member WHERE email = 'new@x'", "SELECT id FROM member WHERE email = 'm2@x'", "ROLLBACK")
}

func TestGlobalIndexFindsARowThatMoves(t *testing.T) {
	w := harness.NewTwin(t)
	createMembers(w)
	var moving sync.WaitGroup
	var done atomic.Bool
	mover := w.Client()
	moving.Go(func() {
		defer done.Store(true)
		for id := 100; id < 130; id++ {
			a := mover.Ask(fmt.Sprintf("UPDATE member SET id = %d WHERE email = 'm3@x'", id))
			if a.Err != nil || a.OK.AffectedRows != 1 {
				t.Errorf("move to %d: %s", id, harness.Outcome(a))
			}
		}
	})
	defer moving.Wait()
	for !done.Load() {
		require.Len(t, w.Shoal.Rows("SELECT id FROM member WHERE email = 'm3@x'"), 1)
		require.Len(t, w.Shoal.Rows("SELECT id FROM member WHERE email IN ('m3@x', 'm4@x')"), 2)
	}
}
