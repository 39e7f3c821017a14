package dml

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/segment"
)

// round is the requests that a write can make without waiting for any reply. They come in steps. If the write may lock
// all its nodes at once, all steps take one trip together. Otherwise each waits for the one before, so that all writers
// take their locks in the same order.
type round struct {
	*Writer
	steps []*step
	// goesOnAfterDuplicate has later steps run after a duplicate key, so that the caller learns of all such keys.
	goesOnAfterDuplicate bool
}

// step is the requests of one operator. A node gets its own in the order in which they were added.
type step struct {
	operator string
	order    fanOut
	requests []*request
	// writesRows says that it changes one of the client's tables, and departs that it deletes rows which have moved.
	writesRows, departs bool
}

// fanOut is how a step goes to several nodes.
type fanOut uint8

const (
	// inOrder is for a step that locks rows or keys which others may want too. Unless the write may lock all its nodes
	// at once, it goes from node to node.
	inOrder fanOut = iota
	// inParallel is for rows that are locked already, and for new rows whose keys nobody else can have.
	inParallel
	// toAllCopies is for a broadcast table. Its writers queue at the copy on [schema.BroadcastReader], and then send
	// the other copies the same requests in parallel.
	toAllCopies
)

// request is a statement for one node.
type request struct {
	node      int
	statement shards.Statement
	// file is that of a LOAD DATA, which must be the node's only request.
	file []byte
	// reword, if set, makes the node's error the client's.
	reword func(error) error
	// evict, if set, is called after a duplicate key. If it has deleted a stale copy, the statement is sent again.
	evict func(context.Context) (bool, error)
	// move is set if its rows change their node.
	move  *move
	reply shards.Reply
}

func (w *Writer) newRound() *round { return &round{Writer: w} }

func (r *round) step(operator string, order fanOut) *step {
	r.steps = append(r.steps, &step{operator: operator, order: order})
	return r.steps[len(r.steps)-1]
}

func (s *step) add(node int, sql string) *request {
	s.requests = append(s.requests, &request{node: node, statement: shards.Statement{SQL: sql}})
	return s.requests[len(s.requests)-1]
}

// affected returns the number of rows that the step has changed.
func (s *step) affected() (rows uint64) {
	for _, q := range s.requests {
		rows += q.reply.OK.AffectedRows
	}
	return rows
}

func (q *request) rows() []image {
	rows := make([]image, len(q.reply.Rows))
	for i, fields := range q.reply.Rows {
		rows[i] = image(fields)
	}
	return rows
}

// run sends the requests, and returns the error of the first that failed. Others may have run all the same, so the
// caller must then undo the round.
func (r *round) run(ctx context.Context) error {
	r.steps = slices.DeleteFunc(r.steps, func(s *step) bool { return len(s.requests) == 0 })
	defer r.Trace.record(r.steps)
	r.numberSegments()
	isBroadcast := func(s *step) bool { return s.order == toAllCopies }
	if r.AtOnce && !slices.ContainsFunc(r.steps, isBroadcast) {
		r.send(ctx, r.requests(), inParallel)
		return r.failure()
	}
	for _, s := range r.steps {
		r.send(ctx, s.requests, s.order)
		if slices.ContainsFunc(s.requests, r.stopsAfter) {
			break
		}
		if isBroadcast(s) && !slices.ContainsFunc(s.requests, hasFailed) {
			if err := r.sendToOtherCopies(ctx, s.requests); err != nil {
				return err
			}
		}
	}
	return r.failure()
}

func (r *round) requests() (all []*request) {
	for _, s := range r.steps {
		all = append(all, s.requests...)
	}
	return all
}

func hasFailed(q *request) bool { return q.reply.Err != nil }

func (r *round) stopsAfter(q *request) bool {
	return hasFailed(q) && (!r.goesOnAfterDuplicate || !sqlerr.Is(q.reply.Err, mysql.ER_DUP_ENTRY))
}

// failures returns the errors in the order of their requests.
func (r *round) failures() (all []error) {
	for _, q := range r.requests() {
		if err := q.reply.Err; err != nil && q.reword != nil {
			all = append(all, q.reword(err))
		} else if err != nil {
			all = append(all, err)
		}
	}
	return all
}

func (r *round) failure() error {
	all := r.failures()
	if len(all) == 0 {
		return nil
	}
	if aborted := r.Conns.Aborted(); aborted != nil {
		return aborted
	}
	return all[0]
}

// send gives each request its reply.
func (r *round) send(ctx context.Context, requests []*request, order fanOut) {
	byNode := make([][]*request, len(r.Snapshot.Nodes))
	var nodes []int
	for _, q := range requests {
		if byNode[q.node] == nil {
			nodes = append(nodes, q.node)
		}
		byNode[q.node] = append(byNode[q.node], q)
	}
	slices.Sort(nodes)
	each, trips := shards.Each, min(len(nodes), 1)
	if order == inOrder && !r.AtOnce {
		each, trips = shards.InOrder, len(nodes)
	}
	r.Trace.addTrips(trips)
	_ = each(nodes, func(node int) error { // the requests have the errors
		r.sendTo(ctx, node, byNode[node])
		if at := slices.IndexFunc(byNode[node], r.stopsAfter); at >= 0 {
			return byNode[node][at].reply.Err
		}
		return nil
	})
}

func (r *round) sendTo(ctx context.Context, node int, requests []*request) {
	if slices.ContainsFunc(requests, func(q *request) bool { return q.evict != nil }) {
		r.sendEvicting(ctx, node, requests)
		return
	}
	if q := requests[0]; q.file != nil {
		q.reply = r.Conns.Load(ctx, shards.On(node), q.statement, bytes.NewReader(q.file))
		return
	}
	statements := make([]shards.Statement, len(requests))
	for i, q := range requests {
		statements[i] = q.statement
		statements[i].StartsPrograms = r.StartsPrograms && node == schema.SingleOwner
	}
	for i, reply := range r.Conns.Run(ctx, shards.On(node), statements...) {
		requests[i].reply = reply
	}
}

func (r *round) sendToOtherCopies(ctx context.Context, first []*request) error {
	var others []*request
	for node := range r.Snapshot.Nodes {
		for i := 0; i < len(first) && node != schema.BroadcastReader; i++ {
			statement := shards.Statement{SQL: first[i].statement.SQL, Segment: segment.Copies}
			others = append(others, &request{node: node, statement: statement, file: first[i].file})
		}
	}
	r.send(ctx, others, inParallel)
	for i, q := range others {
		switch {
		case q.reply.Err != nil:
			return q.reply.Err
		case q.reply.OK.AffectedRows != first[i%len(first)].reply.OK.AffectedRows:
			return errCopiesDisagree
		}
	}
	return nil
}

var errCopiesDisagree = errors.New(
	"the statement would change a different number of rows in each copy of a broadcast table, so it changed none")

// exec runs one statement that has no rows, and returns its reply with its warnings.
func (w *Writer) exec(ctx context.Context, to shards.Target, sql string) (shards.Reply, error) {
	reply := w.Conns.Run(ctx, to, shards.Statement{
		SQL: sql, Warnings: shards.FetchWarnings, StartsPrograms: w.StartsPrograms,
	})[0]
	return reply, reply.Err
}

// fetch runs one of Shoal's own queries, and discards its warnings.
func (w *Writer) fetch(ctx context.Context, to shards.Target, sql string) ([]image, error) {
	q := request{reply: w.Conns.Run(ctx, to, shards.Statement{SQL: sql})[0]}
	return q.rows(), q.reply.Err
}
