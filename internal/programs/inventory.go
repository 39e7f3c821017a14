package programs

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// The kinds of program, as MySQL spells them.
const (
	Procedure = "PROCEDURE"
	Function  = "FUNCTION"
	Trigger   = "TRIGGER"
	Event     = "EVENT"
)

// Listing is a program's row in the list of all programs. It differs whenever the program does.
type Listing struct {
	Kind string
	Name schema.Name
	// Definer is the node's account that the program runs as, as user@host.
	Definer string
	// Table, Timing and Verb say when a trigger fires, as in BEFORE INSERT ON t.
	Table, Timing, Verb string
	// detail is a routine's SQL SECURITY or an event's status.
	detail, stamp string
	// order is a trigger's place among those that fire at the same time.
	order int
	// IsGuarded says that only Shoal runs the body of the trigger or event. See [syntax.Input.WithGuard].
	IsGuarded bool
}

// RunsAsInvoker reports whether the program has SQL SECURITY INVOKER.
func (l Listing) RunsAsInvoker() bool { return l.detail == "INVOKER" }

func (l Listing) tableName() schema.Name {
	return schema.Name{Database: l.Name.Database, Table: l.Table}
}

func (l Listing) isEnabledEvent() bool { return l.Kind == Event && l.detail == "ENABLED" }

// program is a listed program, whose definition is read when it is first needed.
type program struct {
	Listing
	on     shards.Target
	parsed atomic.Pointer[Definition]
}

type programKey struct {
	kind string
	name schema.Name
}

// Inventory is the stored programs of one node under one version of the schema. It is safe for concurrent use.
type Inventory struct {
	snapshot *schema.Snapshot
	// allSingle says that the home node has all rows.
	allSingle bool
	hasGTIDs  bool
	// isDraft says that the snapshot is that of a change yet to be made, whose tables say nothing of their triggers.
	isDraft bool

	listed   []*program
	programs map[programKey]*program
	// triggers has them by the folded names of their tables, in the order in which they fire.
	triggers map[schema.Name][]*program
	// entryPoints holds, in lower case, the names by which a statement could start a program.
	entryPoints map[string]entryPoint
	// summaries caches a *summary for each *program.
	summaries sync.Map
	// views caches a *syntax.ProgramBody for each *schema.Table that is a view.
	views sync.Map
}

// entryPoint is a set of the ways in which a name may lead to a program.
type entryPoint uint8

const (
	whenCalled entryPoint = 1 << iota
	whenWritten
	whenNamed
)

var listTriggers = `SELECT 'TRIGGER', CAST(trigger_schema AS BINARY), CAST(trigger_name AS BINARY),
	CAST(definer AS BINARY), CAST(event_object_table AS BINARY), CAST(action_timing AS BINARY),
	CAST(event_manipulation AS BINARY), '', CAST(CONCAT_WS(' ', created, CRC32(action_statement)) AS BINARY),
	action_order, ` + syntax.IsGuardedSQL("action_statement") + ` FROM information_schema.triggers`

var listEvents = `SELECT 'EVENT', CAST(event_schema AS BINARY), CAST(event_name AS BINARY), CAST(definer AS BINARY),
	'', '', '', CAST(status AS BINARY), CAST(CONCAT_WS(' ', last_altered, CRC32(event_definition)) AS BINARY),
	0, ` + syntax.IsGuardedSQL("event_definition") + ` FROM information_schema.events`

var listPrograms = `SELECT CAST(routine_type AS BINARY), CAST(routine_schema AS BINARY), CAST(routine_name AS BINARY),
		CAST(definer AS BINARY), '', '', '', CAST(security_type AS BINARY),
		CAST(CONCAT_WS(' ', last_altered, CRC32(routine_definition)) AS BINARY), 0, 0 FROM information_schema.routines
	UNION ALL ` + listEvents + ` UNION ALL ` + listTriggers

func list(ctx context.Context, conns *shards.Conns, on shards.Target, sql string) ([]Listing, error) {
	result, err := conns.Fetch(ctx, on, sql)
	if err != nil {
		return nil, err
	}
	conns.TakeWarnings()
	listings := make([]Listing, len(result.Rows))
	for i, row := range result.Rows {
		l := &listings[i]
		err := row.Scan(&l.Kind, &l.Name.Database, &l.Name.Table, &l.Definer, &l.Table, &l.Timing, &l.Verb, &l.detail,
			&l.stamp, &l.order, &l.IsGuarded)
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(listings, func(a, b Listing) int { return a.order - b.order })
	return listings, nil
}

// readInventory lists a node's programs. It returns previous, which may be nil, if nothing has changed, and
// otherwise keeps the definitions that still hold.
func readInventory(
	ctx context.Context, conns *shards.Conns, on shards.Target, snapshot *schema.Snapshot, previous *Inventory,
) (*Inventory, error) {
	listings, err := list(ctx, conns, on, listPrograms)
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.snapshot.SchemaVersion != snapshot.SchemaVersion {
		previous = nil // a listing does not show new parameters if they come within the same second
	}
	isListed := func(p *program, l Listing) bool { return p.Listing == l }
	if previous != nil && slices.EqualFunc(previous.listed, listings, isListed) {
		return previous, nil
	}
	inv := newInventory(snapshot)
	inv.hasGTIDs = conns.HasGTIDs()
	for _, l := range listings {
		p := &program{Listing: l, on: on}
		if previous != nil {
			if old := previous.programs[inv.key(l.Kind, l.Name)]; old != nil && isListed(old, l) {
				p = old
			}
		}
		inv.add(p)
	}
	return inv, nil
}

func newInventory(snapshot *schema.Snapshot) *Inventory {
	inv := &Inventory{
		snapshot: snapshot, allSingle: true, programs: map[programKey]*program{},
		triggers: map[schema.Name][]*program{}, entryPoints: map[string]entryPoint{readsAttribute: whenCalled},
	}
	for _, table := range snapshot.Tables {
		inv.allSingle = inv.allSingle && table.Placement == schema.Single
		if table.View != "" {
			inv.entryPoints[strings.ToLower(table.Table)] |= whenNamed
		}
	}
	return inv
}

func (inv *Inventory) add(p *program) {
	inv.listed = append(inv.listed, p)
	inv.programs[inv.key(p.Kind, p.Name)] = p
	switch p.Kind {
	case Function:
		inv.entryPoints[strings.ToLower(p.Name.Table)] |= whenCalled
	case Trigger:
		table := inv.snapshot.Fold(p.tableName())
		inv.triggers[table] = append(inv.triggers[table], p)
		inv.entryPoints[strings.ToLower(p.Table)] |= whenWritten
	}
}

func (inv *Inventory) key(kind string, name schema.Name) programKey {
	return keyOf(inv.snapshot, kind, name)
}

// keyOf folds a program's name, whose case never counts.
func keyOf(snapshot *schema.Snapshot, kind string, name schema.Name) programKey {
	return programKey{kind, schema.Name{Database: snapshot.Fold(name).Database, Table: strings.ToLower(name.Table)}}
}

// appendLowerName appends the name at token i in lower case and in UTF-8. A plain ASCII name needs no memory.
func appendLowerName(dst []byte, in syntax.Input, i int) []byte {
	name, start := in.Raw(i), len(dst)
	if in.Kind(i) == lex.QuotedName {
		name = name[1 : len(name)-1]
	}
	for _, c := range name {
		if c >= 0x80 || c == '`' || c == '"' {
			return append(dst[:start], bytes.ToLower([]byte(in.Identifier(i)))...)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
