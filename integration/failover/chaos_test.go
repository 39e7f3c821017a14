package failover

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/faults/listappend"
	"github.com/shoal-sql/shoal/integration/harness"
)

var (
	chaosSeed   = flag.Uint64("chaos.seed", 1, "chooses the faults and the transactions")
	chaosFaults = flag.Int("chaos.faults", 6, "how many faults there are, half of them on each kind of replica set")
)

// faultsPerRound keeps the histories, and the logs that a new replica must apply, short.
const faultsPerRound = 10

// fault disturbs a replica set. It calls replaced as soon as another primary is writable, and leaves the set whole.
type fault struct {
	name   string
	only   harness.Replication
	strike func(c *cluster, set *harness.ReplicaSet, replaced, progress func())
}

var faults = []fault{
	{name: "kill", strike: func(_ *cluster, set *harness.ReplicaSet, replaced, progress func()) {
		set.Primary.Kill()
		old := set.FailOver()
		replaced()
		set.Restart(old)
		progress()
		set.Rejoin(old)
	}},
	{name: "pause", strike: func(c *cluster, set *harness.ReplicaSet, replaced, progress func()) {
		c.signal(set.Primary, syscall.SIGSTOP)
		old := set.FailOver()
		replaced()
		c.signal(old, syscall.SIGCONT)
		progress()
		set.Rejoin(old)
	}},
	{name: "switch", strike: func(_ *cluster, set *harness.ReplicaSet, replaced, _ func()) {
		set.SwitchOver()
		replaced()
	}},
	{name: "cut off from the proxies", strike: func(_ *cluster, set *harness.ReplicaSet, replaced, _ func()) {
		defer set.Links[set.Primary].Cut()()
		set.SwitchAway()
		replaced()
	}},
	{name: "cut off from the replicas", only: harness.SemiSync,
		strike: func(_ *cluster, set *harness.ReplicaSet, replaced, progress func()) {
			old := set.FailOver()
			replaced()
			progress()
			set.Rejoin(old)
		}},
}

func TestChaos(t *testing.T) {
	random, gaps := rand.New(rand.NewPCG(*chaosSeed, 0)), map[string][]gap{}
	var transactions int64
	for round, left := 0, *chaosFaults; left > 0 && !t.Failed(); round++ {
		kind, count := kinds[round%len(kinds)], min(left, faultsPerRound, (*chaosFaults+1)/len(kinds))
		t.Run(fmt.Sprint(kind, round), func(t *testing.T) { transactions += runRound(t, kind, count, random, gaps) })
		left -= count
	}
	t.Logf("%d faults, %d transactions checked\n%s", *chaosFaults, transactions, reportOf(gaps))
}

// runRound starts a cluster, strikes it under load, and checks what its clients saw. It adds to the gaps.
func runRound(t *testing.T, kind harness.Replication, count int, random *rand.Rand, gaps map[string][]gap) int64 {
	c := startCluster(t, kind, 2, 3, 2)
	c.client(0).Exec(listappend.CreateLists)
	c.createCounters()
	lists := listappend.Start(t, random.Uint64(), "d", c.proxies[0].Address, c.proxies[1].Address)
	probes := startProbes(c, &lists.Pause)
	progress := func() { lists.AwaitProgress(20, 0, 1) }
	// The clients slow down while a server rejoins, or it would take long to catch up with them.
	progressAndSlowDown := func() {
		progress()
		lists.Pause.Store(int64(300 * time.Millisecond))
	}
	possible := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.only != "" && f.only != kind })
	random.Shuffle(len(possible), func(i, j int) { possible[i], possible[j] = possible[j], possible[i] })
	for i := range count {
		lists.Pause.Store(0)
		lists.AwaitProgress(40, 0, 1)
		f, node, start := possible[i%len(possible)], random.IntN(len(c.sets)), time.Now()
		t.Logf("%s: %s, node %d", start.Format(time.TimeOnly), f.name, node)
		f.strike(c, c.sets[node], func() {
			writable := time.Now()
			probes.awaitProgress()
			name := fmt.Sprint(kind, ", ", f.name)
			gaps[name] = append(gaps[name], gap{time.Since(start), time.Since(writable)})
		}, progressAndSlowDown)
	}
	lists.Pause.Store(0)
	progress()
	probes.check()
	lists.Check()
	c.awaitRecovery()
	for _, set := range c.sets {
		const checksum = "SELECT SUM(CRC32(CONCAT(id, numbers))) FROM d.lists"
		for _, replica := range set.Replicas() {
			set.AwaitReplica(replica)
			require.Equal(t, set.Value(set.Primary, checksum), set.Value(replica, checksum))
		}
	}
	return lists.Commits()
}

// gap is the time until a write to all nodes has succeeded through each proxy: from a fault, and from the moment at
// which the new primary was writable.
type gap struct{ fromFault, fromWritable time.Duration }

func reportOf(gaps map[string][]gap) (report string) {
	var lines []string
	for name, all := range gaps {
		summary := func(of func(gap) time.Duration) string {
			slices.SortFunc(all, func(a, b gap) int { return int(of(a) - of(b)) })
			return fmt.Sprintf("median %4.1f s, longest %4.1f s", of(all[len(all)/2]).Seconds(), of(all[len(all)-1]).Seconds())
		}
		lines = append(lines, fmt.Sprintf("%-36s %3d faults; from the fault: %s; from the new primary: %s\n", name, len(all),
			summary(func(g gap) time.Duration { return g.fromFault }),
			summary(func(g gap) time.Duration { return g.fromWritable })))
	}
	slices.Sort(lines)
	for _, line := range lines {
		report += line
	}
	return report
}
