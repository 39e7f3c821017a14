package rowcopy

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/nodelog"
)

// A change is in the log a moment before a query can see it, but commits take effect in the log's order. So an applier
// writes a mark. Once that has committed, it can see every change that precedes the mark in the log.
const createMarks = "CREATE TABLE IF NOT EXISTS shoal.log_marks (id TINYINT NOT NULL PRIMARY KEY, " +
	"mark BIGINT NOT NULL) ENGINE = InnoDB"

var marksTable = schema.Name{Database: schema.CatalogDatabase, Table: "log_marks"}

// binlogReader reads one node's binary log.
type binlogReader struct {
	node    int
	address string
	syncer  *replication.BinlogSyncer
	// stopped is closed once failure is set.
	stopped chan struct{}
	failure error

	// These belong to the goroutine that reads the log.
	snapshot  *schema.Snapshot
	transfers []*Transfer
	watches   map[schema.Name][]watch
	mentions  *regexp.Regexp
	// writer is the id of the applier's connection, and own says that the transaction being read came from it.
	writer uint32
	own    bool
	// xid is set within an XA transaction. Its rows are logged when it is prepared, and its keys wait in prepared until
	// it commits. unmarked holds the committed keys since the last mark.
	xid      string
	prepared map[string]dirtySet
	unmarked dirtySet

	mu sync.Mutex
	// marked holds the dirty keys from before the last mark that was seen.
	marked dirtySet
	mark   int64
	seen   chan struct{}
}

// BinlogFault returns why a node's binary log does not show all changes of rows, or nothing if it does.
func BinlogFault(ctx context.Context, conns *shards.Conns, node int) (string, error) {
	conns.Use(Settings)
	return nodelog.Fault(ctx, conns, shards.On(node))
}

// openBinlog starts to read a node's log at its end. writers are the applier's own connections.
func openBinlog(
	ctx context.Context, cluster *shards.Cluster, writers *shards.Conns, node int, snapshot *schema.Snapshot,
	transfers []*Transfer,
) (*binlogReader, error) {
	account := cluster.Nodes()[node]
	r := &binlogReader{
		node:      node,
		address:   account.Address,
		stopped:   make(chan struct{}),
		snapshot:  snapshot,
		transfers: transfers,
		watches:   watchesOf(snapshot, transfers),
		prepared:  map[string]dirtySet{},
		unmarked:  dirtySet{},
		marked:    dirtySet{},
		seen:      make(chan struct{}, 1),
	}
	r.mentions = mentionsOf(snapshot, r.watches)
	for _, watches := range r.watches {
		if err := checkColumns(ctx, writers, watches[0].table, []int{node}); err != nil {
			return nil, err
		}
	}
	if _, err := writers.Fetch(ctx, shards.On(node), createMarks); err != nil {
		return nil, err
	}
	var writer uint64
	if err := writers.FetchRow(ctx, shards.On(node), "SELECT CONNECTION_ID()", &writer); err != nil {
		return nil, err
	}
	r.writer = uint32(writer)
	position, err := nodelog.End(ctx, writers, shards.On(node))
	if err != nil {
		return nil, err
	}
	// The position means nothing on another server. After a failover the writers fail, and the move starts again.
	config, err := nodelog.Config(ctx, writers, shards.On(node), account)
	if err != nil {
		return nil, err
	}
	config.SynchronousEventHandler, config.RowsEventDecodeFunc = r, r.decode
	r.syncer = replication.NewBinlogSyncer(config)
	streamer, err := r.syncer.StartSync(position)
	if err != nil {
		r.close()
		return nil, r.unreadable(err)
	}
	go func() {
		_, err := streamer.GetEvent(context.Background()) // events go to HandleEvent, so this is the end
		r.failure = r.unreadable(err)
		close(r.stopped)
	}()
	return r, nil
}

// mentionsOf matches a logged statement that could change a watched table, by its name or through a view.
func mentionsOf(snapshot *schema.Snapshot, watches map[schema.Name][]watch) *regexp.Regexp {
	var names []string
	for name, table := range snapshot.Tables {
		if table.View != "" || watches[name] != nil {
			names = append(names, strings.NewReplacer("`", "`+", `"`, `"+`).Replace(regexp.QuoteMeta(name.Table)))
		}
	}
	return regexp.MustCompile(`(?i)(^|\W)(` + strings.Join(names, "|") + `)(\W|$)`)
}

