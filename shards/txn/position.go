package txn

import (
	"context"
	"regexp"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/shards"
)

// position is how far a server has come.
type position struct {
	// committed has the transactions that every new view there includes.
	committed mysql.GTIDSet
	// reached also has those that are committing, which a view there may include.
	reached mysql.GTIDSet
}

// selectPosition reads the transactions that are committing first, so that none can slip between the two sets.
const selectPosition = "SELECT CAST(@@global.gtid_owned AS BINARY), CAST(@@global.gtid_executed AS BINARY) LIMIT 1"

// owner matches the thread that gtid_owned names after each transaction.
var owner = regexp.MustCompile(`#\d+`)

func positionOf(row shards.Row) (p position, err error) {
	p.committed, err = mysql.ParseMysqlGTIDSet(row.Text(1))
	if err != nil || len(row[0]) == 0 {
		return position{p.committed, p.committed}, err
	}
	p.reached = p.committed.Clone()
	return p, p.reached.Update(owner.ReplaceAllString(row.Text(0), ""))
}

// positionReader asks one node's primary for its position. All who are waiting when a request is sent share its answer,
// so the primary gets one request at a time however many reads the replicas serve.
type positionReader struct {
	mu      sync.Mutex
	running bool
	// next is the request that has not been sent yet, or nil.
	next *positionRequest
}

type positionRequest struct {
	answered chan struct{}
	position position
	err      error
}

// primaryPosition returns a position that a node's primary has had since the call began.
func (c *Coordinator) primaryPosition(ctx context.Context, node int) (position, error) {
	known, ok := c.positionReaders.Load(node)
	if !ok {
		known, _ = c.positionReaders.LoadOrStore(node, new(positionReader))
	}
	r := known.(*positionReader)
	r.mu.Lock()
	if r.next == nil {
		r.next = &positionRequest{answered: make(chan struct{})}
	}
	request := r.next
	if !r.running {
		r.running = true
		go r.serve(c, node)
	}
	r.mu.Unlock()
	select {
	case <-request.answered:
		return request.position, request.err
	case <-ctx.Done():
		return position{}, context.Cause(ctx)
	}
}

func (r *positionReader) serve(c *Coordinator, node int) {
	for {
		r.mu.Lock()
		request := r.next
		r.next, r.running = nil, request != nil
		r.mu.Unlock()
		if request == nil {
			return
		}
		var rows []shards.Row
		rows, request.err = queryOn(context.Background(), c.positions, node, selectPosition)
		if request.err == nil {
			request.position, request.err = positionOf(rows[0])
		}
		close(request.answered)
	}
}
