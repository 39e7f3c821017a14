package failover

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

var (
	stepSeed   = flag.Uint64("steps.seed", 1, "chooses the sample of steps, and the fault at each")
	stepSample = flag.Int("steps.sample", 2, "how many steps of each kind of work are tried; 0 for all")
)

// strike is a fault of a node's primary at a step of some work.
type strike struct {
	step string
	node int
	// kind is kill, pause or cut.
	kind string
}

// sampleOf returns some strikes at the steps, each on every node.
func sampleOf(random *rand.Rand, steps ...string) (strikes []strike) {
	for _, step := range steps {
		for node := range 2 {
			strikes = append(strikes, strike{step, node, []string{"kill", "pause", "cut"}[random.IntN(3)]})
		}
	}
	random.Shuffle(len(strikes), func(i, j int) { strikes[i], strikes[j] = strikes[j], strikes[i] })
	if *stepSample > 0 {
		return strikes[:min(*stepSample, len(strikes))]
	}
	return strikes
}

func numbered(step string, count int) (steps []string) {
	for i := range count {
		steps = append(steps, fmt.Sprint(step, ":", i+1))
	}
	return steps
}

func isStopped(process int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process)) // a process that is gone is not stopped
	return strings.Contains(string(status), "State:\tT")
}

// during runs statements through a new proxy, which stops at a step of the last while a primary fails. It returns the
// number of the error that the last one gets, or 0.
func (c *cluster) during(s strike, statements ...string) (code uint16) {
	c.t.Logf("%+v: %s", s, statements[len(statements)-1])
	proxy, err := harness.LaunchProxy(c.t, []string{"SHOAL_FAILPOINT=" + s.step, "SHOAL_FAILPOINT_PAUSE=1"},
		harness.ServeArguments(c.addresses())...)
	require.NoError(c.t, err)
	defer proxy.Stop()
	client, set := harness.Connect(c.t, proxy.Address, "d"), c.sets[s.node]
	client.Exec(statements[:len(statements)-1]...)
	client.Send(mysql.COM_QUERY, statements[len(statements)-1])
	replies := make(chan uint16, 1)
	go func() {
		switch reply, err := client.Wire.ReadPacket(); {
		case err != nil:
			replies <- mysql.ER_ERROR_DURING_COMMIT // a proxy that was expelled drops its clients
		case reply[0] == mysql.ERR_HEADER:
			replies <- uint16(reply[1]) | uint16(reply[2])<<8
		default:
			replies <- 0
		}
	}()
	harness.WaitUntil(c.t, "the step is reached", func() bool {
		return isStopped(proxy.Command.Process.Pid) || len(replies) > 0
	})
	old, mend := set.Primary, func() {}
	switch s.kind {
	case "kill":
		old.Kill()
	case "pause":
		c.signal(old, syscall.SIGSTOP)
	case "cut":
		mend = set.Links[old].Cut()
		defer mend()
	}
	proxy.Signal(c.t, syscall.SIGCONT)
	if s.kind == "cut" {
		set.SwitchAway()
	} else {
		set.FailOver()
	}
	code = <-replies
	mend()
	if s.kind == "kill" {
		set.Restart(old)
	}
	c.signal(old, syscall.SIGCONT)
	if s.kind != "cut" {
		set.Rejoin(old)
	}
	return code
}

func TestWorkIsWholeWhereverAPrimaryFails(t *testing.T) {
	for i, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			c, random := startCluster(t, kind, 2, 3, 1), rand.New(rand.NewPCG(*stepSeed, uint64(i)))
			c.strikeCommits(random)
			c.strikeJobs(random)
		})
	}
}

