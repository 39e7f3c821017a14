package shards

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/segment"
)

// Statement is one of several that go to a node in one trip.
type Statement struct {
	SQL string
	// Warnings says what becomes of its warnings.
	Warnings WarningUse
	// Variables are set for this statement only. They are as in [Settings.WithVariables].
	Variables map[string]string
	// Scratch says that it changes only a temporary table which its caller drops again. It then does not count as a
	// write.
	Scratch bool
	// StartsPrograms says that it may leave state on the connection. Otherwise a node's report of that is ignored,
	// since a SET_VAR hint causes one too.
	StartsPrograms bool
	// Segment is its place in the cluster's binary log.
	Segment segment.Segment
}

// WarningUse says whether and when a statement's warnings are fetched.
type WarningUse uint8

// The uses. Fetching warnings that were not expected takes another trip.
const (
	IgnoreWarnings WarningUse = iota
	FetchWarnings
	ExpectWarnings
)

// Reply is the outcome of a [Statement].
type Reply struct {
	Result
	Warnings []sqlerr.Warning
	Err      error
}

// Run has a node run statements in order, and returns a reply for each. They take one trip, so a statement may run
// though an earlier one has failed. Several statements must be part of a transaction.
func (c *Conns) Run(ctx context.Context, to Target, statements ...Statement) []Reply {
	replies := make([]Reply, len(statements))
	size := len(statements)
	if c.transaction == nil || !c.transaction.Pipelines(to.Node()) {
		size = 1
	}
	for from := 0; from < len(statements); from += size {
		some := replies[from : from+size]
		n, err := c.acquireIn(ctx, to, statements[from].Segment)
		if err == nil {
			err = c.runInSegments(ctx, n, statements[from:from+size], some)
			n.mu.Unlock()
		}
		if err != nil {
			setError(replies[from:], err)
			break
		}
		if size == 1 && some[0].Err != nil {
			setError(replies[from:], some[0].Err)
			break
		}
	}
	return replies
}

func setError(replies []Reply, err error) {
	for i := range replies {
		replies[i].Err = err
	}
}

// run returns an error only if the replies cannot be trusted.
func (n *nodeSession) run(ctx context.Context, settings *Settings, statements []Statement, replies []Reply) error {
	last := len(statements) - 1
	shows := func(i int) bool {
		return statements[i].Warnings == ExpectWarnings ||
			statements[i].Warnings == FetchWarnings && (i < last || statements[i].Variables != nil)
	}
	texts := make([]string, 0, len(statements))
	for i, s := range statements {
		if s.Variables != nil {
			texts = append(texts, n.setSQL(s.Variables, s.Variables))
		}
		texts = append(texts, s.SQL)
		if shows(i) {
			texts = append(texts, showWarningsSQL)
		}
		if s.Variables != nil {
			texts = append(texts, n.setSQL(s.Variables, settings.variables))
		}
	}
	sent, err := n.sendAll(ctx, texts)
	defer sent()
	for i := 0; i <= last && err == nil; i++ {
		err = n.readReplies(ctx, statements[i], shows(i), &replies[i])
	}
	if err := n.endRequest(ctx, err); err != nil {
		return err
	}
	if slices.ContainsFunc(replies, func(r Reply) bool { return r.Columns != nil }) && ctx.Err() != nil {
		return context.Cause(ctx) // a killed function may have given up without an error
	}
	if r := &replies[last]; statements[last].Warnings == FetchWarnings && !shows(last) &&
		r.OK.Warnings > 0 && n.conn != nil {
		r.Warnings = n.showWarnings()
	}
	return nil
}

// sendAll sends statements and reads the replies to their prelude. sent must be called once the request has ended.
func (n *nodeSession) sendAll(ctx context.Context, statements []string) (sent func(), err error) {
	_ = n.ahead.settle() // whoever sent those statements learns of their failure
	sent = func() {}
	err = n.awaitTurn(ctx)
	if err == nil {
		n.queuePrelude()
		if !n.pipelined {
			err = n.awaitPrelude()
		}
	}
	if err == nil {
		for _, sql := range statements {
			n.noteRequest(mysql.COM_QUERY, []byte(sql[:min(len(sql), markedBytes)]))
		}
		sent = n.conn.SendAll(statements)
		err = n.awaitPrelude()
	}
	n.interrupter.watch(ctx, n.pool, n.conn)
	return sent, err
}

// setSQL returns the statement that gives the variables in one map their values in another, or else their initial ones.
func (n *nodeSession) setSQL(names, values map[string]string) string {
	sql := []byte("SET ")
	for _, name := range slices.Sorted(maps.Keys(names)) {
		sql = n.appendAssignment(sql, name, cmp.Or(values[name], n.initialValue(name)))
	}
	return string(sql)
}

// readReplies reads all that was sent for a statement. It returns only the errors that end the connection.
func (n *nodeSession) readReplies(ctx context.Context, s Statement, shows bool, r *Reply) error {
	readSet := func() error {
		if s.Variables == nil {
			return nil
		}
		err := n.readPipelined(new(Result))
		if err != nil && !isFatal(err) {
			n.dirty, n.conn.Profile.Assignments = true, ""
			r.Err, err = cmp.Or(r.Err, n.explain(ctx, sqlerr.From(err))), nil
		}
		return err
	}
	err := readSet()
	if err == nil {
		err = n.readReply(ctx, s, r)
	}
	if err == nil && shows {
		err = n.readWarnings(r)
	}
	if err != nil {
		return err
	}
	return readSet()
}

func (n *nodeSession) readReply(ctx context.Context, s Statement, r *Reply) error {
	err := n.readPipelined(&r.Result)
	switch {
	case isFatal(err):
		return err
	case err != nil:
		r.Err = n.explain(ctx, sqlerr.From(err))
		if sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) || sqlerr.Is(err, mysql.ER_QUERY_INTERRUPTED) {
			n.interrupter.expireAgain() // or each of the later statements could wait as long
		}
	default:
		r.OK = n.conn.Last
		if !s.Scratch {
			n.noteChange(r.OK)
		}
		n.dirty = n.dirty || s.StartsPrograms && r.OK.Status&mysql.SERVER_SESSION_STATE_CHANGED != 0
	}
	return nil
}

func (n *nodeSession) readWarnings(r *Reply) error {
	var shown Result
	err := n.readPipelined(&shown)
	if isFatal(err) {
		return err
	}
	// After a statement without tables, SHOW WARNINGS may still list those of the one before.
	if r.Err == nil && r.OK.Warnings > 0 {
		r.Warnings, r.Err = warningsOf(shown.Rows)
		r.Err = cmp.Or(err, r.Err)
	}
	return nil
}

// Tidy sends a statement that only tidies a connection, and does not wait for the reply. If it fails, so does the
// connection's next request.
func (c *Conns) Tidy(to Target, sql string) {
	n := c.session(to)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tidy(sql)
}

func (n *nodeSession) tidy(sql string) {
	if n.conn == nil || n.streaming != nil {
		n.dirty = n.conn != nil
		return
	}
	n.fetchWarnings()
	if n.conn != nil {
		n.conn.SendAll([]string{sql})()
		n.conn.Forget(1)
	}
}
