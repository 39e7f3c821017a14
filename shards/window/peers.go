package window

import "slices"

// The proxies exchange whole states rather than single messages. A newer state replaces an older one, so states may be
// lost, repeated or reordered, and may travel by several ways at once.
//
// Invariant: a window opens only after every other proxy has sent a state that acknowledges it, or has been fenced on
// its nodes. That state lists all that the proxy had admitted until then, and whatever it admits later takes the window
// into account. A proxy that joins admits nothing until each earlier member has acknowledged it.

// State is what one proxy tells the others.
type State struct {
	Epoch uint64
	Time  Time
	// Seen has the time of the latest state that the proxy has received from each of the others, by their epochs.
	Seen     map[uint64]Time
	Windows  []Announcement
	Requests []Pending
	// Commits counts the commits that the proxy has made on each node.
	Commits []uint64
}

// peer is what a table knows of another proxy.
type peer struct {
	epoch   uint64
	addedAt Time
	// time is that of its latest state, and seen the time of this table that the state acknowledged.
	time, seen Time
	requests   []Pending
	commits    []uint64
	// silentUntil is the id of the last window that gave up waiting for its acknowledgement.
	silentUntil Time
	fenced      []int
}

func (p *peer) isFencedOn(nodes []int) bool {
	return !slices.ContainsFunc(nodes, func(node int) bool { return !slices.Contains(p.fenced, node) })
}

func (p *peer) owesAcknowledgement(w *Window) bool { return p.seen < w.ID && !p.isFencedOn(w.Nodes) }

// Join makes the table that of the proxy with an epoch, in a cluster with some nodes and other members. It must come
// before the proxy can reach the nodes under that epoch, and after the members could see that it has joined.
func (t *Table) Join(epoch uint64, nodes int, members []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.epoch, t.unlisted = epoch, nil
	for node := range nodes {
		t.unlisted = append(t.unlisted, node)
	}
	for _, member := range members {
		t.peerOf(member)
	}
	for _, p := range t.peers {
		p.seen = 0
	}
	t.obstaclesChanged()
	t.signalPeers()
	t.advance()
}

// peerOf returns another proxy, which it adds if need be. It returns nil for one that has been expelled.
func (t *Table) peerOf(epoch uint64) *peer {
	if t.peers[epoch] == nil && !t.expelled[epoch] && epoch != t.epoch {
		t.peers[epoch] = &peer{epoch: epoch, addedAt: t.tick()}
	}
	return t.peers[epoch]
}

// Announcements returns the channel that signals when another proxy is waiting for a new [Table.State].
func (t *Table) Announcements() <-chan struct{} { return t.announce }

func (t *Table) signalPeers() {
	if len(t.peers) == 0 {
		return
	}
	select {
	case t.announce <- struct{}{}:
	default:
	}
}

// State returns what the other proxies must know now.
func (t *Table) State() *State {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &State{Epoch: t.epoch, Time: t.tick(), Seen: map[uint64]Time{}, Commits: slices.Clone(t.commits)}
	for epoch, p := range t.peers {
		s.Seen[epoch] = p.time
	}
	for _, w := range t.windows {
		if w.owner == nil {
			s.Windows = append(s.Windows, w.Announcement)
		}
	}
	for _, r := range t.requests {
		s.Requests = append(s.Requests, r.Pending)
	}
	return s
}

// Receive takes in another proxy's state, which the caller must not change afterwards.
func (t *Table) Receive(s *State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.peerOf(s.Epoch)
	if p == nil || s.Time <= p.time {
		return
	}
	if p.time == 0 {
		t.signalPeers() // it is waiting to be acknowledged as a member
	}
	t.replaceWindows(p, s.Windows)
	for node, count := range s.Commits {
		if count != withIndex(slices.Clip(p.commits), node)[node] {
			t.noteCommit(node)
		}
	}
	wasSilent := p.seen < p.silentUntil
	p.time, p.seen, p.requests, p.commits = s.Time, s.Seen[t.epoch], s.Requests, s.Commits
	if wasSilent {
		t.obstaclesChanged()
	}
	t.advance()
}

// replaceWindows brings a proxy's windows up to date. A window from before the proxy's previous state is not added
// again, since only recovery can have removed it.
func (t *Table) replaceWindows(p *peer, announced []Announcement) {
	for _, w := range t.windowsOf(p) {
		at := slices.IndexFunc(announced, func(a Announcement) bool { return a.ID == w.ID })
		if at >= 0 {
			w.Open = announced[at].Open
		} else {
			t.remove(w)
		}
	}
	for _, a := range announced {
		if a.ID > p.time {
			t.add(&Window{Announcement: a, table: t, owner: p})
			t.signalPeers()
		}
	}
}

func (t *Table) windowsOf(p *peer) []*Window {
	return slices.DeleteFunc(slices.Clone(t.windows), func(w *Window) bool { return w.owner != p })
}

// Fenced says that another proxy can no longer run a statement on a node.
func (t *Table) Fenced(epoch uint64, node int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.peers[epoch]
	if p == nil || slices.Contains(p.fenced, node) {
		return
	}
	t.adoptCommits(p)
	p.fenced = append(p.fenced, node)
	t.noteCommit(node) // it may have made commits that it never announced
	t.obstaclesChanged()
	t.advance()
}

// KeepOnly forgets the proxies that have been expelled, given the members that the catalog listed after a time.
func (t *Table) KeepOnly(members []uint64, listedAfter Time, nodes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for epoch, p := range t.peers {
		if p.addedAt > listedAfter || slices.Contains(members, epoch) {
			continue
		}
		t.adoptCommits(p)
		for _, w := range t.windowsOf(p) {
			t.remove(w)
		}
		for node := range nodes {
			t.noteCommit(node)
		}
		delete(t.peers, epoch)
		t.expelled[epoch] = true
		t.obstaclesChanged()
		t.advance()
	}
}
