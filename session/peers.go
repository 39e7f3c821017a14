package session

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/txn"
)

const (
	rosterInterval = time.Second
	// answerTimeout is how long a client waits for another proxy.
	answerTimeout = 2 * time.Second
)

var errNoAnswer = errors.New("it did not answer in time")

// peers is what an engine knows of the cluster's other proxies.
type peers struct {
	// ring is nil until the engine has met them.
	ring   atomic.Pointer[cluster.Ring]
	self   atomic.Pointer[catalog.Seated]
	roster atomic.Pointer[[]catalog.Seated]
}

// answers holds what replies to other proxies, by topic. Files add their own.
var answers = map[string]func(ctx context.Context, e *Engine) cluster.Handler{}

// topic is a kind of question Q that proxies put to each other, whose answer is an A.
type topic[Q, A any] string

func newTopic[Q, A any](name string, answer func(e *Engine, ctx context.Context, question Q) A) topic[Q, A] {
	answers[name] = func(ctx context.Context, e *Engine) cluster.Handler {
		return cluster.Handle(func(question Q) A { return answer(e, ctx, question) })
	}
	return topic[Q, A](name)
}

func (t topic[Q, A]) ask(ctx context.Context, e *Engine, peer cluster.Peer, question Q) (answer A, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errNoAnswer)
	defer cancel()
	err = e.peers.ring.Load().Ask(ctx, peer, string(t), question, &answer)
	return answer, err
}

// reply is one proxy's answer, or the lack of it.
type reply[A any] struct {
	from   catalog.Seated
	answer A
	err    error
}

// askOthers puts a question to all other proxies at once.
func (t topic[Q, A]) askOthers(ctx context.Context, e *Engine, question Q) []reply[A] {
	others := e.otherProxies(ctx)
	replies := make([]reply[A], len(others))
	var asking sync.WaitGroup
	for i, other := range others {
		asking.Go(func() {
			replies[i].from = other
			replies[i].answer, replies[i].err = t.ask(ctx, e, peerOf(other), question)
		})
	}
	asking.Wait()
	return replies
}

// gather returns the other proxies' lists as one. For each proxy that is alive but left out, it warns.
func gather[A any](ctx context.Context, e *Engine, t topic[struct{}, []A], warn func(sqlerr.Warning)) (all []A) {
	for _, r := range t.askOthers(ctx, e, struct{}{}) {
		all = append(all, r.answer...)
		if r.err != nil && r.from.Leased {
			warn(warningOf(unreachable(r.from, r.err)))
		}
	}
	return all
}

func unreachable(proxy catalog.Seated, err error) *sqlerr.Error {
	return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "The proxy at %s cannot be reached through gossip: %v",
		proxy.Clients, err)
}

func peerOf(proxy catalog.Seated) cluster.Peer {
	return cluster.Peer{Name: proxy.Name, Address: proxy.Gossip}
}

var (
	lookTopic = newTopic("look", func(e *Engine, _ context.Context, _ struct{}) bool {
		e.catalog.Look()
		return true
	})
	branchesTopic = newTopic("branches", func(e *Engine, _ context.Context, _ struct{}) txn.Branches {
		return e.transactions.Branches()
	})
	waitsTopic = newTopic("waits", func(e *Engine, ctx context.Context, _ struct{}) txn.Reading {
		return e.transactions.Poll(ctx)
	})
)

// MeetPeers takes a seat among the cluster's proxies and gossips with them until ctx is done. It must
// come before the first client. The card lacks only its Name and Gossip. leave says goodbye to the others.
func (e *Engine) MeetPeers(
	ctx context.Context, card catalog.Card, bind, advertise netip.AddrPort,
) (leave func(), err error) {
	config := cluster.Config{Bind: bind, Advertise: advertise, Handlers: map[string]cluster.Handler{}, Lost: e.losePeer}
	for name, handler := range answers {
		config.Handlers[name] = handler(ctx, e)
	}
	config.Key, err = e.catalog.GossipKey(ctx, cluster.KeySize)
	if err != nil {
		return nil, err
	}
	ring, err := cluster.Start(config)
	if err != nil {
		return nil, err
	}
	card.Name, card.Gossip = ring.Self().Name, ring.Self().Address
	if err := errors.Join(e.sit(ctx, card), e.declareReports(ctx)); err != nil {
		ring.Leave()
		return nil, err
	}
	e.peers.ring.Store(ring)
	e.catalog.UseGossip(catalog.Gossip{
		Announce: func() { ring.Hint(string(lookTopic)) }, Inquire: func(epoch uint64) { go e.inquire(ctx, epoch) },
	})
	e.transactions.ShareWith(colleagues{e})
	go e.keepPeers(ctx, card)
	return ring.Leave, nil
}

