package integration

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/randsql"
	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/localnodes"
	"github.com/shoal-sql/shoal/proxy"
	"github.com/shoal-sql/shoal/session"
	"github.com/shoal-sql/shoal/shards"
)

var (
	randomSeed    = flag.Uint64("random.seed", 1, "first seed of the random queries; each schema takes the next")
	randomSchemas = flag.Uint64("random.schemas", 12, "number of random schemas for each size of cluster")
	randomNodes   = flag.String("random.nodes", "3", "sizes of the clusters for random queries, separated by commas")
	randomFaults  = flag.Int("random.faults", 5, "number of differences at which to stop")
)

const queriesPerSchema = 250

// TestRandomQueries compares Shoal with one MySQL on random queries, under random batch sizes, rule
// subsets and costs. A refusal is a difference like any other.
func TestRandomQueries(t *testing.T) {
	for i, size := range strings.Split(*randomNodes, ",") {
		t.Run(size+" nodes", func(t *testing.T) {
			t.Parallel()
			nodes, err := strconv.Atoi(size)
			require.NoError(t, err)
			engine, address := startEngine(t, nodes)
			run, first := &randomRun{}, *randomSeed+uint64(i)**randomSchemas
			for seed := first; seed < first+*randomSchemas && run.faults < *randomFaults; seed++ {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { run.schema(newTwinAt(t, address), engine, seed) })
			}
			t.Logf("%d queries: %d gave rows, %d an error on both sides, and on %d MySQL's own plans disagreed",
				run.queries, run.withRows, run.errors, run.unsettled)
			require.Greater(t, 3*run.withRows, run.queries, "too few queries give rows")
		})
	}
}

type randomRun struct {
	queries, withRows, errors, unsettled, faults int
}

func (r *randomRun) schema(w *twin, engine *session.Engine, seed uint64) {
	schema := randsql.NewSchema(randsql.NewTape(seed, 0))
	for _, sql := range schema.Statements {
		w.check(sql)
	}
	w.mysql.exec(schema.Bare...)
	w.check(schema.Settings...)
	for n := uint64(1); n <= queriesPerSchema && r.faults < *randomFaults; n++ {
		ask := func(query randsql.Query) (got, want answer, fault string) {
			sql := query.String()
			engine.Tuning = tuning(seed, n)
			w.mysql.send(mysql.COM_QUERY, sql) // so that both work at once
			got, want = normalized(w.shoal.ask(sql), schema), normalized(w.mysql.receive(), schema)
			return got, want, difference(sql, got, want)
		}
		tape := randsql.NewTape(seed, n)
		sql := schema.Query(tape)
		got, want, fault := ask(sql)
		r.queries++
		switch {
		case fault == "" && len(want.rows) > 0:
			r.withRows++
		case fault == "" && want.err != nil:
			r.errors++
		case fault == "":
		case agreesWithAnotherPlan(w, schema, sql, got):
			r.unsettled++
		default:
			r.faults++
			sql = randsql.Shrink(tape, schema.Query, func(sql randsql.Query) bool {
				smaller, wanted, fault := ask(sql)
				return fault != "" && smaller.code() == got.code() && wanted.code() == want.code() &&
					!agreesWithAnotherPlan(w, schema, sql, smaller)
			})
			_, _, fault = ask(sql)
			engine.Tuning = tuning(seed, n)
			plan := strings.Join(slices.Concat(w.shoal.ask("EXPLAIN "+sql.String()).rows...), "\n")
			w.t.Errorf("query %d:\n%s;\n%s;\n-- %s\n%s", n,
				strings.Join(slices.Concat(schema.Statements, schema.Settings), ";\n"), sql, fault, plan)
		}
	}
}

// tuning leaves a third of the queries alone, and plans the others oddly.
func tuning(seed, n uint64) session.Tuning {
	source := rand.New(rand.NewPCG(n, seed))
	tuning := session.Tuning{BatchSize: []int{0, 0, 1, 2, 3, 7}[source.IntN(6)]}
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

// normalized removes what SQL leaves open: which of several equal strings stands for a group, and
// the sign of a zero.
func normalized(a answer, schema *randsql.Schema) answer {
	for _, row := range a.rows {
		for i, field := range row {
			if field == "-0" {
				row[i] = "0"
			} else if schema.Lookalikes {
				row[i] = randsql.Fold(field)
			}
		}
	}
	return a
}

// agreesWithAnotherPlan reports whether MySQL gives Shoal's answer once some of its optimizations
// are off, in which case it has no one answer to match.
func agreesWithAnotherPlan(w *twin, schema *randsql.Schema, query randsql.Query, got answer) bool {
	defer w.mysql.exec("SET optimizer_switch = DEFAULT")
	const (
		noMerging    = "derived_merge=off,derived_condition_pushdown=off"
		noSubqueries = "semijoin=off,materialization=off,hash_set_operations=off"
		noHashJoins  = "block_nested_loop=off"
	)
	for _, off := range []string{
		noMerging + "," + noSubqueries, noMerging, noSubqueries, "derived_merge=on", noHashJoins,
	} {
		w.mysql.exec("SET optimizer_switch = 'default," + off + "'")
		for _, sql := range []string{query.Veiled(), query.String()} {
			if difference(sql, got, normalized(w.mysql.ask(sql), schema)) == "" {
				return true
			}
		}
	}
	return false
}

// startEngine runs a proxy in this process, where its planner can be tuned, over nodes of its own.
func startEngine(t testing.TB, size int) (*session.Engine, string) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	set, err := localnodes.Start(ctx, t.TempDir(), size)
	require.NoError(t, err)
	t.Cleanup(set.Kill)
	var nodes []shards.Node
	for _, address := range addresses(set) {
		nodes = append(nodes, shards.Node{Address: address, User: "root"})
	}
	cluster := shards.NewCluster(nodes, shards.Options{})
	t.Cleanup(cluster.Close)
	tables, err := catalog.Open(ctx, cluster, catalog.Options{AllowEmptyPassword: true})
	require.NoError(t, err)
	engine, err := session.NewEngine(ctx, cluster, tables)
	require.NoError(t, err)
	server, err := proxy.New(engine, tables, slog.Default())
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(ctx, listener) })
	t.Cleanup(func() {
		cancel()
		serving.Wait()
	})
	return engine, listener.Addr().String()
}

// One text can go to different nodes for different outer rows, when its condition is applied in Shoal.
func TestBundledFragmentsKeepTheirOwnRoutes(t *testing.T) {
	engine, address := startEngine(t, 3)
	w := newTwinAt(t, address)
	w.check("CREATE TABLE t (id INT PRIMARY KEY, next INT) PARTITION BY KEY(id)",
		"INSERT INTO t VALUES (1,7), (2,2), (3,10), (4,5), (5,NULL), (6,1), (7,2), (8,3)", "ANALYZE TABLE t")
	for n := range uint64(150) {
		engine.Tuning = tuning(1, n)
		w.check(fmt.Sprintf(
			"SELECT id, (SELECT MIN(b.next) FROM t b WHERE b.id = a.next AND a.id <> b.id) AS v%d FROM t a", n))
	}
}
