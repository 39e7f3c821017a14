package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/localnodes"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// isFollowed says that the shared nodes have GTIDs, and that a stock MySQL replicates from the shared proxy. Each
// twin's tables must then be equal there when its test ends.
var isFollowed = os.Getenv("SHOAL_TEST_FOLLOW") != ""

// StartLoggedNodes is like [StartNodes], with GTIDs and further flags.
func StartLoggedNodes(t testing.TB, count int, flags ...string) *localnodes.Set {
	set, err := localnodes.StartWith(t.Context(), DataDir(t), count, localnodes.Options{
		Templates: templates(), Flags: slices.Concat(smallServer, localnodes.ReplicationFlags, flags),
	})
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	return set
}

// Follower is a connection to a stock MySQL that replicates from a proxy.
type Follower struct {
	*Conn
	t       testing.TB
	address string
}

// NewFollower connects to a server with GTIDs.
func NewFollower(t testing.TB, address string) *Follower {
	return &Follower{Connect(t, address, ""), t, address}
}

// Follow makes the server replicate from a proxy.
func (f *Follower) Follow(proxy string) {
	f.t.Helper()
	host, port, err := net.SplitHostPort(proxy)
	require.NoError(f.t, err)
	f.Exec("STOP REPLICA", fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, "+
		"SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1", host, port), "START REPLICA")
}

// Failure returns the error that has stopped the replication, or nothing.
func (f *Follower) Failure() string {
	return f.Value(`SELECT IFNULL(GROUP_CONCAT(last_error_number, ': ', last_error_message), '') FROM (
		SELECT last_error_number, last_error_message FROM performance_schema.replication_connection_status
		WHERE service_state = 'OFF'
		UNION SELECT last_error_number, last_error_message FROM performance_schema.replication_applier_status_by_worker
		UNION SELECT last_error_number, last_error_message
		FROM performance_schema.replication_applier_status_by_coordinator) errors WHERE last_error_number <> 0`)
}

// CatchUp waits until the server has all that the cluster has committed.
func (f *Follower) CatchUp(cluster *Conn) {
	f.t.Helper()
	executed := cluster.Value("SELECT @@global.gtid_executed")
	hasCaughtUp := false
	defer func() {
		if !hasCaughtUp {
			f.t.Log("the replica lacks", f.Value("SELECT GTID_SUBTRACT('"+executed+"', @@gtid_executed)"),
				"and has the status", f.Rows("SHOW REPLICA STATUS"))
		}
	}()
	WaitUntil(f.t, "the replica has caught up", func() bool {
		if failure := f.Failure(); failure != "" {
			require.FailNow(f.t, failure, f.nextRows(cluster.Socket.RemoteAddr().String()))
		}
		hasCaughtUp = f.Value("SELECT WAIT_FOR_EXECUTED_GTID_SET('"+executed+"', 0.2)") == "0"
		return hasCaughtUp
	})
}

// nextRows returns the start of what the server has yet to apply, to explain a failure.
func (f *Follower) nextRows(proxy string) string {
	printed := RunMysqlbinlog(f.t, proxy, "--read-from-remote-source=BINLOG-DUMP-GTIDS", "--base64-output=DECODE-ROWS",
		"--exclude-gtids="+f.Value("SELECT @@gtid_executed"), "shoal-bin.000001")
	rows := regexp.MustCompile(`(?m)^(###.*|COMMIT)`).FindAllString(printed, 300)
	rows = slices.Compact(rows)
	return strings.NewReplacer("\n###   ", " ", "### ", "").Replace(strings.Join(rows, "\n"))
}

// RunMysqlbinlog returns what that program prints of a proxy's log, with the rows as text.
func RunMysqlbinlog(t testing.TB, proxy string, arguments ...string) string {
	host, port, _ := strings.Cut(proxy, ":")
	program, err := localnodes.Program("mysqlbinlog")
	require.NoError(t, err)
	output, err := exec.Command(program, slices.Concat(
		[]string{"--no-defaults", "-h" + host, "-P" + port, "-uroot", "-v", "--verify-binlog-checksum"}, arguments)...,
	).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// CheckEqual catches up, and compares the tables of a database with the cluster's.
func (f *Follower) CheckEqual(proxy, database string) {
	f.t.Helper()
	cluster, replica := Connect(f.t, proxy, ""), Connect(f.t, f.address, "")
	f.CatchUp(cluster)
	assert.Equal(f.t, contentsOf(cluster, database), contentsOf(replica, database), "the replica differs")
}

// contentsOf returns the columns and the sorted rows of each table.
func contentsOf(c *Conn, database string) map[string][][]string {
	c.Exec("SET time_zone = '+00:00', sql_select_limit = DEFAULT")
	contents := map[string][][]string{}
	for _, table := range c.Ask("SHOW FULL TABLES FROM " + lex.QuoteName(database)).Rows {
		name := lex.QuoteName(database) + "." + lex.QuoteName(table[0])
		if contents[name] = nil; table[1] == "BASE TABLE" {
			rows := slices.SortedFunc(slices.Values(c.Rows("SELECT * FROM "+name)), slices.Compare)
			for _, column := range c.Rows("SHOW COLUMNS FROM " + name) {
				contents[name] = append(contents[name], column[:3])
			}
			contents[name] = append(contents[name], rows...)
		}
	}
	return contents
}

var startFollowing sync.Once

// checkFollowerAtEnd compares a database behind the shared proxy with its replica, before the test drops it.
func checkFollowerAtEnd(t testing.TB, database string) {
	address := shared.servers.Nodes[NodeCount+1].Address()
	startFollowing.Do(func() { NewFollower(t, address).Follow(SharedProxy().Address) })
	t.Cleanup(func() { NewFollower(t, address).CheckEqual(SharedProxy().Address, database) })
}
