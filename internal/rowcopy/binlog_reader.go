package rowcopy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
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
	if d := conns.Dialect(); !d.Features().ReadableBinlog {
		return "is " + d.Name() + ", whose binary log Shoal does not read", nil
	}
	conns.Use(Settings)
	defer conns.TakeWarnings()
	fault, err := binlogFault(ctx, conns, shards.On(node))
	if sqlerr.Is(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR) {
		return "does not give Shoal's account REPLICATION SLAVE and REPLICATION CLIENT", nil
	}
	return fault, err
}

func binlogFault(ctx context.Context, conns *shards.Conns, node shards.Target) (fault string, err error) {
	err = conns.FetchRow(ctx, node, `SELECT CASE WHEN NOT @@global.log_bin THEN 'has no binary log'
		WHEN @@global.binlog_format <> 'ROW' THEN 'has a binlog_format other than ROW'
		WHEN @@global.binlog_row_image = 'MINIMAL' THEN 'has binlog_row_image = MINIMAL' ELSE '' END`, &fault)
	if err != nil || fault != "" {
		return fault, err
	}
	_, filtered, err := logStatus(ctx, conns, node)
	if err != nil {
		return "", err
	}
	// This takes the same privilege as reading the log.
	if _, err := conns.Fetch(ctx, node, "SHOW REPLICAS"); err != nil {
		return "", err
	}
	var ordered bool
	err = conns.FetchRow(ctx, node, "SELECT @@binlog_order_commits", &ordered)
	switch {
	case err != nil:
		return "", err
	case filtered:
		return "filters its binary log by database", nil
	case !ordered:
		return "has binlog_order_commits off", nil
	}
	return "", nil
}

// logStatus returns the position after a node's last event, and whether its log leaves out some databases.
func logStatus(
	ctx context.Context, conns *shards.Conns, node shards.Target,
) (last mysql.Position, filtered bool, err error) {
	shown, err := conns.Fetch(ctx, node, "SHOW BINARY LOG STATUS")
	if sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		shown, err = conns.Fetch(ctx, node, "SHOW MASTER STATUS") // before MySQL 8.2
	}
	if err != nil {
		return last, false, err
	}
	if len(shown.Rows) == 0 {
		return last, false, errors.New("a node has lost its binary log")
	}
	var offset uint64
	var included, ignored string
	err = shown.Rows[0].Scan(&last.Name, &offset, &included, &ignored)
	last.Pos = uint32(offset)
	return last, included != "" || ignored != "", err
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
	position, _, err := logStatus(ctx, writers, shards.On(node))
	if err != nil {
		return nil, err
	}
	// The position means nothing on another server. After a failover the writers fail, and the move starts again.
	server, encryption, err := writers.Route(ctx, shards.On(node))
	if err != nil {
		return nil, err
	}
	account.Address = server
	config, err := r.config(account)
	if err != nil {
		return nil, err
	}
	config.TLSConfig = encryption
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

func (r *binlogReader) config(account shards.Node) (replication.BinlogSyncerConfig, error) {
	const heartbeat = 10 * time.Second
	host, portText, err := net.SplitHostPort(account.Address)
	if err != nil {
		return replication.BinlogSyncerConfig{}, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return replication.BinlogSyncerConfig{}, err
	}
	dialled := false
	return replication.BinlogSyncerConfig{
		ServerID:                1<<31 | rand.Uint32(),
		Flavor:                  mysql.MySQLFlavor,
		Host:                    host,
		Port:                    uint16(port),
		User:                    account.User,
		Password:                account.Password,
		TimestampStringLocation: time.UTC,
		HeartbeatPeriod:         heartbeat,
		ReadTimeout:             6 * heartbeat,
		DisableRetrySync:        true,
		Logger:                  slog.New(slog.DiscardHandler),
		SynchronousEventHandler: r,
		EventCacheCount:         1,
		RowsEventDecodeFunc:     r.decode,
		// The library's own queries would otherwise be under the node's default limits.
		Option: func(c *client.Conn) error {
			_, err := c.Execute("SET sql_big_selects = 1, sql_select_limit = 1000, max_execution_time = 0")
			return err
		},
		// The library dials again only to KILL its first connection. After a restart of the node, that id may be
		// another client's.
		Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
			if dialled {
				return nil, net.ErrClosed
			}
			dialled = true
			return (&net.Dialer{Timeout: heartbeat}).DialContext(ctx, network, address)
		},
	}, nil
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
