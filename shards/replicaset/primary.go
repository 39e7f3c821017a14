package replicaset

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/shards/pool"
)

// demotionGrace lets the requests on a demoted primary end, so that their clients learn the outcome.
const demotionGrace = time.Second

// primary is the server in use.
type primary struct {
	address string
	// lapsed is when its lease was first found expired, or zero.
	lapsed time.Time
}

// review acts on the latest observations. The lock is held.
func (s *Set) review() {
	if s.hasOneAddress() {
		s.reviewOneAddress(&s.servers[0].observation)
		return
	}
	s.discover()
	observations := make([]*observation, len(s.servers))
	for i, v := range s.servers {
		observations[i] = &v.observation
	}
	v := newSurvey(observations, time.Now())
	var failure error
	if s.primary == nil || !s.keep(v) {
		failure = s.replace(v)
	}
	s.publish(s.statusOf(v, failure))
}

// reviewOneAddress closes the connections to a server that is silent. One that refuses connections fails them quickly
// by itself, so callers keep trying it.
func (s *Set) reviewOneAddress(o *observation) {
	switch e := s.Endpoint(); {
	case o.silent && e.Err() == nil:
		e.Close(o.failure, 0)
	case !o.silent && e.Err() != nil:
		s.endpoint.Store(e.Successor(o.address))
	}
	s.publish(Status{
		Failure: o.failure, Version: o.version, RoundTrip: o.roundTrip, Latency: o.latency, Primary: o.address,
		Servers: []ServerStatus{{Address: o.address, Role: Primary, Failure: o.failure, RoundTrip: o.roundTrip}},
	})
}

func (s *Set) serverAt(address string) *server {
	if at := slices.IndexFunc(s.servers, func(v *server) bool { return v.address == address }); at >= 0 {
		return s.servers[at]
	}
	return nil
}

// keep renews the primary's lease if it can, and reports whether that is valid. It gives up a primary that has lost its
// role, or whose lease has been expired for the timeout.
func (s *Set) keep(v survey) bool {
	current := s.serverAt(s.primary.address)
	if current == nil {
		s.giveUp(errors.New("it has left the list of servers"))
		return false
	}
	var err error
	// A server that was the node's only address until now has yet to be elected.
	if o := &current.observation; s.last.process != "" {
		if err := cmp.Or(v.whyNoCandidate(o), s.last.whyEnded(o)); err != nil {
			s.giveUp(err)
			return false
		}
		s.last.term = max(s.last.term, o.term.number)
		if o.term.number == 0 {
			s.raiseSoon(current)
		}
		var checked time.Time
		if checked, err = v.renewal(o); err == nil && v.now.Sub(checked) < leaseTime {
			s.Endpoint().Extend(checked, checked.Add(leaseTime), s.checkAll())
			s.primary.lapsed = time.Time{}
			return true
		}
	}
	if s.primary.lapsed.IsZero() {
		s.primary.lapsed = v.now
	}
	if v.now.Sub(s.primary.lapsed) > s.config.Timeout {
		s.giveUp(cmp.Or(err, errors.New("too few servers confirm it in time")))
	}
	return false
}

// whyEnded returns an error if whatever was on the connections to the primary may be void, though it is writable.
func (p lastPrimary) whyEnded(o *observation) error {
	switch {
	case o.process != p.process:
		return errors.New("it has restarted")
	case o.term.number > 0 && (o.term.process != o.process || p.term > 0 && o.term.number != p.term):
		return errors.New("another server has been the primary meanwhile")
	}
	return nil
}

// checkAll returns a function that has all servers checked at once. It needs no lock.
func (s *Set) checkAll() func() {
	servers := slices.Clone(s.servers)
	return func() {
		for _, v := range servers {
			v.checkNow()
		}
	}
}

// giveUp closes the connections to the server in use, and with them its transactions and named locks.
func (s *Set) giveUp(reason error) {
	e := s.Endpoint()
	var grace time.Duration
	if v := s.serverAt(e.Address); v == nil || v.failure == nil && time.Since(v.checked) < leaseTime {
		grace = demotionGrace
		go s.killClosed(e, s.last.process, e.ConnectionIDs(), s.config.Timeout)
	}
	e.Close(fmt.Errorf("%s is no longer its primary: %w", e.Address, reason), grace)
	s.primary = nil
}

// killClosed ends a demoted primary's connections once their sockets are closed. A statement that waits for a row lock
// does not notice that, and holds up the server's reconfiguration. The lock may be a prepared branch's, which only the
// next primary can finish.
func (s *Set) killClosed(e *pool.Endpoint, process string, ids []uint32, timeout time.Duration) {
	for e.Connections() > 0 || e.Err() == nil {
		time.Sleep(searchInterval / 4)
	}
	conn, err := s.dialProcess(e.Address, process, timeout)
	if err != nil {
		return // then its connections are gone, or out of reach
	}
	defer conn.Close()
	for _, id := range ids {
		_, _ = conn.Query(fmt.Sprint("KILL ", id)) // most have ended by themselves
	}
}

// replace takes the elected server into use once its term is old enough. It returns why the node has no primary.
func (s *Set) replace(v survey) error {
	o, err := v.elect(s.last)
	switch {
	case s.primary == nil:
	case o != nil && o.address != s.primary.address:
		s.giveUp(fmt.Errorf("%s has taken its place", o.address))
	case s.last.process != "":
		return nil
	}
	if o == nil {
		return err
	}
	// A node that has never had a term has had no other primary.
	hasNoTerm := len(v.those(func(o *observation) bool { return o.term.number > 0 })) == 0
	if !hasNoTerm && o.term.process != o.process {
		s.raiseSoon(s.serverAt(o.address))
		if s.raiseFailure != nil {
			return fmt.Errorf("%s cannot take over yet: %w", o.address, s.raiseFailure)
		}
	}
	checked, err := v.renewal(o)
	if err != nil {
		return fmt.Errorf("it has no primary (%s: %w)", o.address, err)
	}
	if !hasNoTerm && (o.term.process != o.process || o.term.age < leaseTime) {
		return fmt.Errorf("%s is taking over", o.address)
	}
	s.use(o, checked)
	return nil
}

func (s *Set) use(o *observation, checked time.Time) {
	e := s.Endpoint()
	if last := s.last.process; last != "" && uuidOf(last) != o.uuid {
		f := Failover{At: time.Now(), From: e.Address, To: o.address, Term: o.term.number}
		if status := s.Status(); status.Failure != nil {
			f.Gap = time.Since(status.Since)
		}
		s.failovers = append(s.failovers, f)
		s.log(slog.LevelWarn, "a node has a new primary", "primary", f.To, "before", f.From, "term", f.Term)
	}
	if e.Err() != nil {
		e = e.Successor(o.address)
	}
	e.Extend(checked, checked.Add(leaseTime), s.checkAll())
	s.primary, s.last, s.raiseFailure = &primary{address: o.address}, lastPrimary{o.process, o.term.number}, nil
	s.endpoint.Store(e)
}
