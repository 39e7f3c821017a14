package replicaset

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/shards/pool"
)

// maxLag is the lag beyond which a replica is not offered for reads, since each read would wait that long.
const maxLag = 250 * time.Millisecond

// reading is a server's part in serving reads as a replica. The set's lock guards it.
type reading struct {
	// endpoint is nil unless it has been offered since it last failed.
	endpoint *pool.Endpoint
	// passedOver is when a read last found it behind, or zero if it has caught up since.
	passedOver time.Time
}

// readers returns the replicas that are fit to serve reads, and closes the connections to those that have failed.
func (s *Set) readers(v survey, statuses []ServerStatus) (fit []*pool.Endpoint) {
	for _, status := range statuses {
		server := s.serverAt(status.Address)
		if status.Failure != nil {
			server.stopReading(status.Failure)
		}
		if status.Lag == 0 && server.checked.After(server.passedOver) {
			server.passedOver = time.Time{}
		}
		if status.Role != Replica || status.Fault != "" || status.Lag > maxLag || !server.passedOver.IsZero() ||
			!v.answers(&server.observation) || server.settings["gtid_mode"] != "ON" {
			continue
		}
		if server.endpoint == nil {
			server.endpoint = pool.NewEndpoint(server.address)
		}
		fit = append(fit, server.endpoint)
	}
	return fit
}

var errUnlisted = errors.New("it is no longer one of the node's servers")

func (r *reading) stopReading(reason error) {
	if r.endpoint != nil {
		r.endpoint.Close(cmp.Or(reason, errUnlisted), 0)
		r.endpoint = nil
	}
}

// PassOver stops offering a replica until a check finds that it has caught up.
func (s *Set) PassOver(replica *pool.Endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if server := s.serverAt(replica.Address); server != nil {
		server.passedOver = time.Now()
	}
	status := *s.Status()
	isIt := func(e *pool.Endpoint) bool { return e == replica }
	status.Readers = slices.DeleteFunc(slices.Clone(status.Readers), isIt)
	s.status.Store(&status)
}
