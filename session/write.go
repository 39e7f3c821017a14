package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
	"github.com/shoal-sql/shoal/vexec"
)

// writing is a session during one INSERT, UPDATE, DELETE or LOAD DATA, as package write sees it.
type writing struct {
	dml.Writer
	s            *Session
	text         syntax.Input
	clockStopped bool
}

func (s *Session) writing(text *lex.Text, snapshot *schema.Snapshot) *writing {
	options := txn.OptionsOf(s.state.relay)
	if s.tx.Open() {
		options = s.tx.Options()
	}
	w := &writing{s: s, text: s.statement(text)}
	w.Writer = dml.Writer{
		Session: w, Conns: s.conns, Sequences: s.engine.Sequences, Snapshot: snapshot, Mode: s.state.functions.Mode,
		FoundRows: s.hasCapability(mysql.CLIENT_FOUND_ROWS), MaxWarnings: s.state.maxWarnings,
		LocksGaps: options.Isolation == txn.RepeatableRead || options.Isolation == txn.Serializable,
	}
	return w
}

// withValuesForWrite writes the client's values into a statement, except those that it assigns.
func (s *Session) withValuesForWrite(text *lex.Text) (*lex.Text, error) {
	st := s.statement(text)
	if !st.Assigns(st.From(0)) {
		return s.withClientValues(text)
	}
	assigns := sqlparse.TraitsOf(text).Assigns
	return s.withClientValuesExcept(text, func(i int) bool {
		return assigns && text.Kind(i) == lex.UserVariable || st.SetsInsertID(i)
	})
}

// holdWritten holds tables that a statement writes, and those that it reaches through views and foreign keys.
func (s *Session) holdWritten(ctx context.Context, names ...schema.Name) (*schema.Snapshot, error) {
	snapshot, err := s.hold(ctx, mdl.Write, names...)
	if err != nil || !slices.ContainsFunc(names, func(name schema.Name) bool {
		table := snapshot.Table(name)
		return table != nil && (table.View != "" || len(table.Children) > 0)
	}) {
		return snapshot, err
	}
	tables, err := syntax.BaseTables(snapshot, names...)
	for _, name := range dml.Cascades(snapshot, tables) {
		// As in MySQL, LOCK TABLES need not have named these.
		_, locked := s.holder.LockedFor(name)
		if err == nil && !locked && !snapshot.IsSystem(name.Database) {
			_, err = s.holder.Acquire(ctx, name, mdl.Write)
		}
	}
	if err != nil {
		return nil, err
	}
	return s.hold(ctx, mdl.Write)
}

// run carries out the statement, and leaves LAST_INSERT_ID() as MySQL would.
func (w *writing) run(f func() (dml.Result, error)) (dml.Result, error) {
	s := w.s
	id, sets := s.insertID(), w.text.Assigns(w.text.From(0))
	if sets {
		s.SetLastInsertID(0) // so that it shows if the statement sets it; its reads are literals by now
	}
	result, err := f()
	if sets && s.insertID() != 0 {
		id = s.insertID()
		if result.GeneratedID == 0 && w.text.FindClause(0, "DELETE") == len(w.text.Tokens) {
			result.OK.LastInsertID = id
		}
	}
	s.SetLastInsertID(cmp.Or(result.GeneratedID, id))
	if w.clockStopped {
		w.setClock("")
	}
	if err == nil {
		return result, nil
	}
	s.conns.TakeWarnings()
	if !s.tx.Open() && w.OutcomeUnknown(err) { // the warnings are about Shoal's own undoing
		err = txn.OutcomeUnknown(err)
	}
	return result, err
}

func (w *writing) reply(out *wire.Client, f func() (dml.Result, error)) error {
	result, err := w.run(f)
	if err != nil {
		return err
	}
	return w.s.replyResult(out, result)
}

// relayHome has the home node answer.
func (w *writing) relayHome(ctx context.Context, out *wire.Client) error {
	return w.LendVariables(ctx, func() error { return w.s.relayAsIs(ctx, shards.SingleTables, w.text.SQL, out) })
}

func (w *writing) Settings() *shards.Settings { return w.s.state.relay }

func (w *writing) Atomically(ctx context.Context, f func() error) error {
	return w.s.atomically(ctx, f)
}

