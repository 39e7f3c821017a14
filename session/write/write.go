// Package write runs a client's INSERT, REPLACE, UPDATE, DELETE and LOAD DATA: by a relay if one node can do it all,
// and otherwise through package dml.
package write

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/query"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Runner is safe for concurrent use.
type Runner struct {
	Planner *planner.Planner
	Query   *query.Runner
}

// Method is how a write is carried out, as EXPLAIN calls it.
type Method string

// The methods.
const (
	Relayed  Method = "Relay"          // one node can do it all
	Repeated Method = "Write"          // each of some nodes can do its part
	Computed Method = "Read and write" // Shoal reads the rows, and writes what becomes of them
)

// writer is one write. It implements [dml.Session].
type writer struct {
	dml.Writer
	runner *Runner
	// c is the write's own context, whose cancellation differs while it locks its nodes at once.
	c stmt.Context
	// report is nil unless the write is being explained.
	report *Report
}

func (r *Runner) newWriter(c *stmt.Context, snapshot *schema.Snapshot) *writer {
	options := c.AutocommitOptions()
	if c.Txn.Open() {
		options = c.Txn.Options()
	}
	w := &writer{runner: r, c: *c}
	w.Writer = dml.Writer{
		Session:     w,
		Text:        c.Input(),
		Conns:       c.AsClient(),
		Sequences:   c.Sequences,
		Snapshot:    snapshot,
		Mode:        c.Settings.Functions.Mode,
		FoundRows:   c.Has(mysql.CLIENT_FOUND_ROWS),
		MaxWarnings: c.Settings.MaxWarnings,
		LocksGaps:   options.Isolation == txn.RepeatableRead || options.Isolation == txn.Serializable,
	}
	for i := c.Invocation; i != nil; i = i.Caller {
		w.Depth++
	}
	if p := c.Programs; p != nil {
		w.StartsPrograms, w.CallsFunction, w.ViewNamesClient = p.StartsOnNode, p.CallsOnNode, p.ViewNamesClient
		w.FunctionsReadTarget = p.ReadsTarget
	}
	if c.NeedsEngine() || c.Programs != nil && c.Programs.NeedsInterpreter(w.Text, w.Text.From(0)) {
		w.NeedsEngine = w.c.NeedsEngineFor
	}
	return w
}

// inlineValues inlines the session's values, except those that the write or its stored programs assign.
func inlineValues(c *stmt.Context) (*stmt.Context, error) {
	input := c.Input()
	if !input.Assigns(input.From(0)) && c.Programs == nil {
		return c.InlineValues()
	}
	assigns := sqlparse.TraitsOf(c.Text).Assigns
	return c.InlineValuesExcept(func(i int) bool {
		if input.Kind(i) != lex.UserVariable {
			return input.SetsInsertID(i)
		}
		return assigns || c.Programs != nil && c.Programs.Assigns(strings.ToLower(input.Name(i)))
	})
}

// lockWritten locks the tables that a statement writes, and those that it reaches through views and foreign keys.
func lockWritten(c *stmt.Context, names ...schema.Name) (*schema.Snapshot, error) {
	snapshot, err := c.Lock(mdl.Write, names...)
	reachesOthers := func(name schema.Name) bool {
		table := snapshot.Table(name)
		return table != nil && (table.View != "" || len(table.Parents)+len(table.Children) > 0)
	}
	if err != nil || !slices.ContainsFunc(names, reachesOthers) {
		return snapshot, err
	}
	tables, err := syntax.BaseTables(snapshot, names...)
	if err != nil {
		return nil, err
	}
	// A table that a job had closed may turn out to have other keys.
	for locked := (*schema.Snapshot)(nil); locked == nil || locked.SchemaVersion != snapshot.SchemaVersion; {
		locked = snapshot
		if err := lockRelatives(c, snapshot, tables); err != nil {
			return nil, err
		}
		snapshot, err = c.Lock(mdl.Write)
		if err != nil {
			return nil, err
		}
	}
	return snapshot, nil
}