// keepPeers also heals a ring that has split, since the catalog knows who should be in it.
func (e *Engine) keepPeers(ctx context.Context, card catalog.Card) {
	for {
		lost := e.catalog.ProxyLost()
		if err := e.sit(ctx, card); err != nil {
			slog.Debug("cannot renew this proxy's seat", "error", err)
		}
		var alive []cluster.Peer
		for _, other := range e.otherProxies(ctx) {
			if other.Leased {
				alive = append(alive, peerOf(other))
			}
		}
		e.peers.ring.Load().Join(alive)
		select {
		case <-ctx.Done():
			return
		case <-lost:
			e.transactions.Recover()
		case <-time.After(rosterInterval):
		}
	}
}

func (e *Engine) sit(ctx context.Context, card catalog.Card) error {
	seated, err := e.catalog.Sit(ctx, card)
	if err != nil {
		return err
	}
	if before := e.peers.self.Swap(&seated); before != nil && before.Seat != seated.Seat {
		slog.Warn("another proxy has taken this one's range of connection ids; disconnecting the clients")
		for _, s := range e.allSessions() {
			if seatOf(s.login.ID) != seated.Seat {
				s.Kill()
			}
		}
	}
	return nil
}

// otherProxies asks the catalog or, if that fails, goes by its last answer.
func (e *Engine) otherProxies(ctx context.Context) []catalog.Seated {
	if e.peers.ring.Load() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if roster, err := e.catalog.Roster(ctx); err == nil {
		e.peers.roster.Store(&roster)
	}
	return slices.DeleteFunc(slices.Clone(e.lastRoster()), func(p catalog.Seated) bool {
		return p.Name == e.peers.self.Load().Name
	})
}

func (e *Engine) lastRoster() []catalog.Seated {
	if roster := e.peers.roster.Load(); roster != nil {
		return *roster
	}
	return nil
}

func (e *Engine) losePeer(peer cluster.Peer) {
	for _, proxy := range e.lastRoster() {
		if proxy.Name == peer.Name && proxy.Name != e.peers.self.Load().Name {
			e.suspect(proxy)
		}
	}
}

// inquire finds a proxy dead without delay if nobody listens at its address.
func (e *Engine) inquire(ctx context.Context, epoch uint64) {
	for _, proxy := range e.otherProxies(ctx) {
		if proxy.Epoch == epoch {
			if _, err := lookTopic.ask(ctx, e, peerOf(proxy), struct{}{}); errors.Is(err, syscall.ECONNREFUSED) {
				e.suspect(proxy)
			}
		}
	}
}

func (e *Engine) suspect(proxy catalog.Seated) {
	if e.catalog.Suspect(proxy.Epoch) {
		slog.Info("a proxy has left or stopped answering", "proxy", proxy.Clients)
	}
	e.transactions.Recover()
}

// Leads reports whether this proxy is the one that does the cluster's periodic work. It is a hint: while
// gossip is lost several proxies lead, so such work must be harmless if done twice.
func (e *Engine) Leads() bool {
	ring := e.peers.ring.Load()
	return ring == nil || ring.Leader() == ring.Self()
}

// colleagues is the other proxies as the detector of deadlocks sees them.
type colleagues struct{ *Engine }

func (c colleagues) LeadersReading(ctx context.Context) (txn.Reading, bool) {
	ring := c.peers.ring.Load()
	leader := ring.Leader()
	if leader == ring.Self() {
		return txn.Reading{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout/4)
	defer cancel()
	reading, err := waitsTopic.ask(ctx, c.Engine, leader, struct{}{})
	return reading, err == nil
}

func (c colleagues) Branches(ctx context.Context) (all []txn.Branches) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout/4)
	defer cancel()
	for _, r := range branchesTopic.askOthers(ctx, c.Engine, struct{}{}) {
		all = append(all, r.answer)
	}
	return all
}
