package programs

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Reach sums up the stored programs that one statement may start: directly, through views and through each other.
type Reach struct {
	// OnNode has the effects of the programs that the home node runs, and Interpreted those of the others.
	OnNode, Interpreted syntax.Effects
	// StartsOnNode says that the home node runs a program, and CallsOnNode that the statement or one of its views calls
	// a function there.
	StartsOnNode, CallsOnNode bool
	// Routines has the procedure or the functions that the statement calls, if they are interpreted.
	Routines []*Definition
	// Used has the base tables that the statement itself uses, and Prelocked those that its interpreted programs may
	// use. Both have folded names.
	Used, Prelocked []schema.Name
	// ReadOnNode and WrittenOnNode have the folded names of the tables that the other programs may use.
	ReadOnNode, WrittenOnNode []schema.Name
	// IsQuery says that the statement is a SELECT.
	IsQuery bool
	// ViewNamesClient says that one of the statement's own views calls USER() or its like.
	ViewNamesClient bool
	// ReadsTarget says that a function may read a table that the statement changes.
	ReadsTarget bool
	// ReadByFunctions has the folded names of the tables that its functions may read.
	ReadByFunctions []schema.Name

	// viewCalls says that a view may call an interpreted function.
	viewCalls bool
	// called has the names of the functions that the statement calls, whoever runs them.
	called []string
}

// FunctionNames returns the names of the stored functions that the statement calls. It accepts nil.
func (r *Reach) FunctionNames() []string {
	if r == nil {
		return nil
	}
	return r.called
}

// Interprets reports whether the statement calls a routine that no node may be asked to run. It accepts nil.
func (r *Reach) Interprets() bool { return r != nil && len(r.Routines) > 0 }

// HasEffects reports whether it matters how often and in which order the interpreted programs run.
func (r *Reach) HasEffects() bool {
	e := &r.Interpreted
	return r.ReadsTarget || e.Writes || len(e.Assigned) > 0 || e.Calls("GET_LOCK")
}

// Assigns reports whether a program may set a user variable, which is named in lower case.
func (r *Reach) Assigns(variable string) bool {
	return slices.Contains(r.OnNode.Assigned, variable) || slices.Contains(r.Interpreted.Assigned, variable)
}

// NeedsInterpreter reports whether some tokens may call an interpreted function, or name a user variable that an
// interpreted program uses.
func (r *Reach) NeedsInterpreter(in syntax.Input, span lex.Span) bool {
	for i := span.From; i < span.To; i++ {
		isCalled := func(d *Definition) bool { return strings.EqualFold(d.Name.Table, in.Identifier(i)) }
		if in.IsName(i) && in.Is(i+1, "(") && slices.ContainsFunc(r.Routines, isCalled) ||
			in.Kind(i) == lex.UserVariable && slices.Contains(r.Interpreted.Variables, strings.ToLower(in.Name(i))) {
			return true
		}
	}
	return r.viewCalls && in.HasQuery(span)
}

// Function returns one of [Reach.Routines], or nil. It accepts nil.
func (r *Reach) Function(snapshot *schema.Snapshot, name schema.Name) *Definition {
	for i := 0; r != nil && i < len(r.Routines); i++ {
		if d := r.Routines[i]; keyOf(snapshot, d.Kind, d.Name) == keyOf(snapshot, Function, name) {
			return d
		}
	}
	return nil
}

// Describe reports whether a function is interpreted, and completes its description. It accepts nil.
func (r *Reach) Describe(snapshot *schema.Snapshot, f *functions.Stored) bool {
	d := r.Function(snapshot, schema.Name{Database: f.Database, Table: f.Name})
	f.IsPure = d != nil && d.Deterministic && !r.HasEffects()
	return d != nil
}

// Caller describes the client of a statement.
type Caller struct {
	// HasOwnPrivileges says that the client's privileges are not those of Shoal's account on the nodes.
	HasOwnPrivileges bool
	// AutoIsNull is sql_auto_is_null, which no node gets.
	AutoIsNull bool
}