// lockRelatives locks the tables that a write to some tables may change, and those that their foreign keys read.
func lockRelatives(c *stmt.Context, snapshot *schema.Snapshot, tables []*schema.Table) (err error) {
	lock := func(name schema.Name, access mdl.Access) {
		if err == nil && snapshot.Table(name) != nil {
			err = c.LockImplicitly(access, name)
		}
	}
	tables = snapshot.WithCascades(tables...)
	for _, table := range tables {
		lock(table.Name, mdl.Write)
	}
	if c.NodeSettings().Variable("foreign_key_checks") == "0" && c.Text.Hint == nil {
		return err
	}
	for _, table := range tables {
		for _, key := range slices.Concat(table.Parents, table.Children) {
			lock(key.Parent, mdl.Read)
			lock(key.Child, mdl.Read)
			// Shoal's own statements would find the temporary table.
			if (c.IsTemporary(key.Parent) || c.IsTemporary(key.Child)) && spansNodes(c, tables[0].Name) {
				return sqlerr.Unsupported("a write across nodes while a temporary table hides a table of the "+
					"foreign key %s", key.Name)
			}
		}
	}
	return err
}

// spansNodes reports whether a write to a table may concern other nodes than that of the single tables.
func spansNodes(c *stmt.Context, name schema.Name) bool {
	snapshot := c.Catalog.Snapshot()
	table := snapshot.Table(name)
	return table != nil && (table.Placement != schema.Single || snapshot.HasSpanningKeys(table))
}

// atOnceIfSafe runs a write of some tables, and lets it lock all its nodes at once if it could start again.
func (w *writer) atOnceIfSafe(tables []*schema.Table, write func() error) error {
	if !w.c.MayStartAgain(tables) {
		return write()
	}
	return w.c.LockAtOnce(tables[0].Name, func() error {
		w.AtOnce = w.c.LocksAtOnce
		return write()
	})
}

// run carries out a write of some tables, and leaves LAST_INSERT_ID() as MySQL would. Without tables it cannot be run
// again.
func (w *writer) run(tables []*schema.Table, f func() (dml.Result, error)) (result dml.Result, err error) {
	variables := &w.c.Vars
	id, mayAssign := variables.LastInsertID(), w.Text.Assigns(w.Text.From(0))
	if mayAssign {
		variables.SetLastInsertID(0) // so that an assignment shows; the statement's reads of it are literals by now
	}
	err = w.atOnceIfSafe(tables, func() error {
		return marked(&w.c, func() (err error) {
			result, err = f()
			return err
		})
	})
	assigned := variables.LastInsertID()
	if mayAssign && assigned != 0 {
		id = assigned
		if result.GeneratedID == 0 && w.Text.FindClause(0, "DELETE") == len(w.Text.Tokens) {
			result.OK.LastInsertID = id
		}
	}
	variables.SetLastInsertID(cmp.Or(result.GeneratedID, id))
	if err == nil {
		return result, nil
	}
	w.Conns.TakeWarnings() // they are about Shoal's own undoing
	if !w.c.Txn.Open() && w.OutcomeUnknown(err) {
		err = txn.OutcomeUnknown(err)
	}
	return result, err
}

func (w *writer) reply(tables []*schema.Table, f func() (dml.Result, error)) error {
	result, err := w.run(tables, f)
	if err != nil {
		return err
	}
	return w.c.ReplyResult(result)
}

// relayToSingleTables has the node of the single tables answer.
func (w *writer) relayToSingleTables() error {
	return w.LendVariables(w.c.Ctx, func() error { return relayWrite(&w.c, shards.SingleTables) })
}

// in returns the write's context with another cancellation.
func (w *writer) in(ctx context.Context) *stmt.Context {
	c := w.c.Copy()
	c.Ctx = ctx
	return c
}

func (w *writer) Settings() *shards.Settings { return w.c.NodeSettings() }

func (w *writer) Atomically(_ context.Context, f func() error) error { return w.c.Atomically(f) }

func (w *writer) Triggers(table *schema.Table) (dml.Triggers, error) {
	return w.c.Interpreter.Triggers(&w.c, table)
}

func (w *writer) Peek(f func(*shards.Conns) error) error { return w.c.Peek(f) }

func (w *writer) LendVariables(ctx context.Context, f func() error) error {
	// Variables that are only read are literals by now.
	fills := w.Text.Is(0, "LOAD") && len(sqlparse.TraitsOf(w.c.Text).Variables) > 0
	if !fills && !w.Text.Assigns(w.Text.From(0)) {
		return f()
	}
	c := &w.c
	if ctx != c.Ctx {
		c = w.in(ctx)
	}
	return relay.LendVariables(c, sqlparse.TraitsOf(w.c.Text).Variables, f)
}