func (c *cluster) strikeCommits(random *rand.Rand) {
	ids := c.createCounters()
	for _, s := range sampleOf(random,
		"commit.begun", "commit.preparing", "commit.prepared", "commit.decided", "commit.finishing", "commit.finished") {
		c.client(0).Exec("UPDATE counter SET n = 0")
		code := c.during(s, "BEGIN", "UPDATE counter SET n = 1 WHERE id = "+ids[0],
			"UPDATE counter SET n = 1 WHERE id = "+ids[1], "COMMIT")
		c.awaitRecovery()
		possible := map[uint16][]string{0: {"2"}, mysql.ER_XA_RBROLLBACK: {"0"}, mysql.ER_ERROR_DURING_COMMIT: {"0", "2"}}
		require.Contains(c.t, possible[code], c.client(0).Value("SELECT SUM(n) FROM counter FOR SHARE"), "error %d", code)
	}
}

func (c *cluster) strikeJobs(random *rand.Rand) {
	const rows, checksum = 300, "SELECT CONCAT(COUNT(*), ' ', SUM(CRC32(CONCAT(id, ' ', owner)))) FROM item"
	c.client(0).Exec("CREATE TABLE item (id INT PRIMARY KEY, owner INT NOT NULL) PARTITION BY KEY(id)",
		harness.InsertRows("item", rows, func(id int) string { return fmt.Sprint(id, ", ", id%17) }))
	want := c.client(0).Value(checksum)
	// requireWhole returns the definition, which all nodes must have.
	requireWhole := func() (definition string) {
		harness.AwaitJobs(c.t, c.client(0))
		require.Equal(c.t, want, c.client(0).Value(checksum))
		stored := 0
		for i, set := range c.sets {
			node := harness.Connect(c.t, set.Primary.Address(), "d")
			stored += len(node.Rows("SELECT id FROM item"))
			if own := node.Rows("SHOW CREATE TABLE item")[0][1]; i > 0 {
				require.Equal(c.t, definition, own)
			} else {
				definition = own
			}
		}
		require.Equal(c.t, rows, stored)
		return definition
	}
	for i, s := range sampleOf(random, numbered("ddl.step", 5)...) {
		column := fmt.Sprint("added", i)
		code := c.during(s, "ALTER TABLE item ADD "+column+" INT")
		if definition := requireWhole(); code == 0 {
			require.Contains(c.t, definition, column)
		}
	}
	for i, s := range sampleOf(random, numbered("move.step", 6)...) {
		key := []string{"owner", "id"}[i%2]
		c.during(s, "ALTER TABLE item PARTITION BY KEY("+key+")")
		requireWhole()
		require.Equal(c.t, key, c.client(0).Value("SELECT shard_key FROM shoal.tables WHERE table_name = 'item'"),
			"a move goes on")
	}
}

func TestAReplicaSetIsAddedAndDrainedAcrossFailovers(t *testing.T) {
	c := &cluster{t: t, sets: harness.StartReplicaSets(t, harness.SemiSync, 2, 3)}
	c.proxies = append(c.proxies, harness.StartProxy(t, c.addresses()[:1]))
	harness.Connect(t, c.proxies[0].Address, "").Exec("CREATE DATABASE d")
	c.client(0).Exec("CREATE TABLE item (id INT PRIMARY KEY) PARTITION BY KEY(id)",
		harness.InsertRows("item", 200, func(id int) string { return fmt.Sprint(id) }),
		"CALL shoal.add_node('mysql://root@"+c.sets[1].Address()+"')")
	rowsOn := func(node int) string {
		harness.AwaitJobs(t, c.client(0))
		require.Equal(t, "200", c.client(0).Value("SELECT COUNT(*) FROM item"))
		return c.sets[node].Value(c.sets[node].Primary, "SELECT COUNT(*) FROM d.item")
	}
	c.during(strike{"move.step:3", 1, "kill"}, "CALL shoal.rebalance()")
	require.NotEqual(t, "0", rowsOn(1))
	c.during(strike{"move.step:3", 0, "kill"}, "CALL shoal.drain_node('"+c.sets[1].Links[c.sets[1].Primary].Address+"')")
	require.Equal(t, "200", rowsOn(0))
	require.Equal(t, "1", c.client(0).Value("SELECT COUNT(*) FROM shoal.nodes"))
}
