package replicaset

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
)

// The pause between two checks of a server, and that while its node has no primary.
const checkInterval, searchInterval = 200 * time.Millisecond, 100 * time.Millisecond

// server is one that a set watches. The set's lock guards the observation.
type server struct {
	observation
	reading
	stop context.CancelFunc
	// hurry asks for the next check now.
	hurry chan struct{}
}

// observation is the outcome of a server's latest check.
type observation struct {
	address string
	// checked is when the check began. It is zero before the first.
	checked time.Time
	// failure is nil if the server answered. silent says that the failure is the lack of any answer.
	failure error
	silent  bool
	version dialect.Server
	// latency is the shortest of the recent round trips, which leaves out the delays of a busy machine.
	roundTrip, latency time.Duration
	// hasGTIDs says that its gtid_mode is not OFF.
	hasGTIDs bool
	// facts is from the latest check that was answered.
	facts
}

func (v *server) checkNow() {
	select {
	case v.hurry <- struct{}{}:
	default:
	}
}

// watch starts to check a server, and has the set review each outcome.
func (s *Set) watch(address string) *server {
	ctx, stop := context.WithCancel(context.Background())
	v := &server{observation: observation{address: address}, stop: stop, hurry: make(chan struct{}, 1)}
	p := &prober{set: s, endpoint: pool.NewEndpoint(address), timeout: s.config.Timeout, asksRole: !s.hasOneAddress()}
	go func() {
		defer p.disconnect()
		for ctx.Err() == nil {
			next, interval := p.observe(ctx), checkInterval
			s.mu.Lock()
			if ctx.Err() == nil {
				v.observation = next
				if next.failure == nil && next.roundTrip > 0 {
					s.lacksGTIDs.Store(!next.hasGTIDs && !p.asksRole)
				}
				s.review()
			}
			if p.asksRole && s.primary == nil {
				interval = searchInterval
			}
			s.mu.Unlock()
			select {
			case <-ctx.Done():
			case <-v.hurry:
			case <-time.After(interval):
			}
		}
	}()
	return v
}

// prober checks one server, on a connection of its own.
type prober struct {
	set      *Set
	endpoint *pool.Endpoint
	timeout  time.Duration
	asksRole bool

	conn   *pool.Conn
	latest observation
	// recent has the round trips of the latest pings that were answered.
	recent []time.Duration
}

// recentPings is the number of pings from which the latency is taken.
const recentPings = 16

// observe checks the server. It reports only a second failure in a row, since the connection may have been stale. For
// the same reason it takes two timeouts in a row, since one also occurs if this process was paused.
func (p *prober) observe(ctx context.Context) observation {
	o := &p.latest
	for failures, timeouts := 0, 0; ctx.Err() == nil; {
		o.address, o.checked = p.endpoint.Address, time.Now()
		o.failure = p.check(ctx)
		if o.failure == nil {
			o.silent = false
			break
		}
		p.disconnect()
		failures++
		if !isTimeout(o.failure) && failures > 1 {
			o.silent = false
			break
		}
		if isTimeout(o.failure) {
			timeouts++
		}
		if timeouts > 1 || timeouts == 1 && o.silent {
			o.failure, o.silent = fmt.Errorf("it has not answered for %v", p.timeout), true
			break
		}
	}
	return *o
}

func isTimeout(err error) bool {
	return errors.Is(err, pool.ErrDialTimeout) || errors.Is(err, os.ErrDeadlineExceeded) ||
		errors.Is(err, context.DeadlineExceeded)
}

func (p *prober) check(ctx context.Context) (err error) {
	isNew := p.conn == nil
	if isNew {
		p.conn, err = p.set.dialer.Load().Dial(ctx, p.endpoint)
		if pool.IsServerFull(err) && !p.asksRole {
			return nil
		}
		if err != nil {
			return err
		}
		p.latest.version = p.conn.Server
	}
	p.conn.SetDeadline(time.Now().Add(p.timeout / 2))
	if err := p.ping(); err != nil || !p.asksRole {
		return err
	}
	next, err := readFacts(p.conn, p.latest.facts, isNew)
	if err == nil {
		p.latest.facts = next
	}
	return err
}

// HasGTIDs reports whether the server that answered last has GTIDs. Until one has answered, it says yes.
func (s *Set) HasGTIDs() bool { return !s.lacksGTIDs.Load() }

// ping also asks for the one setting that must be known of a server that is not in a replica set.
func (p *prober) ping() error {
	start := time.Now()
	rows, err := p.conn.Query("SELECT CAST(" + p.conn.Server.Dialect.Queries().HasGTIDs + " AS BINARY) LIMIT 1")
	if err != nil {
		return err
	}
	p.latest.hasGTIDs = rows[0][0] == "1"
	p.latest.roundTrip = time.Since(start)
	p.recent = append(p.recent[max(len(p.recent)-recentPings+1, 0):], p.latest.roundTrip)
	if len(p.recent) >= recentPings/4 { // a single ping may have been delayed
		p.latest.latency = slices.Min(p.recent)
	}
	return nil
}

func (p *prober) disconnect() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}

// dialProcess returns a connection to one run of a server, which fails after a timeout.
func (s *Set) dialProcess(address, process string, timeout time.Duration) (*pool.Conn, error) {
	conn, err := s.dialer.Load().Dial(context.Background(), pool.NewEndpoint(address))
	if err != nil {
		return nil, err
	}
	conn.SetDeadline(time.Now().Add(timeout))
	found, err := greet(conn)
	if err == nil && found != process {
		err = errors.New("it has restarted")
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
