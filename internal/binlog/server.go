package binlog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Server serves one proxy's readers of the log. It is safe for concurrent use.
type Server struct {
	services *services.Services
	// polls has pools of its own, so that busy clients do not delay a stream.
	polls      *shards.Cluster
	isStopping func() bool
	topic      cluster.Topic[struct{}, []Reader]
	readers    sync.Map // a set of *readerState
}

// NewServer returns a server whose streams end once isStopping says so. It must come before gossip starts.
func NewServer(s *services.Services, isStopping func() bool) *Server {
	server := &Server{services: s, polls: s.Nodes.Reserve(2), isStopping: isStopping}
	server.topic = cluster.NewTopic(s.Peers, "log readers", func(context.Context, struct{}) []Reader {
		return server.LocalReaders()
	})
	return server
}

// Serve sends the log until ctx ends or it fails. It returns nil if the reader asked only for what is there.
func (s *Server) Serve(ctx context.Context, request Request, out Output) error {
	state := &readerState{Reader: request.Reader}
	state.Proxy, state.Connected = s.services.Peers.Self().Clients, time.Now()
	s.readers.Store(state, nil)
	defer s.readers.Delete(state)
	return (&stream{Server: s, request: request, state: state, writer: writer{out: out, request: request}}).run(ctx)
}

// Reader is a client that reads the log.
type Reader struct {
	// ID is that of its connection, and Proxy the address that it has connected to.
	ID                   uint32
	Proxy, User, Address string
	Connected            time.Time
	// ServerID, UUID and Registration are what it says of itself. Registration is nil unless it has registered.
	ServerID     uint32
	UUID         string
	Registration *Registration
	// Transactions counts those that it was sent, the empty ones too.
	Transactions int64
	// Lag is the age of the oldest commit that has yet to be sent to it.
	Lag time.Duration
	// Waiting says why the nodes' logs cannot be read, or is empty.
	Waiting string
}

// LocalReaders returns this proxy's readers.
func (s *Server) LocalReaders() (readers []Reader) {
	for state := range s.readers.Range {
		readers = append(readers, state.(*readerState).snapshot())
	}
	return readers
}

// Readers returns those of all proxies in the order of their ids, and warns of proxies that did not answer.
func (s *Server) Readers(ctx context.Context, warn func(sqlerr.Warning)) []Reader {
	readers := append(s.LocalReaders(), cluster.Gather(ctx, s.topic, warn)...)
	slices.SortFunc(readers, func(a, b Reader) int { return cmp.Compare(a.ID, b.ID) })
	return readers
}

// readerState is how far a stream has come.
type readerState struct {
	mu sync.Mutex
	Reader
	// behindSince is zero while the stream has nothing to send.
	behindSince time.Time
}

func (r *readerState) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *readerState) send(committed time.Time) {
	r.update(func() { r.Transactions, r.behindSince = r.Transactions+1, committed })
}

func (r *readerState) catchUp() { r.update(func() { r.behindSince = time.Time{} }) }

func (r *readerState) resume() { r.update(func() { r.Waiting = "" }) }

// wait counts an outage as lag, since the other nodes may be committing.
func (r *readerState) wait(reason string) {
	r.update(func() { r.Waiting, r.behindSince = reason, cmp.Or(r.behindSince, time.Now()) })
}

func (r *readerState) snapshot() (reader Reader) {
	r.update(func() {
		if reader = r.Reader; !r.behindSince.IsZero() {
			reader.Lag = max(time.Since(r.behindSince), 0)
		}
	})
	return reader
}
