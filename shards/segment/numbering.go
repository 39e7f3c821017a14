package segment

import "sync"

// SeveralNodes stands for the nodes of a segment that goes to more than one.
const SeveralNodes = -1

// Numbering gives out the segments of one transaction, and knows which one is open on each node. It is safe for
// concurrent use.
type Numbering struct {
	mu sync.Mutex
	// latest is the last segment that got a number, and node the one that it was for.
	latest Segment
	node   int
	open   map[int]Segment
}

// Client returns the segment for the client's next changes on a node or on [SeveralNodes].
func (n *Numbering) Client(node int) Segment {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.client(node)
}

func (n *Numbering) client(node int) Segment {
	if n.latest.Kind == Client && n.node == node && node != SeveralNodes {
		return n.latest
	}
	return n.next(Segment{Kind: Client}, node)
}

func (n *Numbering) next(s Segment, node int) Segment {
	s.Number = n.latest.Number + 1
	n.latest, n.node = s, node
	return s
}

// Arrival returns the segment for the insertion of rows that come from one other node.
func (n *Numbering) Arrival() Segment {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.next(Segment{Kind: Arrival}, SeveralNodes)
}

// Departure returns the segment for the deletion of the rows that have arrived elsewhere.
func (n *Numbering) Departure(arrival Segment) Segment {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.next(Segment{Kind: Departure, Arrival: arrival.Number}, SeveralNodes)
}

// Enter opens a segment on a node, and returns the statements that must run there first.
func (n *Numbering) Enter(node int, s Segment) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.Kind == Unknown {
		s = n.client(node)
	}
	last := n.open[node]
	if s.Kind == None || s == last {
		return nil
	}
	n.set(node, s)
	if last.Kind == Unknown {
		return nil
	}
	// A node searches its savepoints one by one, so they must not pile up.
	mark := Mark{Segment: last}
	return []string{mark.SQL(), "RELEASE " + mark.SQL()}
}

// Open returns the segment that a node's next mark must describe.
func (n *Numbering) Open(node int) Segment {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.open[node]
}

// Reopen is called when a node has rolled back to a savepoint, which removes the later marks from its log. s is the
// segment that was open at that savepoint.
func (n *Numbering) Reopen(node int, s Segment) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.set(node, s)
}

func (n *Numbering) set(node int, s Segment) {
	if n.open == nil {
		n.open = map[int]Segment{}
	}
	n.open[node] = s
}

// Reset prepares for another transaction.
func (n *Numbering) Reset() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.latest = Segment{}
	clear(n.open)
}
