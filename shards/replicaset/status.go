package replicaset

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
)

// Status is how a node looks from this proxy. Nothing that it points to changes.
type Status struct {
	// Failure is nil while the node has a primary that answers.
	Failure error
	// MayRecover says that another server could take over, since some answer.
	MayRecover bool
	// Since is when the node last went down, came up or got a new primary. It is zero before the first check.
	Since time.Time

	// Primary is the address of the server in use, or empty. The next fields are about it.
	Primary string
	Version dialect.Server
	// Latency is the shortest of the recent round trips. It is 0 until there have been a few.
	RoundTrip, Latency time.Duration
	Term               uint64

	// Unsafe says why a failover could lose an acknowledged commit, or is empty.
	Unsafe  string
	Servers []ServerStatus
	// Readers has the replicas that are fit to serve reads.
	Readers []*pool.Endpoint
	// Failovers has the latest that this proxy has followed, of FailoverCount in all.
	Failovers     []Failover
	FailoverCount int
}

// Role is what a server is to its node.
type Role string

// The roles. A detached server answers, but does not replicate from the primary.
const (
	Primary  Role = "primary"
	Replica  Role = "replica"
	Detached Role = "detached"
	Unknown  Role = "unknown"
)

// ServerStatus is how one server looks.
type ServerStatus struct {
	Address string
	Role    Role
	// Failure is nil if it answers.
	Failure   error
	RoundTrip time.Duration
	Term      uint64
	// Lag is the age of the oldest commit of the primary's that a replica lacks.
	Lag time.Duration
	// Fault says what is wrong with its replication, or is empty.
	Fault string
}

// Failover is a change of primary.
type Failover struct {
	At       time.Time
	From, To string
	Term     uint64
	// Gap is how long this proxy knew the node to be without a primary.
	Gap time.Duration
}

const keptFailovers = 20

// Status returns the outcome of the latest checks.
func (s *Set) Status() *Status { return s.status.Load() }

// statusOf describes a replica set. failure says why it has no primary.
func (s *Set) statusOf(v survey, failure error) Status {
	status := Status{FailoverCount: len(s.failovers)}
	status.Failovers = slices.Clip(s.failovers[max(len(s.failovers)-keptFailovers, 0):])
	status.MayRecover = slices.ContainsFunc(v.servers, func(o *observation) bool { return o.failure == nil })
	if s.Endpoint().Err() != nil {
		status.Failure = failure
	}
	var primary *observation
	if s.primary != nil && s.last.process != "" {
		primary = &s.serverAt(s.primary.address).observation
		status.Primary, status.Version, status.Term = primary.address, primary.version, primary.term.number
		status.RoundTrip, status.Latency = primary.roundTrip, primary.latency
		status.Unsafe = v.whyUnsafe(primary)
		s.progress.note(primary)
	}
	for _, o := range v.servers {
		status.Servers = append(status.Servers, s.serverStatus(o, primary))
	}
	status.Readers = s.readers(v, status.Servers)
	return status
}

// serverStatus describes a server. primary may be nil.
func (s *Set) serverStatus(o, primary *observation) ServerStatus {
	status := ServerStatus{Address: o.address, Failure: o.failure, RoundTrip: o.roundTrip, Term: o.term.number}
	switch {
	case o.checked.IsZero():
		status.Role, status.Failure = Unknown, errors.New("it has not answered yet")
	case o.failure != nil || primary == nil:
		status.Role, status.Fault = Unknown, o.fault
	case o.uuid == primary.uuid:
		status.Role = Primary
	case o.source != primary.uuid:
		status.Role, status.Fault = Detached, whyDetached(o)
	default:
		status.Role, status.Lag, status.Fault = Replica, s.progress.lag(o), replicaFault(o, primary)
	}
	return status
}

// publish makes a status the present one, and logs what has changed.
func (s *Set) publish(next Status) {
	last := s.Status()
	next.Since = last.Since
	flipped := (last.Failure == nil) != (next.Failure == nil)
	if flipped || last.Since.IsZero() || last.FailoverCount != next.FailoverCount {
		next.Since = time.Now()
	}
	switch {
	case flipped && next.Failure != nil:
		s.log(slog.LevelError, "a node is down", "error", next.Failure)
	case flipped && s.hadPrimary:
		s.log(slog.LevelInfo, "a node is back")
	case next.Failure != nil && !s.hasOneAddress() && time.Since(s.reminded) > reminderInterval &&
		time.Since(next.Since) > reminderInterval:
		s.log(slog.LevelError, "a node is still down", "error", next.Failure)
		s.reminded = time.Now()
	}
	if next.Unsafe != "" && next.Unsafe != last.Unsafe {
		s.log(slog.LevelWarn, "a node's replication is unsafe: a failover could lose commits", "reason", next.Unsafe)
	}
	s.hadPrimary = s.hadPrimary || next.Failure == nil
	s.status.Store(&next)
	close(s.changed)
	s.changed = make(chan struct{})
}

// reminderInterval is how often the log says why a node still has no primary, since the reason changes.
const reminderInterval = 10 * time.Second
