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

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// A change is in the log a moment before it can be read, but commits take effect in the log's order. So
// a mirror writes a mark, and then knows that it can read whatever came before that in the log.
const createMarks = "CREATE TABLE IF NOT EXISTS shoal.log_marks (id TINYINT NOT NULL PRIMARY KEY, " +
	"mark BIGINT NOT NULL) ENGINE = InnoDB"

var marksTable = schema.Name{Database: schema.CatalogDatabase, Table: "log_marks"}

// follower reads one node's binary log.
type follower struct {
	node    int
	address string
	syncer  *replication.BinlogSyncer
	// stopped is closed once failure is set.
	stopped chan struct{}
	failure error

	// These belong to the goroutine that reads the log.
	snapshot *schema.Snapshot
	flows    []*Flow
	watches  map[schema.Name][]watch
	mentions *regexp.Regexp
	// writer is the mirror's own connection, and own says that the transaction is of that.
	writer uint32
	own    bool
	// xid is set within an XA transaction, whose rows are logged when it is prepared.
	xid      string
	prepared map[string]clues
	unmarked clues

	mu sync.Mutex
	// marked holds the clues from before the last mark that was seen.
	marked clues
	mark   int64
	seen   chan struct{}
}

// WhyUnfollowable returns why a node's changes cannot be followed, or nothing if they can.
func WhyUnfollowable(ctx context.Context, conns *shards.Conns, node int) (string, error) {
	if d := conns.Dialect(); !d.Features().ReadableBinlog {
		return "is " + d.Name() + ", whose binary log Shoal does not read", nil
	}
	conns.Use(Settings)
	shown, err := conns.Fetch(ctx, shards.On(node),
		`SELECT CASE WHEN NOT @@global.log_bin THEN 'has no binary log'
		WHEN @@global.binlog_format <> 'ROW' THEN 'has a binlog_format other than ROW'
		WHEN @@global.binlog_row_image = 'MINIMAL' THEN 'has binlog_row_image = MINIMAL' ELSE '' END`)
	defer conns.TakeWarnings()
	if err != nil {
		return "", err
	} else if reason := string(shown.Rows[0][0]); reason != "" {
		return reason, nil
	}
	status, err := logStatus(ctx, conns, node)
	if err == nil {
		_, err = conns.Fetch(ctx, shards.On(node), "SHOW REPLICAS") // which takes the same privilege as reading the log
	}
	if err == nil {
		shown, err = conns.Fetch(ctx, shards.On(node), "SELECT @@binlog_order_commits")
	}
	switch {
	case sqlerr.Is(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR):
		return "does not give Shoal's account REPLICATION SLAVE and REPLICATION CLIENT", nil
	case err != nil:
		return "", err
	case len(status[2])+len(status[3]) > 0:
		return "filters its binary log by database", nil
	case number(shown.Rows[0][0]) == 0:
		return "has binlog_order_commits off", nil
	}
	return "", nil
}

// logStatus returns the log's file, position and two filters.
func logStatus(ctx context.Context, conns *shards.Conns, node int) ([][]byte, error) {
	shown, err := conns.Fetch(ctx, shards.On(node), "SHOW BINARY LOG STATUS")
	if sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		shown, err = conns.Fetch(ctx, shards.On(node), "SHOW MASTER STATUS") // before MySQL 8.2
	}
	if err != nil {
		return nil, err
	} else if len(shown.Rows) == 0 {
		return nil, errors.New("a node has lost its binary log")
	}
	return shown.Rows[0], nil
}

// follow starts to read a node's log at its end. writers are the mirror's own connections.
func follow(
	ctx context.Context, cluster *shards.Cluster, writers *shards.Conns, node int, snapshot *schema.Snapshot,
	flows []*Flow,
) (*follower, error) {
	account := cluster.Nodes()[node]
	f := &follower{
		node: node, address: account.Address, stopped: make(chan struct{}), snapshot: snapshot, flows: flows,
		watches:  watchesOf(snapshot, flows),
		prepared: map[string]clues{}, unmarked: clues{}, marked: clues{}, seen: make(chan struct{}, 1),
	}
	f.mentions = mentionsOf(snapshot, f.watches)
	if _, err := writers.Fetch(ctx, shards.On(node), createMarks); err != nil {
		return nil, err
	}
	id, err := writers.Fetch(ctx, shards.On(node), "SELECT CONNECTION_ID()")
	if err != nil {
		return nil, err
	}
	f.writer = uint32(number(id.Rows[0][0]))
	status, err := logStatus(ctx, writers, node)
	if err != nil {
		return nil, err
	}
	f.syncer = replication.NewBinlogSyncer(f.config(cluster, account))
	streamer, err := f.syncer.StartSync(mysql.Position{Name: string(status[0]), Pos: uint32(number(status[1]))})
	if err != nil {
		f.close()
		return nil, f.unreadable(err)
	}
	go func() {
		_, err := streamer.GetEvent(context.Background()) // events go to HandleEvent, so this is the end
		f.failure = f.unreadable(err)
		close(f.stopped)
	}()
	return f, nil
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

func (f *follower) config(cluster *shards.Cluster, account shards.Node) replication.BinlogSyncerConfig {
	const heartbeat = 10 * time.Second
	host, portText, _ := net.SplitHostPort(account.Address)
	port, _ := strconv.ParseUint(portText, 10, 16)
	dialled := false
	return replication.BinlogSyncerConfig{
		ServerID: 1<<31 | rand.Uint32(), Flavor: mysql.MySQLFlavor, Host: host, Port: uint16(port), User: account.User,
		Password:  account.Password,
		TLSConfig: cluster.TLS(host), TimestampStringLocation: time.UTC, HeartbeatPeriod: heartbeat,
		ReadTimeout:      6 * heartbeat,
		DisableRetrySync: true, Logger: slog.New(slog.DiscardHandler), SynchronousEventHandler: f, EventCacheCount: 1,
		RowsEventDecodeFunc: f.decode,
		// A second connection would be for a KILL, whose victim may be another's after the node's restart.
		Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
			if dialled {
				return nil, net.ErrClosed
			}
			dialled = true
			return (&net.Dialer{Timeout: heartbeat}).DialContext(ctx, network, address)
		},
	}
}