func (r *binlogReader) unreadable(err error) error {
	return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "Node %s is unavailable: reading its binary log: %v",
		r.address, err)
}

func (r *binlogReader) close() { r.syncer.Close() }

// collect passes to take the new dirty keys of all changes that have been committed so far.
func (r *binlogReader) collect(ctx context.Context, writers *shards.Conns, take func(dirtySet)) error {
	mark := rand.Int64()
	_, err := writers.Fetch(ctx, shards.On(r.node), fmt.Sprintf("REPLACE INTO shoal.log_marks VALUES (1, %d)", mark))
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.stopped:
			return r.failure
		case <-r.seen:
		}
		r.mu.Lock()
		found, reached := r.marked, r.mark == mark
		r.marked = dirtySet{}
		r.mu.Unlock()
		take(found)
		if reached {
			return nil
		}
	}
}

func (r *binlogReader) tableOf(e *replication.RowsEvent) schema.Name {
	return r.snapshot.Fold(schema.Name{Database: string(e.Table.Schema), Table: string(e.Table.Table)})
}

// decode skips the rows of tables that are not watched. It drops rows that it cannot read, which makes their transfer
// wholly dirty.
func (r *binlogReader) decode(e *replication.RowsEvent, data []byte) error {
	at, err := e.DecodeHeader(data)
	if err != nil {
		return err
	}
	name := r.tableOf(e)
	wanted := name == marksTable || !r.own && r.watches[name] != nil
	if wanted && e.DecodeData(at, data) != nil {
		e.Rows = nil
	}
	return nil
}

// HandleEvent implements [replication.EventHandler].
func (r *binlogReader) HandleEvent(event *replication.BinlogEvent) error {
	switch e := event.Event.(type) {
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			_ = r.HandleEvent(inner) // it never fails
		}
	case *replication.QueryEvent:
		r.own = e.SlaveProxyID == r.writer
		r.onStatement(string(e.Query))
	case *replication.ExecuteLoadQueryEvent:
		r.markAllDirty()
	case *replication.RowsEvent:
		r.onRows(e)
	case *replication.GenericEvent:
		if event.Header.EventType == replication.XA_PREPARE_LOG_EVENT {
			if onePhase := e.Data[0] != 0; onePhase {
				r.unmarked.merge(r.prepared[r.xid])
				delete(r.prepared, r.xid)
			}
			r.xid = ""
		}
	}
	return nil
}

// current returns the set for the dirty keys of the transaction that is being read.
func (r *binlogReader) current() dirtySet {
	if r.xid != "" {
		return r.prepared[r.xid]
	}
	return r.unmarked
}

var changesNoRows = regexp.MustCompile(`(?i)^(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|XA|ANALYZE)\b`)

func (r *binlogReader) onStatement(sql string) {
	if xid, ok := strings.CutPrefix(sql, "XA START "); ok {
		r.xid, r.prepared[xid] = xid, dirtySet{}
	} else if xid, ok := strings.CutPrefix(sql, "XA COMMIT "); ok {
		if r.prepared[xid] == nil {
			r.markAllDirty() // it was prepared before the reading began
		}
		r.unmarked.merge(r.prepared[xid])
		delete(r.prepared, xid)
	} else if xid, ok := strings.CutPrefix(sql, "XA ROLLBACK "); ok {
		delete(r.prepared, xid)
	} else if !r.own && !changesNoRows.MatchString(sql) && r.mentions.MatchString(sql) {
		r.markAllDirty()
	}
}

func (r *binlogReader) markAllDirty() {
	for _, transfer := range r.transfers {
		r.current().add(dirtyKey{transfer: transfer})
	}
}

func (r *binlogReader) onRows(e *replication.RowsEvent) {
	switch name := r.tableOf(e); {
	case name == marksTable && r.own && len(e.Rows) > 0:
		r.mu.Lock()
		r.marked.merge(r.unmarked)
		r.mark, _ = e.Rows[len(e.Rows)-1][1].(int64)
		r.mu.Unlock()
		clear(r.unmarked)
		select {
		case r.seen <- struct{}{}:
		default:
		}
	case !r.own:
		for _, w := range r.watches[name] {
			w.note(e, r.current())
		}
	}
}
