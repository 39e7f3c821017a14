package programs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// summary is what a program may do, together with all that it may start. It may list too much, but never too little.
type summary struct {
	syntax.Effects
	// read and written have the folded names of base tables.
	read, written []schema.Name
	// usesOtherNodes says that the home node would miss rows or copies, or would have to fire a guarded trigger.
	usesOtherNodes bool
	// needsSession says that it uses state of the client's that a pooled connection cannot be given.
	needsSession bool
	// runsAsInvoker says that it has a routine with SQL SECURITY INVOKER.
	runsAsInvoker bool
}

func (s *summary) needsInterpreter() bool { return s.usesOtherNodes || s.needsSession }

func (s *summary) add(more *summary) {
	s.Add(more.Effects)
	s.read, s.written = union(s.read, more.read...), union(s.written, more.written...)
}

func union[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// readsAttribute is the only function that shows a statement's query attributes, which Shoal does not pass on.
const readsAttribute = "mysql_query_attribute_string"

var errAttributes error = sqlerr.Unsupported("%s()", readsAttribute)

// walk follows what some SQL names. It keeps the first error.
type walk struct {
	*Inventory
	summary
	ctx   context.Context
	conns *shards.Conns
	// started has the programs that the SQL or its views start directly, and views the bodies of those views.
	started []*program
	views   []*syntax.ProgramBody
	err     error
}

// summarize returns the summary of a program.
func (inv *Inventory) summarize(ctx context.Context, conns *shards.Conns, p *program) (*summary, error) {
	if known, ok := inv.summaries.Load(p); ok {
		return known.(*summary), nil
	}
	w := &walk{Inventory: inv, ctx: ctx, conns: conns, started: []*program{p}}
	s, err := w.followAll()
	if err != nil {
		return nil, err
	}
	// The sys schema has routines that look at a connection, and they mean that of the node.
	s.needsSession = s.needsSession && !inv.snapshot.IsSystem(p.Name.Database)
	inv.summaries.Store(p, s)
	return s, nil
}

// followAll adds the programs that were started, and those that they start.
func (w *walk) followAll() (*summary, error) {
	for i := 0; i < len(w.started) && w.err == nil; i++ {
		d, err := w.started[i].definition(w.ctx, w.conns)
		if d == nil {
			w.err = err
			continue
		}
		w.usesOtherNodes = w.usesOtherNodes || d.IsGuarded
		w.runsAsInvoker = w.runsAsInvoker || d.RunsAsInvoker() && !w.snapshot.IsSystem(d.Name.Database)
		w.program(d.syntax)
	}
	for _, view := range w.views {
		w.Add(view.Effects)
		w.usesOtherNodes = w.usesOtherNodes || w.readsTotals(view)
	}
	w.needsSession = w.needsSession || w.NamesClient() || w.Calls("IS_USED_LOCK") || w.Transacts ||
		len(w.Settings) > 0 || w.ReadsGTIDs
	return &w.summary, w.err
}

// program adds the statements of a program.
func (w *walk) program(p *syntax.Program) {
	b := &p.Body
	w.Add(b.Effects)
	w.body(b)
	w.needsSession = w.needsSession || b.Unchecked || b.Err != nil || p.ReadsCounts
	w.usesOtherNodes = w.usesOtherNodes || b.Unchecked && !w.allSingle || w.readsTotals(b)
	for _, name := range w.read {
		w.usesOtherNodes = w.usesOtherNodes || w.snapshot.Table(name).Placement == schema.Sharded
	}
	for _, name := range w.written {
		table := w.snapshot.Table(name)
		w.usesOtherNodes = w.usesOtherNodes || w.isWrittenByPlan(table)
		// An interpreted statement gets its defaults spelled out.
		for i := 0; i < len(table.Columns) && slices.Contains(b.Verbs, "INSERT"); i++ {
			w.Add(syntax.DefaultEffects(&table.Columns[i]))
		}
	}
	for _, name := range b.Written {
		// Shoal refuses that write.
		w.needsSession = w.needsSession || w.snapshot.CheckWritable(name.Database) != nil
	}
}

// testsID reports whether a program may ask if an AUTO_INCREMENT column is NULL.
func (inv *Inventory) testsID(s *summary) bool {
	isTested := func(c schema.Column) bool {
		return c.AutoIncrement && slices.Contains(s.TestedForNull, strings.ToLower(c.Name))
	}
	return slices.ContainsFunc(slices.Concat(s.read, s.written), func(name schema.Name) bool {
		return slices.ContainsFunc(inv.snapshot.Table(name).Columns, isTested)
	})
}

// isWrittenByPlan reports whether the home node cannot be left to change a table by itself.
func (inv *Inventory) isWrittenByPlan(table *schema.Table) bool {
	return table.Placement != schema.Single || table.GuardedTriggers || inv.snapshot.HasSpanningKeys(table)
}

// body notes the tables that some SQL uses and the programs that it starts, also through views.
func (w *walk) body(b *syntax.ProgramBody) {
	for _, name := range b.Calls {
		w.start(w.programs[w.key(Procedure, name)])
	}
	for _, name := range b.Functions {
		if strings.EqualFold(name.Table, readsAttribute) {
			w.err = cmp.Or(w.err, errAttributes)
		}
		w.start(w.programs[w.key(Function, name)])
	}
	for _, name := range slices.Concat(b.Read, b.Written) {
		if table := w.snapshot.Table(name); table != nil && table.View != "" {
			w.view(table)
		}
	}
	w.read = union(w.read, w.baseTables(b.Read)...)
	for _, name := range w.baseTables(b.Written) {
		w.written = union(w.written, name)
		for _, p := range w.triggers[name] {
			if slices.Contains(b.Verbs, p.Verb) {
				w.start(p)
			}
		}
	}
}

func (w *walk) start(p *program) {
	if p != nil {
		w.started = union(w.started, p)
	}
}

func (w *walk) view(table *schema.Table) {
	cached, ok := w.Inventory.views.Load(table)
	if !ok {
		definition, _ := syntax.Scan(table.View, table.Database, lex.Mode{}) // the catalog has scanned it before
		cached, _ = w.Inventory.views.LoadOrStore(table, definition.AsBody())
	}
	if body := cached.(*syntax.ProgramBody); !slices.Contains(w.views, body) {
		w.views = append(w.views, body)
		w.body(body)
	}
}

func (inv *Inventory) baseTables(names []schema.Name) (folded []schema.Name) {
	tables, _ := syntax.BaseTables(inv.snapshot, names...) // the catalog has scanned each view before
	for _, table := range tables {
		if inv.snapshot.Table(table.Name) != nil {
			folded = append(folded, inv.snapshot.Fold(table.Name))
		}
	}
	return folded
}
