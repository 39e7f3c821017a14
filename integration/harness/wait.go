package harness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// WaitUntil polls on the test's own goroutine, so that the condition may use its connections.
func WaitUntil(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !condition(); time.Sleep(Tick) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// WaitingForTables counts a node's statements in this database that wait for a table's lock.
func (c *Conn) WaitingForTables() string {
	return c.Value(
		"SELECT COUNT(*) FROM performance_schema.processlist WHERE db = DATABASE() AND state LIKE '%metadata lock'")
}

// AwaitJobs waits until no job is running.
func AwaitJobs(t testing.TB, c *Conn) {
	t.Helper()
	WaitUntil(t, "all jobs have ended", func() bool {
		return len(c.Rows("SELECT id FROM shoal.jobs WHERE ended_at IS NULL")) == 0
	})
}
