package protocol

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// smallCluster reaches the first two nodes without a proxy, with pools of one connection.
func smallCluster(t testing.TB, wait time.Duration) *shards.Cluster {
	nodes := []shards.Node{{Address: harness.Nodes()[0], User: "root"}, {Address: harness.Nodes()[1], User: "root"}}
	cluster := shards.NewCluster(nodes, shards.Options{PoolSize: 1, WaitTimeout: wait})
	t.Cleanup(cluster.Close)
	return cluster
}

func fetchValue(t *testing.T, conns *shards.Conns, sql string) string {
	t.Helper()
	result, err := conns.Fetch(t.Context(), shards.On(0), sql)
	require.NoError(t, err)
	if len(result.Rows) == 0 || result.Rows[0][0] == nil {
		return harness.Null
	}
	return string(result.Rows[0][0])
}

// countTo returns a query for the numbers from 1 to n, each with a kilobyte of padding.
func countTo(n int) []byte {
	return fmt.Appendf(nil,
		`SELECT n, REPEAT('x', 1000) FROM JSON_TABLE(CONCAT('[0', REPEAT(',0', %d), ']'), '$[*]' COLUMNS (n FOR ORDINALITY)) t`, n-1)
}

func TestTwoStreamsShareAConnection(t *testing.T) {
	const rows = 10000 // more than a buffer keeps in memory
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Finish()
	id := fetchValue(t, conns, "SELECT CONNECTION_ID()")

	var seen [2]int
	var streams [2]*shards.Stream
	read := func(i int) error {
		_, err := streams[i].Read(777, func(payload []byte) error {
			field, _, _, _ := wire.NextField(payload)
			seen[i]++
			if string(field) != strconv.Itoa(seen[i]) {
				return fmt.Errorf("row %d of stream %d is %s", seen[i], i, field)
			}
			return nil
		})
		return err
	}
	for i := range streams {
		var err error
		streams[i], err = conns.Query(t.Context(), shards.On(0), countTo(rows))
		require.NoError(t, err)
		require.NoError(t, read(i))
	}
	var readers errgroup.Group
	for i := range streams {
		readers.Go(func() (err error) {
			for err == nil {
				err = read(i)
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
	}
	require.Equal(t, id, fetchValue(t, conns, "SELECT CONNECTION_ID()"))
	require.NoError(t, readers.Wait())
	require.Equal(t, [2]int{rows, rows}, seen)
}

func TestABufferedStreamKeepsItsError(t *testing.T) {
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Finish()
	stream, err := conns.Query(t.Context(), shards.On(0),
		[]byte("SELECT 9223372036854775805 + n FROM ("+string(countTo(5))+") t"))
	require.NoError(t, err)
	require.Equal(t, harness.Null, fetchValue(t, conns, "SELECT 1/0"))
	n, err := stream.Read(10, func([]byte) error { return nil })
	require.Equal(t, 2, n)
	require.True(t, sqlerr.Is(err, mysql.ER_DATA_OUT_OF_RANGE), err)
	require.Equal(t, []sqlerr.Warning{{Level: "Warning", Code: 1365, Message: "Division by 0"}}, conns.TakeWarnings())
}

func TestClosingAnEndlessStreamKeepsTheConnection(t *testing.T) {
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Finish()
	id := fetchValue(t, conns, "SELECT CONNECTION_ID()")
	stream, err := conns.Query(t.Context(), shards.On(0),
		fmt.Appendf(nil, "SELECT t.*, SLEEP(IF(n > 100, 1000, 0)) FROM (%s) t",
			countTo(200)))
	require.NoError(t, err)
	_, err = stream.Read(1, func([]byte) error { return nil })
	require.NoError(t, err)
	stream.Close()
	require.Equal(t, "0", fetchValue(t, conns, "SELECT SLEEP(0.1)"), "no KILL may be left over")
	require.Equal(t, id, fetchValue(t, conns, "SELECT CONNECTION_ID()"))
}

func TestAStreamNeedNotHaveBeenAnswered(t *testing.T) {
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Finish()
	id := fetchValue(t, conns, "SELECT CONNECTION_ID()")
	start := func(sql string) *shards.Stream {
		stream, err := conns.Start(t.Context(), shards.On(0), []byte(sql))
		require.NoError(t, err)
		return stream
	}
	three, failed := start(string(countTo(3))), start("SELECT nonsense")
	start("SELECT SLEEP(1000)").Close()
	require.Equal(t, id, fetchValue(t, conns, "SELECT CONNECTION_ID() + SLEEP(0.1)"))

	n, err := three.Read(10, func([]byte) error { return nil })
	require.Equal(t, 3, n)
	require.ErrorIs(t, err, io.EOF)
	_, err = failed.Read(10, func([]byte) error { return nil })
	require.True(t, sqlerr.Is(err, mysql.ER_BAD_FIELD_ERROR), err)
}

func TestCancelGivesTheCause(t *testing.T) {
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Finish()
	cause := errors.New("enough")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, cause)
	defer cancel()
	_, err := conns.Fetch(ctx, shards.On(0), "SELECT SLEEP(1000)")
	require.Equal(t, cause, err)
	require.Equal(t, "1", fetchValue(t, conns, "SELECT 1"))
}

func TestStateLeftOnAConnectionIsRemoved(t *testing.T) {
	w := harness.NewTwin(t)
	w.Shoal.Exec("CREATE TABLE t (a INT)")
	cluster := smallCluster(t, harness.Timeout)
	untracked := shards.ServiceSettings.WithVariables(map[string]string{
		"session_track_state_change": "0", "session_track_schema": "0",
	})
	for leave, probe := range map[string]string{
		"SET @secret = 1":                                    "SELECT @secret",
		"SET foreign_key_checks = 0":                         "SELECT NULLIF(@@foreign_key_checks, 1)",
		"SET time_zone = '+03:00'":                           "SELECT NULLIF(@@time_zone, '+00:00')",
		"USE " + w.Database:                                  "SELECT DATABASE()",
		"BEGIN; INSERT INTO " + w.Database + ".t VALUES (1)": "SELECT a FROM " + w.Database + ".t",
	} {
		conns := cluster.NewConns()
		conns.Use(untracked) // a client cannot hide what it leaves
		for sql := range strings.SplitSeq(leave, ";") {
			fetchValue(t, conns, sql)
		}
		require.NotEqual(t, harness.Null, fetchValue(t, conns, probe), leave)
		conns.Finish()
		require.Equal(t, harness.Null, fetchValue(t, conns, probe), leave)
		conns.Finish()
	}
}

func TestSettingsChangeWithinAStatement(t *testing.T) {
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Finish()
	const probe = "SELECT CONCAT_WS(' ', CONNECTION_ID(), @@foreign_key_checks, @@sql_log_bin, @@timestamp = 5)"
	id := fetchValue(t, conns, "SELECT CONNECTION_ID()")
	conns.Use(shards.ServiceSettings.WithVariables(map[string]string{
		"foreign_key_checks": "0", "sql_log_bin": "0", "timestamp": "5",
	}))
	require.Equal(t, id+" 0 0 1", fetchValue(t, conns, probe))
	conns.Use(shards.ServiceSettings)
	require.Equal(t, id+" 1 1 0", fetchValue(t, conns, probe))
}

func TestAKeptConnectionIsNotReplaced(t *testing.T) {
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Close()
	conns.Keep(shards.On(0), true)
	fetchValue(t, conns, "SET @mine = 1")
	conns.Finish()
	require.Equal(t, "1", fetchValue(t, conns, "SELECT @mine"))

	harness.Connect(t, harness.Nodes()[0], "").Exec("KILL " + fetchValue(t, conns, "SELECT CONNECTION_ID()"))
	for range 2 {
		_, err := conns.Fetch(t.Context(), shards.On(0), "DO 0")
		require.ErrorContains(t, err, harness.Nodes()[0], "a lost connection must not be replaced silently")
		conns.Finish()
	}
	conns.Keep(shards.On(0), false)
	conns.Finish()
	require.Equal(t, harness.Null, fetchValue(t, conns, "SELECT @mine"))
}

func TestAFailedFileLoadsNothing(t *testing.T) {
	w := harness.NewTwin(t)
	w.Shoal.Exec("CREATE TABLE t (a INT)")
	conns := smallCluster(t, harness.Timeout).NewConns()
	defer conns.Finish()
	load, lines := "LOAD DATA LOCAL INFILE 'f' INTO TABLE "+w.Database+".t", strings.Repeat("1\n", 100000)
	broken := errors.New("broken")
	failed := conns.Load(t.Context(), shards.On(0), shards.Statement{SQL: load}, io.MultiReader(strings.NewReader(lines),
		iotest.ErrReader(broken)))
	require.Equal(t, broken, failed.Err)
	conns.Finish()

	loaded := conns.Load(t.Context(), shards.On(0), shards.Statement{SQL: load}, strings.NewReader("1\n2\n"))
	require.NoError(t, loaded.Err)
	require.EqualValues(t, 2, loaded.OK.AffectedRows)
	require.Equal(t, "2", fetchValue(t, conns, "SELECT COUNT(*) FROM "+w.Database+".t FOR UPDATE"))
}

func TestAnExhaustedPoolTimesOut(t *testing.T) {
	cluster := smallCluster(t, 20*time.Millisecond)
	holder, overdrawn, late := cluster.NewConns(), cluster.NewConns(), cluster.NewConns()
	require.NoError(t, holder.Pin(t.Context(), shards.On(0)))
	require.NoError(t, overdrawn.Pin(t.Context(), shards.On(0)))
	require.ErrorContains(t, late.Pin(t.Context(), shards.On(0)),
		harness.Nodes()[0]+" is unavailable: all connections are in use")
	holder.Finish()
	require.NoError(t, late.Pin(t.Context(), shards.On(0)))
	overdrawn.Finish()
	late.Finish()
}

func TestCrossedWaitsDoNotDeadlock(t *testing.T) {
	cluster := smallCluster(t, harness.Timeout)
	var clients errgroup.Group
	for i := range 8 {
		clients.Go(func() (err error) {
			conns := cluster.NewConns()
			for round := 0; round < 50 && err == nil; round++ {
				_, first := conns.Fetch(t.Context(), shards.On(i%2), "DO 0")
				_, second := conns.Fetch(t.Context(), shards.On(1-i%2), "DO 0")
				conns.Finish()
				err = errors.Join(first, second)
			}
			return err
		})
	}
	require.NoError(t, clients.Wait())
}

func BenchmarkRelay(b *testing.B) {
	conns, sql := smallCluster(b, harness.Timeout).NewConns(), []byte("SELECT 1")
	client := wire.NewClient(struct {
		io.Reader
		io.Writer
	}{Writer: io.Discard}, 0)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := conns.Relay(b.Context(), shards.On(0), sql, shards.Output{Sink: client}); err != nil {
			b.Fatal(err)
		}
		conns.Finish()
	}
}