func (f *follower) unreadable(err error) error {
	return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "Node %s is unavailable: reading its binary log: %v",
		f.address, err)
}

func (f *follower) close() { f.syncer.Close() }

// collect passes on the clues to all that has been committed so far and that it has not passed on before.
func (f *follower) collect(ctx context.Context, writers *shards.Conns, take func(clues)) error {
	mark := rand.Int64()
	_, err := writers.Fetch(ctx, shards.On(f.node), fmt.Sprintf("REPLACE INTO shoal.log_marks VALUES (1, %d)", mark))
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-f.stopped:
			return f.failure
		case <-f.seen:
		}
		f.mu.Lock()
		found, reached := f.marked, f.mark == mark
		f.marked = clues{}
		f.mu.Unlock()
		take(found)
		if reached {
			return nil
		}
	}
}

func (f *follower) tableOf(e *replication.RowsEvent) schema.Name {
	return f.snapshot.Fold(schema.Name{Database: string(e.Table.Schema), Table: string(e.Table.Table)})
}

// decode leaves out the rows that nobody wants, and any that cannot be read.
func (f *follower) decode(e *replication.RowsEvent, data []byte) error {
	at, err := e.DecodeHeader(data)
	if err != nil {
		return err
	}
	if name := f.tableOf(e); (name == marksTable || !f.own && f.watches[name] != nil) && e.DecodeData(at, data) != nil {
		e.Rows = nil
	}
	return nil
}

// HandleEvent implements [replication.EventHandler].
func (f *follower) HandleEvent(event *replication.BinlogEvent) error {
	switch e := event.Event.(type) {
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			_ = f.HandleEvent(inner) // it never fails
		}
	case *replication.QueryEvent:
		f.own = e.SlaveProxyID == f.writer
		f.onStatement(string(e.Query))
	case *replication.ExecuteLoadQueryEvent:
		f.doubtAll()
	case *replication.RowsEvent:
		f.onRows(e)
	case *replication.GenericEvent:
		if event.Header.EventType == replication.XA_PREPARE_LOG_EVENT {
			if onePhase := e.Data[0] != 0; onePhase {
				f.unmarked.merge(f.prepared[f.xid])
				delete(f.prepared, f.xid)
			}
			f.xid = ""
		}
	}
	return nil
}

// current returns where the clues of the transaction that is being read go.
func (f *follower) current() clues {
	if f.xid != "" {
		return f.prepared[f.xid]
	}
	return f.unmarked
}

var changesNoRows = regexp.MustCompile(`(?i)^(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|XA|ANALYZE)\b`)

func (f *follower) onStatement(sql string) {
	if xid, ok := strings.CutPrefix(sql, "XA START "); ok {
		f.xid, f.prepared[xid] = xid, clues{}
	} else if xid, ok := strings.CutPrefix(sql, "XA COMMIT "); ok {
		if f.prepared[xid] == nil {
			f.doubtAll() // it was prepared before the reading began
		}
		f.unmarked.merge(f.prepared[xid])
		delete(f.prepared, xid)
	} else if xid, ok := strings.CutPrefix(sql, "XA ROLLBACK "); ok {
		delete(f.prepared, xid)
	} else if !f.own && !changesNoRows.MatchString(sql) && f.mentions.MatchString(sql) {
		f.doubtAll()
	}
}

func (f *follower) doubtAll() {
	for _, flow := range f.flows {
		f.current().add(clue{flow: flow})
	}
}

func (f *follower) onRows(e *replication.RowsEvent) {
	switch name := f.tableOf(e); {
	case name == marksTable && f.own && len(e.Rows) > 0:
		f.mu.Lock()
		f.marked.merge(f.unmarked)
		f.mark, _ = e.Rows[len(e.Rows)-1][1].(int64)
		f.mu.Unlock()
		clear(f.unmarked)
		select {
		case f.seen <- struct{}{}:
		default:
		}
	case !f.own:
		for _, w := range f.watches[name] {
			w.note(e, f.current())
		}
	}
}
