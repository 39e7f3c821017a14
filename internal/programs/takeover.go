package programs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Takeover lists triggers and events that Shoal must run in future. It is always safe to take one over, so that is done
// before the change that calls for it, and is never undone.
type Takeover struct {
	// Tables are those whose triggers are meant. All triggers of a table have a guard or none has, to keep their order.
	Tables, Events []schema.Name
}

// IsEmpty reports whether there is nothing to take over.
func (t *Takeover) IsEmpty() bool { return len(t.Tables)+len(t.Events) == 0 }

// Error lets a schema change end with the takeover that must come first.
func (t *Takeover) Error() string { return t.Unwrap().Error() }

func (t *Takeover) Unwrap() error {
	return sqlerr.Unsupported("this change while the triggers or events of %s are being changed: try again",
		slices.Concat(t.Tables, t.Events))
}

// Read lists the home node's programs for a job, as they would be under a snapshot.
func Read(ctx context.Context, nodes *jobs.Executor, snapshot *schema.Snapshot) (*Inventory, error) {
	nodes.Conns.Use(jobs.OwnSettings)
	return readInventory(ctx, nodes.Conns, shards.SingleTables, snapshot, nil)
}

// CheckChange returns a [Takeover] as its error if one must come before a change of the catalog.
func CheckChange(ctx context.Context, nodes *jobs.Executor, after *schema.Snapshot) error {
	inv, err := Read(ctx, nodes, after)
	if err != nil {
		return err
	}
	inv.isDraft = true
	t, err := inv.Unguarded(ctx, nodes.Conns)
	if err != nil || t.IsEmpty() {
		return err
	}
	return t
}

// Unguarded returns the triggers and events that need the interpreter and have no guard.
func (inv *Inventory) Unguarded(ctx context.Context, conns *shards.Conns) (*Takeover, error) {
	t := new(Takeover)
	for _, p := range inv.listed {
		if p.Kind != Trigger && p.Kind != Event || inv.isTakenOver(p) || inv.snapshot.IsSystem(p.Name.Database) {
			continue
		}
		s, err := inv.summarize(ctx, conns, p)
		switch {
		case sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET): // any statement that may start it gets that error
		case err != nil:
			return nil, err
		case !inv.mustBeGuarded(p, s):
		case p.Kind == Event:
			t.Events = append(t.Events, p.Name)
		default:
			t.Tables = union(t.Tables, p.tableName())
		}
	}
	return t, nil
}

// mustBeGuarded reports whether the home node cannot run a trigger or an event. An event has a session of its own
// there.
func (inv *Inventory) mustBeGuarded(p *program, s *summary) bool {
	if p.Kind != Trigger {
		return inv.guardsEvent(s)
	}
	return s.needsInterpreter() || inv.guardsTriggersOf(p.tableName())
}

// guardsEvent also holds for any event that writes to the cluster's binary log. The global read lock could not stop it
// on the home node, so a dump might not match its place in the log.
func (inv *Inventory) guardsEvent(s *summary) bool {
	return s.usesOtherNodes || inv.hasGTIDs && len(s.written) > 0
}

// isTakenOver also requires the catalog to know of a trigger's guard, which it does not if that came from a node's
// dump.
func (inv *Inventory) isTakenOver(p *program) bool {
	table := inv.snapshot.Table(p.tableName())
	return p.IsGuarded && (p.Kind != Trigger || table == nil || table.GuardedTriggers || inv.isDraft)
}

func (inv *Inventory) guardsTriggersOf(name schema.Name) bool {
	table := inv.snapshot.Table(name)
	return table != nil && (table.GuardedTriggers || inv.snapshot.IsTiedToOtherNodes(table)) ||
		slices.ContainsFunc(inv.triggers[inv.snapshot.Fold(name)], func(p *program) bool { return p.IsGuarded })
}

// NeedsGuard reports whether a trigger or event that is being defined needs the interpreter.
func (inv *Inventory) NeedsGuard(ctx context.Context, conns *shards.Conns, p *syntax.Program) (bool, error) {
	w := &walk{Inventory: inv, ctx: ctx, conns: conns}
	w.program(p)
	s, err := w.followAll()
	if p.Table == nil {
		return inv.guardsEvent(s), err
	}
	return s.needsInterpreter() || inv.guardsTriggersOf(p.Table.Name), err
}

