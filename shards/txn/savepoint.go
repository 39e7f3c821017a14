package txn

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/segment"
)

// savepoint is one that the client has set or, without a name, the start of a statement. Ids only grow.
//
// Savepoints are sent lazily. When a node is next used, one SAVEPOINT there, a marker, stands for all that it has
// missed. So a savepoint costs nothing on the nodes that the transaction does not use again.
type savepoint struct {
	name string
	id   int
}

// marker is a SAVEPOINT on a node.
type marker struct {
	// latest is the id of the latest savepoint that it stands for.
	latest int
	// open is the segment that it is in.
	open segment.Segment
}

func markerName(position int) string { return "shoal_" + strconv.Itoa(position) }

func (t *Tx) appendSavepoints(statements []string, node int) []string {
	b := &t.branches[node]
	if len(t.savepoints) == 0 || t.snapshotOnly {
		return statements
	}
	latest := t.savepoints[len(t.savepoints)-1].id
	if len(b.markers) > 0 && b.markers[len(b.markers)-1].latest >= latest {
		return statements
	}
	// Rolling back to a savepoint from before InnoDB's transaction began would drop its snapshot, so an empty read
	// begins it first.
	if !b.registered && t.savepoints[0].name != "" {
		statements = append(statements, "DO (SELECT 1 FROM shoal.commit_decisions LIMIT 0)")
		b.registered = true
	}
	for len(b.markers) > 0 && !t.needsLastMarker(b) {
		b.markers = b.markers[:len(b.markers)-1]
	}
	b.markers = append(b.markers, marker{latest, t.segments.Open(node)})
	return append(statements, "SAVEPOINT "+markerName(len(b.markers)-1))
}

// needsLastMarker reports whether the branch's last marker stands for a savepoint that still exists.
func (t *Tx) needsLastMarker(b *branch) bool {
	last, before := len(b.markers)-1, 0
	if last > 0 {
		before = b.markers[last-1].latest
	}
	next, _ := slices.BinarySearchFunc(t.savepoints, before+1, func(s savepoint, id int) int { return s.id - id })
	return next < len(t.savepoints) && t.savepoints[next].id <= b.markers[last].latest
}

func (t *Tx) push(name string) {
	t.lastSavepoint++
	t.savepoints = append(t.savepoints, savepoint{name, t.lastSavepoint})
}

// Savepoint sets a savepoint in the open transaction, in place of any that has the name.
func (t *Tx) Savepoint(name string) {
	if at, err := t.find(name); err == nil {
		t.savepoints = slices.Delete(t.savepoints, at, at+1)
	}
	t.push(" " + name) // the space keeps an empty name apart from a statement's savepoint
}

func (t *Tx) find(name string) (int, error) {
	at := slices.IndexFunc(t.savepoints, func(s savepoint) bool { return strings.EqualFold(s.name, " "+name) })
	if at < 0 {
		return 0, sqlerr.New(mysql.ER_SP_DOES_NOT_EXIST, "SAVEPOINT %s does not exist", name)
	}
	return at, nil
}

// Release forgets a savepoint and those after it.
func (t *Tx) Release(name string) error {
	at, err := t.find(name)
	if err == nil {
		t.savepoints = t.savepoints[:at]
	}
	return err
}

// RollbackTo undoes what was done since a savepoint, which stays.
func (t *Tx) RollbackTo(name string) error {
	at, err := t.find(name)
	if err != nil {
		return err
	}
	return t.rollBackTo(at)
}

// rollBackTo undoes the work since the savepoint at a position. A branch that fails to do so is abandoned, which loses
// the transaction.
func (t *Tx) rollBackTo(at int) (failure error) {
	id, kept := t.savepoints[at].id, t.savepoints[:at+1]
	t.savepoints = nil // these statements need no marker before them
	defer func() { t.savepoints = kept }()
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	batches := map[int]shards.Batch{}
	for _, node := range t.nodes() {
		b := &t.branches[node]
		position, _ := slices.BinarySearchFunc(b.markers, id, func(m marker, id int) int { return m.latest - id })
		if position < len(b.markers) {
			t.segments.Reopen(node, b.markers[position].open)
			b.markers = b.markers[:position+1]
			batches[node] = t.conns.Send(ctx, shards.On(node), "ROLLBACK TO SAVEPOINT "+markerName(position))
		}
	}
	for node, batch := range batches {
		if err := batch.Wait(); err != nil {
			t.abandon(node)
			failure = err
		}
	}
	return failure
}

func (t *Tx) withinSavepoint(f func() error) error {
	at := len(t.savepoints)
	t.push("")
	defer func() { t.savepoints = t.savepoints[:min(at, len(t.savepoints))] }()
	err := f()
	// The caller may carry on after an error, but not in a transaction that has lost a branch.
	if aborted := t.conns.Aborted(); aborted != nil {
		return aborted
	}
	if err != nil && !sqlerr.Is(err, mysql.ER_LOCK_DEADLOCK) {
		if failure := t.rollBackTo(at); failure != nil {
			return failure
		}
	}
	return err
}
