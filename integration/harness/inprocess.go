package harness

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/proxy"
	"github.com/shoal-sql/shoal/session"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/shards"
)

// NewCluster returns pools to some servers, which are closed after the test.
func NewCluster(t testing.TB, addresses []string) *shards.Cluster {
	var nodes []shards.Node
	for _, address := range addresses {
		nodes = append(nodes, shards.Node{Address: address, User: "root"})
	}
	cluster := shards.NewCluster(nodes, shards.Options{})
	t.Cleanup(cluster.Close)
	return cluster
}

// OpenCatalog opens the catalog of some nodes in this process, as a starting proxy does. Only what
// it has read can be used.
func OpenCatalog(t testing.TB, addresses []string, options services.Options) (*services.Services, error) {
	cluster := NewCluster(t, addresses)
	defer cluster.Close()
	return openAndLeave(cluster, options)
}

// openAndLeave ends the membership at once, since the proxies would wait for a member in all their windows.
func openAndLeave(cluster *shards.Cluster, options services.Options) (*services.Services, error) {
	ctx, leave := context.WithCancel(context.Background())
	defer leave()
	s, err := services.Open(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	db := s.Catalog.NewStore()
	defer db.Close()
	return s, db.Exec(ctx, fmt.Sprint("DELETE FROM shoal.catalog_proxies WHERE epoch = ", s.Member.Epoch()))
}

// observer follows the catalog as another proxy would, which is cheaper than reading it anew for each check.
var observer = sync.OnceValues(func() (*services.Services, error) {
	return openAndLeave(shards.NewCluster([]shards.Node{{Address: Nodes()[0], User: "root"}},
		shards.Options{}), services.Options{})
})

// tuning leaves a third of the queries alone, and plans the others oddly.
func tuning(seed, n uint64) planner.Tuning {
	source := rand.New(rand.NewPCG(n, seed))
	tuning := planner.Tuning{BatchSize: []int{0, 0, 1, 2, 3, 7}[source.IntN(6)]}
	tuning.Memory = []int64{0, 0, 0, 1, 2000}[n%5] // so little that operators spill
	tuning.Small = n%2 == 0
	if n%3 > 0 {
		tuning.Perturb = func(cost float64) float64 { return (cost + 1) * math.Pow(10, 4*source.Float64()-2) }
	}
	skipped := map[string]bool{}
	if n%3 == 2 {
		tuning.SkipRule = func(rule string) bool {
			if _, decided := skipped[rule]; !decided {
				skipped[rule] = source.IntN(4) == 0
			}
			return skipped[rule]
		}
	}
	return tuning
}

// StartInProcessProxy runs a proxy in this process, where its planner can be tuned, over nodes of its own.
// It passes the engine to each of configure before the first client comes.
func StartInProcessProxy(t testing.TB, size int, configure ...func(*session.Engine)) *InProcessProxy {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	set := StartNodes(t, size)
	var nodes []shards.Node
	for _, address := range Addresses(set) {
		nodes = append(nodes, shards.Node{Address: address, User: "root"})
	}
	cluster := shards.NewCluster(nodes, shards.Options{})
	t.Cleanup(cluster.Close)
	shared, err := services.Open(ctx, cluster, services.Options{AllowEmptyPassword: true})
	require.NoError(t, err)
	engine, err := session.NewEngine(ctx, shared)
	require.NoError(t, err)
	for _, apply := range configure {
		apply(engine)
	}
	server, err := proxy.New(engine, slog.Default())
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(ctx, listener) })
	t.Cleanup(func() {
		cancel()
		serving.Wait()
	})
	return &InProcessProxy{Address: listener.Addr().String(), engine: engine}
}

// MaxProxies is how many proxies a cluster can have at once.
const MaxProxies = cluster.MaxProxyID

// readSnapshot reads the shared cluster's catalog anew.
func readSnapshot(t testing.TB) *schema.Snapshot {
	t.Helper()
	c, err := OpenCatalog(t, Nodes()[:1], services.Options{})
	require.NoError(t, err)
	return c.Catalog.Snapshot()
}

// observedSnapshot returns the shared cluster's catalog as the observer has it.
func observedSnapshot(t testing.TB) *schema.Snapshot {
	t.Helper()
	c, err := observer()
	require.NoError(t, err)
	require.NoError(t, c.Locks.Refresh(context.Background()))
	return c.Catalog.Snapshot()
}

// InProcessProxy is a proxy that runs in the test's process, where its planner can be tuned.
type InProcessProxy struct {
	Address string
	engine  *session.Engine
}

// Tune sets the batch size, memory, costs and rules for the nth query of a seed.
func (p *InProcessProxy) Tune(seed, n uint64) { p.engine.Planner.Tuning = tuning(seed, n) }

// TreatPlansAsFrequent makes the proxy take every plan for one that runs often and quickly.
func (p *InProcessProxy) TreatPlansAsFrequent() { p.engine.Planner.Tuning.Small = true }