// reach follows a statement. It returns nil if that starts no program and names no view that needs care.
func (inv *Inventory) reach(
	ctx context.Context, conns *shards.Conns, in syntax.Input, caller Caller, elsewhere *strays,
) (*Reach, error) {
	w := &walk{Inventory: inv, ctx: ctx, conns: conns}
	w.body(in.AsBody())
	r := &Reach{Used: union(slices.Clone(w.read), w.written...)}
	for _, view := range w.views {
		r.ViewNamesClient = r.ViewNamesClient || view.NamesClient()
		if inv.readsTotals(view) {
			return nil, ErrTotalsInView
		}
	}
	summaries := make([]*summary, len(w.started))
	for i := 0; i < len(summaries) && w.err == nil; i++ {
		summaries[i], w.err = inv.summarize(ctx, conns, w.started[i])
	}
	if w.err != nil {
		return nil, w.err
	}
	// If the statement is not left to the home node, its functions run there ahead of their turn.
	isPlanned := len(w.views) > 0 || slices.ContainsFunc(summaries, (*summary).needsInterpreter) ||
		slices.ContainsFunc(r.Used, func(name schema.Name) bool {
			return inv.isWrittenByPlan(inv.snapshot.Table(name))
		})
	for i, p := range w.started {
		if p.Kind == Function {
			r.ReadByFunctions = union(r.ReadByFunctions, summaries[i].read...)
		}
	}
	r.ReadsTarget = overlap(r.ReadByFunctions, w.written)
	allRoutines := isPlanned && (r.ReadsTarget || sharesVariables(in, summaries))
	r.IsQuery = len(w.written) == 0 && !in.IsAny(0, "SET", "DO", "CALL")
	for i, p := range w.started {
		s := summaries[i]
		interprets := s.needsInterpreter() || s.runsAsInvoker && (caller.HasOwnPrivileges || len(w.views) > 0) ||
			allRoutines && !inv.snapshot.IsSystem(p.Name.Database)
		if caller.AutoIsNull && inv.testsID(s) && !inv.snapshot.IsSystem(p.Name.Database) {
			if interprets = true; p.Kind == Trigger && !p.IsGuarded {
				return nil, sqlerr.Unsupported("sql_auto_is_null in the trigger %s, which the home node runs", p.Name)
			}
		}
		if p.Kind == Trigger && !inv.isTakenOver(p) && inv.mustBeGuarded(p, s) {
			return nil, sqlerr.Unsupported("the trigger %s until Shoal has taken it over from the home node, which "+
				"takes a few seconds", p.Name)
		}
		if err := r.add(ctx, conns, p, s, interprets); err != nil {
			return nil, err
		}
		w.summary.add(s)
	}
	r.viewCalls = len(w.views) > 0 && r.Interprets()
	if elsewhere != nil {
		if err := elsewhere.check(inv.snapshot, w.read, w.written); err != nil {
			return nil, err
		}
	}
	if len(w.started) == 0 && !r.ViewNamesClient {
		return nil, nil
	}
	return r, nil
}

// sharesVariables reports whether a user variable changes that a statement and a program, or two programs, may both
// use. Shoal and the home node would each have a copy of it.
func sharesVariables(in syntax.Input, summaries []*summary) bool {
	traits := sqlparse.TraitsOf(in.Text)
	all := []syntax.Effects{{Variables: slices.Concat(traits.Variables, traits.Into), Assigned: traits.Into}}
	if traits.Assigns {
		all[0].Assigned = all[0].Variables
	}
	for _, s := range summaries {
		if slices.ContainsFunc(all, s.SharesVariable) {
			return true
		}
		all = append(all, s.Effects)
	}
	return false
}

// add notes a program that the statement starts directly. The choice of who runs it is already made for a trigger.
func (r *Reach) add(ctx context.Context, conns *shards.Conns, p *program, s *summary, interprets bool) error {
	if p.Kind == Function {
		r.called = append(r.called, p.Name.Table)
	}
	switch {
	case p.Kind == Trigger && !p.IsGuarded, p.Kind != Trigger && !interprets:
		r.OnNode.Add(s.Effects)
		r.ReadOnNode, r.WrittenOnNode = union(r.ReadOnNode, s.read...), union(r.WrittenOnNode, s.written...)
		r.StartsOnNode, r.CallsOnNode = true, r.CallsOnNode || p.Kind == Function
		return nil
	}
	r.Interpreted.Add(s.Effects)
	r.Prelocked = union(union(r.Prelocked, s.read...), s.written...)
	d, err := p.definition(ctx, conns)
	if d != nil && p.Kind != Trigger {
		r.Routines = append(r.Routines, d)
	}
	return err
}

func overlap(a, b []schema.Name) bool {
	return slices.ContainsFunc(a, func(name schema.Name) bool { return slices.Contains(b, name) })
}