func (w *writing) StopClock(ctx context.Context) error {
	if w.Settings().Variable("timestamp") != "" {
		return nil
	}
	now, err := w.Conns.Fetch(ctx, shards.Validator, "SELECT CAST(@@timestamp AS BINARY) LIMIT 1")
	if err == nil {
		w.setClock(string(now.Rows[0][0]))
	}
	return err
}

func (w *writing) setClock(timestamp string) {
	w.clockStopped = timestamp != ""
	w.s.state.setRelay(w.Settings().WithVariables(map[string]string{"timestamp": timestamp}))
	w.Conns.Use(w.Settings())
}

func (w *writing) LendVariables(ctx context.Context, f func() error) error {
	var variables []string
	assigns := w.text.Assigns(w.text.From(0))
	if assigns {
		variables = sqlparse.TraitsOf(w.text.Text).Variables
	}
	return w.s.withStoredPrograms(ctx, w.text.SQL, variables, assigns, f)
}

// Query locks what it reads as MySQL does in a write: the changed tables always, and the others where
// the isolation level has gap locks.
func (w *writing) Query(ctx context.Context, query dml.Query, emit func([]types.Value) error) error {
	s, text := w.s, new(lex.Text)
	if err := text.Scan([]byte(query.SQL), s.state.mode); err != nil {
		return err
	}
	defer s.conns.Use(s.state.relay)
	p, err := s.lockingPlan(ctx, text, func(table *schema.Table) string {
		if slices.ContainsFunc(query.Changed, func(changed *schema.Table) bool { return changed.Name == table.Name }) {
			return "FOR UPDATE"
		} else if w.LocksGaps {
			return "FOR SHARE"
		}
		return ""
	})
	if err != nil {
		return err
	}
	planned, _, err := s.complete(ctx, p, text, nil)
	if err != nil {
		return err
	}
	storesDocuments := slices.ContainsFunc(planned.Cols, isDocument)
	if storesDocuments {
		if err := s.keepDocuments(ctx, p, planned, query.AsText); err != nil {
			return err
		}
	}
	window, row := vexec.Counter{Offset: p.bound.Offset, Count: p.bound.Count}, make([]types.Value, len(planned.Cols))
	err = s.run(ctx, p, planned, text, func(all *vexec.Batch) error {
		b := window.Take(all)
		for _, i := range b.Rows {
			for n := range row {
				row[n] = b.Cols[n].Value(i)
			}
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	})
	if storesDocuments && errors.Is(err, types.ErrOpaqueJSON) {
		err = errDocumentWouldChange
	}
	s.collectWarnings()
	d := &s.diagnostics
	listed := len(d.list)
	d.list = slices.DeleteFunc(d.list, dml.IsAboutText) // which is Shoal's
	d.counts.all -= uint64(listed - len(d.list))
	if err != nil || query.Ignore || !w.Mode.Has(functions.StrictTables) {
		return err
	}
	return s.strictError()
}

func (s *Session) lockingPlan(ctx context.Context, text *lex.Text, lock func(*schema.Table) string) (*plan, error) {
	return s.enginePlan(ctx, text, func(p *plan) { p.lock, p.inReadingOrder, p.traits.Locks = lock, true, true })
}

// strictWarnings are those of a query that are errors when it is part of a write in strict mode.
var strictWarnings = []uint16{
	mysql.ER_TRUNCATED_WRONG_VALUE, mysql.ER_WRONG_VALUE_FOR_TYPE, mysql.ER_WARN_DATA_OUT_OF_RANGE,
	mysql.ER_DIVISION_BY_ZERO,
	mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, mysql.WARN_DATA_TRUNCATED, mysql.ER_DATA_TOO_LONG,
	mysql.ER_CUT_VALUE_GROUP_CONCAT,
	mysql.ER_DATETIME_FUNCTION_OVERFLOW, mysql.ER_WARN_ALLOWED_PACKET_OVERFLOWED,
	3020,       // the logarithm of zero
	3155, 3156, // a JSON value that does not fit a cast
}

// strictError turns the first of the statement's warnings that strict mode forbids into its error.
func (s *Session) strictError() error {
	d := &s.diagnostics
	at := slices.IndexFunc(d.list, func(w sqlerr.Warning) bool {
		return w.Level == "Warning" && slices.Contains(strictWarnings, w.Code)
	})
	if at < 0 {
		return nil
	}
	fault := d.list[at]
	d.list, d.counts.all = d.list[:at], uint64(at)
	return sqlerr.New(fault.Code, "%s", fault.Message)
}
