package binlog

import (
	"context"
	"math"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/nodelog"
)

// A position may have some GTIDs of a transaction and lack others, as when a reader was cut off right after a decider.
// So each log is opened some transactions early. If the merger still gets stuck, they are opened again further back.
var lookBacks = []int64{1000, 100_000, math.MaxInt64}

// openLogs is the logs of one attempt to stream.
type openLogs struct {
	merger
	// nodes has the cluster's nodes, which have the first lanes.
	nodes   []nodeState
	sources []*source
	// arrived is signalled by the sources.
	arrived chan struct{}
}

func (o *openLogs) close() {
	for _, s := range o.sources {
		s.close()
	}
	o.merger.close()
}

// logOpening is what it takes to open one server's log.
type logOpening struct {
	nodeState
	address string
	config  replication.BinlogSyncerConfig
	// origin is the UUID that its new transactions get.
	origin    string
	earlier   gtid.Set
	isDrained bool
}

// open opens all logs at the reader's position.
func (s *stream) open(ctx context.Context) (*openLogs, error) {
	if err := s.services.Locks.Refresh(ctx); err != nil {
		return nil, err
	}
	nodes, openings, err := s.describeNodes(ctx)
	if err != nil {
		return nil, err
	}
	h, err := readHistory(ctx, s.services.Catalog)
	if err != nil {
		return nil, err
	}
	for i := range openings {
		openings[i].earlier = h.earlier[openings[i].id]
	}
	if s.sent == nil {
		s.end, _ = h.sets(nodes)
		if s.sent, s.wantsOldest, err = s.request.start(s.end); err != nil {
			return nil, err
		}
	}
	for _, log := range h.drained {
		if !s.sent.Contains(log.last.Without(log.earlier)) {
			opening, err := s.describeDrained(ctx, log)
			if err != nil {
				return nil, err
			}
			openings = append(openings, opening)
		}
	}
	if err := s.checkPosition(openings); err != nil {
		return nil, err
	}
	o := &openLogs{nodes: nodes, arrived: make(chan struct{}, 1)}
	o.merger = merger{sent: s.sent, since: s.since, decided: map[string]int{}, emit: s.emit}
	for _, opening := range openings {
		if err := o.add(opening, s.depth); err != nil {
			o.close()
			return nil, err
		}
	}
	return o, nil
}

func (s *stream) describeNodes(ctx context.Context) ([]nodeState, []logOpening, error) {
	conns, accounts := s.polls.NewConns().FailFast(), s.polls.Nodes()
	defer conns.Finish()
	nodes, err := pollNodes(ctx, conns, accounts)
	openings := make([]logOpening, len(nodes))
	for i := 0; i < len(nodes) && err == nil; i++ {
		openings[i], err = describe(ctx, conns, i, accounts[i], nodes[i])
		isTwin := func(other logOpening) bool { return other.origin == openings[i].origin }
		if at := slices.IndexFunc(openings[:i], isTwin); err == nil && at >= 0 {
			err = errUnreadable("The nodes %s and %s give their transactions the same GTIDs. Each needs its own "+
				"server_uuid and group_replication_group_name", accounts[at].Address, accounts[i].Address)
		}
	}
	return nodes, openings, err
}

const selectOrigin = `SELECT COALESCE(MAX(NULLIF(LOWER(variable_value), '')), @@server_uuid)
	FROM performance_schema.global_variables WHERE variable_name = 'group_replication_group_name'`

func describe(
	ctx context.Context, conns *shards.Conns, node int, account shards.Node, state nodeState,
) (o logOpening, err error) {
	o.nodeState, o.address = state, account.Address
	fault, err := nodelog.Fault(ctx, conns, shards.On(node))
	if err != nil {
		return o, err
	}
	if fault != "" {
		return o, errUnreadable("The cluster has no binary log, because node %s %s", account.Address, fault)
	}
	err = conns.FetchRow(ctx, shards.On(node), selectOrigin, &o.origin)
	if err == nil {
		o.config, err = nodelog.Config(ctx, conns, shards.On(node), account)
	}
	return o, err
}

// describeDrained finds a server that still has the log of a node that has left.
func (s *stream) describeDrained(ctx context.Context, log drainedLog) (logOpening, error) {
	account, _ := s.services.Catalog.OpenNode(log.server) // without its password the server refuses the login
	for _, account.Address = range account.Servers() {
		server := s.polls.Standalone([]shards.Node{account})
		conns := server.NewConns()
		state, err := pollServer(ctx, conns, 0, account.Address, "0")
		var o logOpening
		if err == nil && state.executed.Contains(log.last) {
			o, err = describe(ctx, conns, 0, account, state)
			o.executed, o.earlier, o.isDrained = log.last, log.earlier, true
		}
		conns.Finish()
		server.Close()
		if err == nil && o.isDrained {
			return o, nil
		}
	}
	if ctx.Err() != nil {
		return logOpening{}, context.Cause(ctx)
	}
	return logOpening{}, errUnreadable("The reader lacks transactions of the drained node %s, whose log cannot be "+
		"read. Start that server again, or start from a new backup", log.server.Address)
}

// checkPosition fails unless the logs have all that the reader lacks, and the reader has nothing that a node has lost.
func (s *stream) checkPosition(openings []logOpening) error {
	all := gtid.Set{}
	for _, o := range openings {
		all = gtid.Union(all, o.executed)
	}
	for _, o := range openings {
		missing := o.purged.Within(o.executed).Without(o.earlier).Without(s.sent)
		if s.wantsOldest && len(missing) > 0 {
			s.sent, s.skipsToCommonStart = gtid.Union(s.sent, missing), true
		} else if len(missing) > 0 {
			return errUnreadable("Cannot replicate because node %s has purged required binary logs. "+
				"Start from a new backup. The missing transactions are '%s'", o.address, missing)
		}
		for origin := range s.sent.Without(all) {
			if origin.UUID.String() == o.origin && !o.isDrained {
				return errUnreadable("The reader has more transactions of %s than node %s has", o.origin, o.address)
			}
		}
	}
	s.wantsOldest = false
	return nil
}

func (o *openLogs) add(opening logOpening, depth int) error {
	without := gtid.Union(opening.lookBack(o.sent, depth), opening.purged, opening.earlier)
	source, err := openSource(opening.config, opening.address, without, o.arrived)
	if err != nil {
		return err
	}
	o.sources = append(o.sources, source)
	o.lanes = append(o.lanes, &lane{
		next: source.next, read: without, latest: opening.executed, isDrained: opening.isDrained,
		prepared: map[string]*transaction{},
	})
	return nil
}

// lookBack returns the server's transactions that a reader has, without those that are read again.
func (o logOpening) lookBack(sent gtid.Set, depth int) gtid.Set {
	return sent.Within(o.executed).Shortened(lookBacks[depth], func(next gtid.ID) bool {
		if next.Origin.Tag != (mysql.Tag{}) {
			return false // these cannot be read, and no other transaction has a part in them
		}
		// A former primary's last transactions may be in an old file, so they are read again only if that is needed.
		intervals := o.executed[next.Origin]
		isNewest := next.Origin.UUID.String() == o.origin && next.Number == intervals[len(intervals)-1].Stop
		return depth > 0 || isNewest || o.executed.Has(next)
	})
}
