// Package gossip carries messages between the proxies of one cluster, through hashicorp/memberlist.
//
// A message may be lost, a stream may break, a live proxy may be taken for dead, and several may lead at once. So
// nothing that must be right may depend on any of them. Every packet is encrypted.
package gossip

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// Config says how a proxy takes part.
type Config struct {
	// Bind is where it listens, on TCP and UDP. Port 0 takes a free one.
	Bind netip.AddrPort
	// Advertise is where the others reach it. Port 0 stands for the port of Bind.
	Advertise netip.AddrPort
	Key       []byte
	// Handlers answer messages by their topic, each in a goroutine of its own.
	Handlers map[string]Handler
	// Accept is called with each stream that another proxy has opened, in a goroutine of its own.
	Accept func(net.Conn)
	// Lost is called when a proxy has left or seems dead. It must not block.
	Lost func(Peer)
}

// Peer is one run of a proxy. Names sort by the time of starting.
type Peer struct{ Name, Address string }

// Ring is this proxy's membership. It is safe for concurrent use.
type Ring struct {
	config Config
	list   *memberlist.Memberlist
	self   Peer
	// streams is the TLS configuration of [Ring.Dial] and [Config.Accept].
	streams *tls.Config
	// started is closed once list and self are set.
	started chan struct{}

	mu      sync.Mutex
	members map[string]Peer
	// expected lists the others that should be in the ring.
	expected []Peer
	// waiting holds where the answer to each open question goes.
	waiting map[uint64]chan envelope
}

// Start listens for other proxies. The ring has only this one until [Ring.Join].
func Start(config Config) (*Ring, error) {
	r := &Ring{
		config: config, started: make(chan struct{}), members: map[string]Peer{}, waiting: map[uint64]chan envelope{},
	}
	c := memberlist.DefaultLANConfig()
	c.Name = fmt.Sprintf("%016x-%s", time.Now().UnixNano(), rand.Text()[:8])
	c.SecretKey, c.Delegate, c.Events = config.Key, delegate{r}, delegate{r}
	c.Logger = slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)
	// A proxy that stops answering is taken for dead in about two seconds.
	c.ProbeInterval, c.ProbeTimeout = 500*time.Millisecond, 250*time.Millisecond
	c.SuspicionMult, c.SuspicionMaxTimeoutMult = 3, 2
	// Failed probes make memberlist slow its probing down, and a small ring has too few successes to speed it up again.
	c.AwarenessMaxMultiplier = 2
	c.GossipInterval, c.TCPTimeout = 100*time.Millisecond, 3*time.Second

	var err error
	r.streams, err = streamConfig(config.Key)
	if err != nil {
		return nil, err
	}
	transport, err := listen(config.Bind, c)
	if err != nil {
		return nil, err
	}
	c.Transport = share(transport, r)
	c.AdvertiseAddr, c.AdvertisePort = config.Advertise.Addr().String(), int(config.Advertise.Port())
	if c.AdvertisePort == 0 {
		c.AdvertisePort = transport.GetAutoBindPort()
	}
	r.list, err = memberlist.Create(c)
	if err != nil {
		return nil, err
	}
	r.self = Peer{c.Name, netip.AddrPortFrom(config.Advertise.Addr(), uint16(c.AdvertisePort)).String()}
	close(r.started)
	return r, nil
}

// listen tries several times for a free port, since one that TCP grants may be taken on UDP.
func listen(bind netip.AddrPort, c *memberlist.Config) (transport *memberlist.NetTransport, err error) {
	for range 10 {
		transport, err = memberlist.NewNetTransport(&memberlist.NetTransportConfig{
			BindAddrs: []string{bind.Addr().String()}, BindPort: int(bind.Port()), Logger: c.Logger,
		})
		if err == nil || bind.Port() != 0 {
			break
		}
	}
	return transport, err
}

// Self returns this proxy.
func (r *Ring) Self() Peer { return r.self }

// Join is told all the others that should be in the ring. It meets those that are not, and returns when
// each has answered or failed.
func (r *Ring) Join(peers []Peer) {
	r.mu.Lock()
	r.expected = peers
	r.mu.Unlock()
	var joining sync.WaitGroup
	for _, peer := range peers {
		if !r.Has(peer) {
			joining.Go(func() {
				if _, err := r.list.Join([]string{peer.Address}); err != nil {
					slog.Debug("cannot gossip with a proxy", "address", peer.Address, "error", err)
				}
			})
		}
	}
	joining.Wait()
}

// Has reports whether a proxy seems to be alive.
func (r *Ring) Has(peer Peer) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, alive := r.members[peer.Name]
	return alive
}

// Others returns the other proxies that seem to be alive.
func (r *Ring) Others() (others []Peer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, peer := range r.members {
		if peer.Name != r.self.Name {
			others = append(others, peer)
		}
	}
	return others
}

// Leader returns the oldest proxy that seems to be alive and was passed to [Ring.Join]. The ring alone would not do,
// because a newcomer inherits dead members and takes long to probe them all.
func (r *Ring) Leader() Peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	leader := r.self
	for _, peer := range r.expected {
		if _, alive := r.members[peer.Name]; alive && peer.Name < leader.Name {
			leader = peer
		}
	}
	return leader
}

// Leave tells the others that this proxy is gone, and stops listening.
func (r *Ring) Leave() {
	_ = r.list.Leave(time.Second) // those who miss it find out by themselves
	_ = r.list.Shutdown()
}

func (p Peer) node() (*memberlist.Node, error) {
	address, err := netip.ParseAddrPort(p.Address)
	return &memberlist.Node{Name: p.Name, Addr: net.IP(address.Addr().AsSlice()), Port: address.Port()}, err
}

// delegate is a ring as memberlist calls it.
type delegate struct{ *Ring }

func (d delegate) NotifyJoin(node *memberlist.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.members[node.Name] = Peer{node.Name, node.Address()}
}

func (d delegate) NotifyLeave(node *memberlist.Node) {
	d.mu.Lock()
	delete(d.members, node.Name)
	d.mu.Unlock()
	d.config.Lost(Peer{node.Name, node.Address()})
}

func (delegate) NotifyUpdate(*memberlist.Node)   {}
func (delegate) NodeMeta(int) []byte             { return nil }
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
