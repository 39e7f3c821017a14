package failover

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// probes are clients in autocommit, one for each proxy. Each reads and writes all nodes, and inserts rows with generated
// ids. The only error that they may get is that a commit's outcome is unknown.
type probes struct {
	c    *cluster
	stop func()
	// wrote has, for each, when its latest write to all nodes succeeded.
	wrote []atomic.Int64
	// added counts those writes, and doubtful the ones of unknown outcome.
	added, doubtful atomic.Int64
	ids             sync.Map
}

// startProbes starts clients that add a pause, which may change, to their own.
func startProbes(c *cluster, pause *atomic.Int64) *probes {
	c.client(0).Exec("CREATE TABLE ticket (id BIGINT AUTO_INCREMENT PRIMARY KEY) PARTITION BY KEY(id)")
	p := &probes{c: c, wrote: make([]atomic.Int64, len(c.proxies))}
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	p.stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(p.stop)
	for i, proxy := range c.proxies {
		conn, err := client.Connect(proxy.Address, "root", "", "d")
		require.NoError(c.t, err)
		running.Go(func() {
			defer conn.Close()
			for ctx.Err() == nil {
				if err := p.turn(conn, &p.wrote[i]); err != nil && ctx.Err() == nil {
					c.t.Errorf("%s: a client in autocommit got %v", time.Now().Format(time.TimeOnly), err)
					return
				}
				time.Sleep(2*harness.Tick + time.Duration(pause.Load()))
			}
		})
	}
	return p
}

func isUnknownOutcome(err error) bool {
	refusal, ok := errors.AsType[*mysql.MyError](err)
	return ok && refusal.Code == mysql.ER_ERROR_DURING_COMMIT
}

func (p *probes) turn(conn *client.Conn, wrote *atomic.Int64) error {
	switch _, err := conn.Execute("UPDATE counter SET n = n + 1"); {
	case err == nil:
		p.added.Add(1)
		wrote.Store(time.Now().UnixNano())
	case isUnknownOutcome(err):
		p.doubtful.Add(1)
	default:
		return fmt.Errorf("UPDATE: %w", err)
	}
	result, err := conn.Execute("SELECT MAX(n) - MIN(n) FROM counter")
	if err != nil {
		return fmt.Errorf("SELECT: %w", err)
	}
	if spread, _ := result.GetInt(0, 0); spread != 0 {
		return errors.New("half of a transaction")
	}
	result, err = conn.Execute("INSERT INTO ticket VALUES ()")
	if isUnknownOutcome(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("INSERT: %w", err)
	}
	if _, repeated := p.ids.LoadOrStore(result.InsertId, nil); repeated {
		return fmt.Errorf("the id %d for the second time", result.InsertId)
	}
	return nil
}

// awaitProgress returns once each probe has written to all nodes again.
func (p *probes) awaitProgress() {
	// A reply that was under way proves nothing, and no proxy uses a new primary within its first second.
	now := time.Now().Add(200 * time.Millisecond).UnixNano()
	for i := range p.wrote {
		harness.WaitUntil(p.c.t, "a proxy writes again", func() bool { return p.wrote[i].Load() > now || p.c.t.Failed() })
	}
	require.False(p.c.t, p.c.t.Failed())
}

// check ends the probes, and makes sure that each of their writes has happened once.
func (p *probes) check() {
	p.stop()
	c := p.c.client(0)
	var least, most int64
	_, err := fmt.Sscan(c.Value("SELECT CONCAT(MIN(n), ' ', MAX(n)) FROM counter FOR SHARE"), &least, &most)
	require.NoError(p.c.t, err)
	require.Equal(p.c.t, least, most)
	require.GreaterOrEqual(p.c.t, least, p.added.Load())
	require.LessOrEqual(p.c.t, least, p.added.Load()+p.doubtful.Load())
	stored := map[string]bool{}
	for _, row := range c.Rows("SELECT id FROM ticket") {
		stored[row[0]] = true
	}
	for id := range p.ids.Range {
		require.True(p.c.t, stored[fmt.Sprint(id)], "the row %d is lost", id)
	}
}
