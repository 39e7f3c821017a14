package catalog

import (
	"sync"
	"sync/atomic"
	"time"
)

// hints let gossip hasten what polling would do anyway.
type hints struct {
	gossip atomic.Pointer[Gossip]
	// look wakes the keeper of the lease, and inspect the one who expels.
	look, inspect chan struct{}
	// suspects holds the epochs that need not be waited for once their lease is gone.
	suspects sync.Map
	lost     atomic.Pointer[chan struct{}]
}

func (h *hints) init() {
	h.look, h.inspect = make(chan struct{}, 1), make(chan struct{}, 1)
	h.gossip.Store(&Gossip{func() {}, func(uint64) {}})
	h.lost.Store(new(make(chan struct{})))
}

func wake(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// Gossip is what the catalog can ask of the proxies' gossip. Neither function may block.
type Gossip struct {
	// Announce is called when this proxy waits for the others to [Catalog.Look].
	Announce func()
	// Inquire is called when a proxy is first seen without its lease.
	Inquire func(epoch uint64)
}

// UseGossip gives the catalog its way to the other proxies.
func (c *Catalog) UseGossip(gossip Gossip) { c.member.hints.gossip.Store(&gossip) }

// Look makes the proxy read the catalog's version now.
func (c *Catalog) Look() { wake(c.member.hints.look) }

// Suspect says that a proxy seems dead. It is expelled at once if it has lost its lease.
// It reports whether that is news.
func (c *Catalog) Suspect(epoch uint64) bool {
	h := &c.member.hints
	_, known := h.suspects.Swap(epoch, nil)
	time.AfterFunc(lease, func() { h.suspects.Delete(epoch) })
	wake(h.inspect)
	return !known
}

// ProxyLost returns a channel that is closed when this proxy next expels another, whose work is then
// free to be taken over.
func (c *Catalog) ProxyLost() <-chan struct{} { return *c.member.hints.lost.Load() }

// InTouch reports whether the proxy has lately seen the catalog under its lease.
func (c *Catalog) InTouch() bool { return time.Since(*c.member.confirmed.Load()) < lease }
