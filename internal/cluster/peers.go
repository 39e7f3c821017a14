package cluster

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shoal-sql/shoal/internal/cluster/gossip"
)

const rosterInterval = time.Second

// Peers is this proxy's contact with the other proxies. Until [Peers.Start] it knows of none. It is safe for concurrent
// use.
type Peers struct {
	// OnLoss is called when another proxy seems to be dead or has been expelled.
	OnLoss func()
	// OnNewID is called when another proxy has taken this one's id.
	OnNewID func(id int)

	// ctx is the lifetime of the proxy, and so of the work that the others ask for.
	ctx      context.Context
	member   *Member
	handlers map[string]gossip.Handler
	// pollTopic asks a proxy to poll the catalog now.
	pollTopic Topic[struct{}, bool]

	// dialing has the names of the proxies to which a link is being made or kept from this side.
	dialing sync.Map

	ring   atomic.Pointer[gossip.Ring]
	self   atomic.Pointer[Proxy]
	roster atomic.Pointer[[]Proxy]
}

// NewPeers returns the peers of a member that lives until ctx is done. The callbacks and topics must be set before
// [Peers.Start].
func NewPeers(ctx context.Context, member *Member) *Peers {
	p := &Peers{OnLoss: func() {}, OnNewID: func(int) {}, ctx: ctx, member: member}
	p.handlers = map[string]gossip.Handler{}
	p.self.Store(new(Proxy))
	p.roster.Store(new([]Proxy))
	p.pollTopic = NewTopic(p, "look", func(context.Context, struct{}) bool {
		wake(member.pollNow)
		return true
	})
	return p
}

// Start takes a proxy id and begins to gossip. It fills in the descriptor's Name and Gossip. It must come before the
// first client. leave tells the others that this proxy is stopping.
func (p *Peers) Start(self Descriptor, bind, advertise netip.AddrPort) (leave func(), err error) {
	key, err := p.member.catalog.GossipKey(p.ctx)
	if err != nil {
		return nil, err
	}
	ring, err := gossip.Start(gossip.Config{
		Bind: bind, Advertise: advertise, Key: key, Handlers: p.handlers, Accept: p.serveLink, Lost: p.lost,
	})
	if err != nil {
		return nil, err
	}
	self.Name, self.Gossip = ring.Self().Name, ring.Self().Address
	p.self.Store(&Proxy{Descriptor: self})
	if err := p.keepID(); err != nil {
		ring.Leave()
		return nil, err
	}
	p.ring.Store(ring)
	p.member.peers.Store(p)
	go p.followRoster()
	return func() {
		p.noteStop()
		ring.Leave()
	}, nil
}

// Self returns this proxy. Its id is 0 before [Peers.Start].
func (p *Peers) Self() Proxy { return *p.self.Load() }

// keepID stores this proxy's descriptor under its current epoch, unless that has been done.
func (p *Peers) keepID() error {
	before, epoch := p.Self(), p.member.Epoch()
	if before.Epoch == epoch {
		return nil
	}
	db := p.member.catalog.NewStore()
	defer db.Close()
	id, err := takeID(p.ctx, db, before, epoch)
	if err != nil {
		return err
	}
	p.self.Store(&Proxy{Descriptor: before.Descriptor, ID: id, Epoch: epoch, HasLease: true})
	if before.ID != 0 && before.ID != id {
		p.OnNewID(id)
	}
	return nil
}

// followRoster keeps the gossip ring equal to the catalog's list of proxies, which also heals a ring that has split.
func (p *Peers) followRoster() {
	for {
		expulsion := p.member.NextExpulsion()
		if err := p.keepID(); err != nil {
			slog.Debug("cannot renew this proxy's id", "error", err)
		}
		var alive []gossip.Peer
		for _, other := range p.Others(p.ctx) {
			if other.HasLease {
				alive = append(alive, other.peer())
				go p.link(other)
			}
		}
		p.ring.Load().Join(alive)
		select {
		case <-p.ctx.Done():
			return
		case <-expulsion:
			p.OnLoss()
		case <-time.After(rosterInterval):
		}
	}
}

// link opens a link to another proxy unless there is one, and serves it until it fails.
func (p *Peers) link(other Proxy) {
	if _, dialing := p.dialing.LoadOrStore(other.Name, nil); dialing {
		return
	}
	defer p.dialing.Delete(other.Name)
	if p.member.exchange.isLinked(other.Epoch) {
		return
	}
	ctx, cancel := context.WithTimeout(p.ctx, AnswerTimeout)
	conn, err := p.ring.Load().Dial(ctx, other.peer())
	cancel()
	if err != nil {
		slog.Debug("cannot link to a proxy", "address", other.Gossip, "error", err)
		return
	}
	p.serveLink(conn)
}

// serveLink serves a link until it fails. Work on several nodes then waits for that proxy, so it is probed at once.
func (p *Peers) serveLink(conn net.Conn) {
	if epoch := p.member.exchange.serve(p.ctx, conn); epoch != 0 && p.ctx.Err() == nil {
		p.probe(epoch)
	}
}

// Others returns the other proxies as the catalog lists them or, if it does not answer, as it last did.
func (p *Peers) Others(ctx context.Context) []Proxy {
	if p.ring.Load() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	db := p.member.catalog.NewStore()
	defer db.Close()
	if roster, err := readRoster(ctx, db); err == nil {
		p.roster.Store(&roster)
	}
	return slices.DeleteFunc(slices.Clone(*p.roster.Load()), p.isSelf)
}

func (p *Peers) isSelf(proxy Proxy) bool { return proxy.Name == p.Self().Name }

// Reachable returns the number of other proxies that gossip takes to be alive.
func (p *Peers) Reachable() int {
	if ring := p.ring.Load(); ring != nil {
		return len(ring.Others())
	}
	return 0
}

// IsLeader reports whether this proxy is the one that does the cluster's periodic work. While gossip is split there are
// several leaders, so such work must be harmless if it is done twice.
func (p *Peers) IsLeader() bool {
	ring := p.ring.Load()
	return ring == nil || ring.Leader() == ring.Self()
}

// hintPoll asks the other proxies to poll the catalog now rather than at their next interval.
func (p *Peers) hintPoll() { p.ring.Load().Hint(p.pollTopic.name) }

// lost is called by the ring for a proxy that has left or has stopped answering.
func (p *Peers) lost(peer gossip.Peer) {
	for _, proxy := range *p.roster.Load() {
		if proxy.Name == peer.Name && !p.isSelf(proxy) {
			p.suspect(proxy)
		}
	}
}

// probe finds a proxy dead without waiting for the ring, if nobody listens at its address.
func (p *Peers) probe(epoch uint64) {
	for _, proxy := range p.Others(p.ctx) {
		if proxy.Epoch != epoch {
			continue
		}
		if _, err := p.pollTopic.Ask(p.ctx, proxy, struct{}{}); errors.Is(err, syscall.ECONNREFUSED) {
			p.suspect(proxy)
		}
	}
}

func (p *Peers) suspect(proxy Proxy) {
	if p.member.suspect(proxy.Epoch) {
		slog.Info("a proxy has left or stopped answering", "proxy", proxy.Clients)
	}
	p.OnLoss()
}