// HasUnguardedTriggers reports whether the home node fires triggers of a table itself.
func (inv *Inventory) HasUnguardedTriggers(table schema.Name) bool {
	return slices.ContainsFunc(inv.triggers[inv.snapshot.Fold(table)], func(p *program) bool { return !p.IsGuarded })
}

// TriggerSteps returns the steps that drop the triggers of a table, and those that then create them on the table that
// it becomes. Since those must not fail, each is first tried on a table that has the same columns. Without guardsAll,
// only the triggers that have a guard now get one.
func (inv *Inventory) TriggerSteps(
	ctx context.Context, j *jobs.Job, table, becomes, tried schema.Name, guardsAll bool,
) (drop, create []jobs.Step, err error) {
	for _, p := range inv.triggers[inv.snapshot.Fold(table)] {
		j.Nodes.Conns.Use(jobs.OwnSettings)
		d, err := p.definition(ctx, j.Nodes.Conns)
		if err != nil {
			return nil, nil, err
		}
		if d == nil {
			continue
		}
		if err := d.try(ctx, j, tried); err != nil {
			return nil, nil, jobs.Reworded(err, "' in 'NEW'", "' in 'NEW' of the "+d.String())
		}
		step := d.triggerStep(d.Name, becomes, guardsAll || p.IsGuarded)
		step.Tolerates = []uint16{mysql.ER_TRG_ALREADY_EXISTS}
		drop, create = append(drop, dropTrigger(d.Name)), append(create, step)
	}
	return drop, create, nil
}

func (d *Definition) try(ctx context.Context, j *jobs.Job, table schema.Name) error {
	name := schema.Name{Database: table.Database, Table: "#shoal_trial"}
	if err := j.UndoWith(ctx, dropTrigger(name)); err != nil {
		return err
	}
	return j.RunSteps(ctx, []jobs.Step{d.triggerStep(name, table, true), dropTrigger(name)})
}

func dropTrigger(name schema.Name) jobs.Step {
	step := jobs.OwnStep(jobs.Only(shards.MetadataStore), "DROP TRIGGER IF EXISTS "+jobs.Quote(name))
	step.Tolerates = []uint16{mysql.ER_BAD_DB_ERROR}
	return step
}

func (d *Definition) triggerStep(name, table schema.Name, guarded bool) jobs.Step {
	return d.definingStep(fmt.Sprintf("CREATE %s TRIGGER %s %s %s ON %s FOR EACH ROW", definerSQL(d.Definer),
		jobs.Quote(name), d.Timing, d.Verb, jobs.Quote(table)), guarded)
}

// EventSteps returns the step that gives an event its guard, unless it has one or is gone.
func (inv *Inventory) EventSteps(ctx context.Context, j *jobs.Job, name schema.Name) ([]jobs.Step, error) {
	p := inv.programs[inv.key(Event, name)]
	if p == nil || p.IsGuarded {
		return nil, nil
	}
	j.Nodes.Conns.Use(jobs.OwnSettings)
	d, err := p.definition(ctx, j.Nodes.Conns)
	if d == nil {
		return nil, err
	}
	step := d.definingStep(fmt.Sprintf("ALTER %s EVENT %s DO", definerSQL(d.Definer), jobs.Quote(d.Name)), true)
	step.Tolerates = []uint16{mysql.ER_EVENT_DOES_NOT_EXIST}
	return []jobs.Step{step}, nil
}

func definerSQL(definer string) string {
	at := strings.LastIndexByte(definer, '@')
	return "DEFINER = " + lex.QuoteName(definer[:max(at, 0)]) + "@" + lex.QuoteName(definer[at+1:])
}

// definingStep returns the step that defines the program again, under the settings that it was made with.
func (d *Definition) definingStep(head string, guarded bool) jobs.Step {
	body := d.text.SQL[d.text.Tokens[d.text.ProgramBody()].Start:]
	in, _ := d.text.Rescan(head + " " + string(body)) // it has been scanned before
	step := jobs.OwnStep(jobs.Only(shards.MetadataStore), string(in.SQL))
	if guarded {
		step.SQL = in.WithGuard()
	}
	step.Variables = map[string]string{
		"sql_mode": "'" + d.SQLMode + "'", "collation_connection": "'" + d.Collation + "'",
	}
	if d.TimeZone != "" {
		step.Variables["time_zone"] = "'" + d.TimeZone + "'"
	}
	return step
}
