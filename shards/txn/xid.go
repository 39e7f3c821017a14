package txn

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"time"
)

// xid names a transaction on all its nodes: the time of its start and a random number, in hexadecimal.
// So a younger transaction sorts after an older one.
type xid string

// format tells Shoal's branches from those of anyone else who uses the nodes.
const format = "1397247809" // "SHOA"

func newXID() xid { return xidAt(time.Now(), rand.Uint64()) }

func xidAt(start time.Time, random uint64) xid {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], uint64(start.UnixNano()))
	binary.BigEndian.PutUint64(raw[8:], random)
	return xid(hex.EncodeToString(raw[:]))
}

// parseXID accepts only what newXID makes, so that an xid is always safe between quotes.
func parseXID(text []byte) (xid, bool) {
	raw, err := hex.DecodeString(string(text))
	return xid(text), err == nil && len(raw) == 16
}

func (x xid) literal() string { return "'" + string(x) + "'" }

// xa returns the XA statement with the given verb.
func (x xid) xa(verb string) string { return "XA " + verb + " '" + string(x) + "',''," + format }

func (x xid) commitInOnePhase() string { return x.xa("COMMIT") + " ONE PHASE" }

// owners returns the transaction of each connection to a node that is in one of Shoal's.
func (c *Coordinator) owners(ctx context.Context, node int) (map[uint64]xid, error) {
	if c.cluster.IsMariaDB() {
		return c.reportedOwners(ctx, node), nil
	}
	rows, err := c.ask(ctx, node, `SELECT t.processlist_id, e.xid_gtrid
		FROM performance_schema.events_transactions_current e JOIN performance_schema.threads t USING (thread_id)
		WHERE e.state = 'ACTIVE' AND e.xid_format_id = `+format)
	owners := make(map[uint64]xid, len(rows))
	for _, row := range rows {
		if id, ok := parseXID(row[1]); ok {
			owners[number(row[0])] = id
		}
	}
	return owners, err
}

// Branches holds, for each transaction, the id of its connection to each node, or 0.
type Branches map[xid][]uint32

// Branches returns those of this proxy's transactions.
func (c *Coordinator) Branches() Branches {
	c.mu.Lock()
	defer c.mu.Unlock()
	branches := Branches{}
	for id, t := range c.active {
		branches[id] = t.conns.JoinedIDs()
	}
	return branches
}

// reportedOwners asks the proxies, since MariaDB does not tell. It misses those that gossip cannot reach.
// Recovery is safe without them: it waits for a pending decision, and cannot end a branch that has an owner.
func (c *Coordinator) reportedOwners(ctx context.Context, node int) map[uint64]xid {
	all, owners := []Branches{c.Branches()}, map[uint64]xid{}
	if others := c.colleagues.Load(); others != nil {
		all = append(all, (*others).Branches(ctx)...)
	}
	for _, branches := range all {
		for id, connections := range branches {
			if node < len(connections) && connections[node] != 0 {
				owners[uint64(connections[node])] = id
			}
		}
	}
	return owners
}

func number(field []byte) uint64 {
	n, _ := strconv.ParseUint(string(field), 10, 64)
	return n
}
