package cluster

import (
	"context"
	"encoding/gob"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/shards/window"
)

// The proxies send each other the states of their window tables. A state travels on a link, which is a stream between
// two proxies, or else through the metadata store (mailbox.go). So a blocked or broken link only costs time.

const (
	// heartbeatInterval is the longest pause between two states, and linkTimeout the silence that ends a link.
	heartbeatInterval = 100 * time.Millisecond
	linkTimeout       = time.Second
)

// exchange is safe for concurrent use.
type exchange struct {
	windows *window.Table
	// mail has room for one signal, which says that the mailbox may have work.
	mail chan struct{}

	mu    sync.Mutex
	links []*link
	// expected has the epochs of the other proxies that hold their leases.
	expected []uint64
}

type link struct {
	conn    net.Conn
	encoder *gob.Encoder
	// epoch is that of the other end, or 0 before its first state.
	epoch atomic.Uint64
}

func newExchange(windows *window.Table) *exchange {
	return &exchange{windows: windows, mail: make(chan struct{}, 1)}
}

// sendForever sends a state whenever another proxy is waiting for one, and at each heartbeat.
func (x *exchange) sendForever(ctx context.Context) {
	heartbeat := time.NewTicker(heartbeatInterval)
	defer heartbeat.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-x.windows.Announcements():
			x.send(false)
		case <-heartbeat.C:
			x.send(true)
		}
	}
}

// send sends the state to each proxy. Two proxies that dial each other at once have two links, and only a heartbeat
// goes on both.
func (x *exchange) send(onEveryLink bool) {
	if x.lacksLink() {
		wake(x.mail)
	}
	x.mu.Lock()
	links := x.links
	x.mu.Unlock()
	if len(links) == 0 {
		return
	}
	state := x.windows.State()
	for i, l := range links {
		sameProxy := func(earlier *link) bool { return earlier.epoch.Load() == l.epoch.Load() }
		if !onEveryLink && l.epoch.Load() != 0 && slices.ContainsFunc(links[:i], sameProxy) {
			continue
		}
		// A short deadline keeps a proxy that has stopped reading from delaying the others.
		if l.conn.SetWriteDeadline(time.Now().Add(heartbeatInterval)) != nil || l.encoder.Encode(state) != nil {
			_ = l.conn.SetReadDeadline(time.Now()) // serve ends the link
		}
	}
}

// serve uses a stream as a link until it fails or ctx is done. It returns the epoch of the other end, or 0.
func (x *exchange) serve(ctx context.Context, conn net.Conn) uint64 {
	defer conn.Close()
	l := &link{conn: conn, encoder: gob.NewEncoder(conn)}
	if conn.SetDeadline(time.Now().Add(linkTimeout)) != nil || l.encoder.Encode(x.windows.State()) != nil {
		return 0
	}
	x.changeLinks(func(links []*link) []*link { return append(links, l) })
	defer x.changeLinks(func(links []*link) []*link {
		return slices.DeleteFunc(links, func(other *link) bool { return other == l })
	})
	for decoder := gob.NewDecoder(conn); ctx.Err() == nil; {
		state := new(window.State)
		if conn.SetReadDeadline(time.Now().Add(linkTimeout)) != nil || decoder.Decode(state) != nil {
			break
		}
		l.epoch.Store(state.Epoch)
		x.windows.Receive(state)
	}
	return l.epoch.Load()
}

// changeLinks edits a copy of the list, so that send may go on reading the old one.
func (x *exchange) changeLinks(change func([]*link) []*link) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.links = change(slices.Clone(x.links))
}

// expect says which other proxies hold their leases.
func (x *exchange) expect(epochs []uint64) {
	x.mu.Lock()
	x.expected = epochs
	x.mu.Unlock()
	if x.lacksLink() {
		wake(x.mail)
	}
}

func (x *exchange) isLinked(epoch uint64) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(x.links, func(l *link) bool { return l.epoch.Load() == epoch })
}

// lacksLink reports whether some proxy can only be reached through the mailbox.
func (x *exchange) lacksLink() bool {
	x.mu.Lock()
	expected := x.expected
	x.mu.Unlock()
	return slices.ContainsFunc(expected, func(epoch uint64) bool { return !x.isLinked(epoch) })
}
