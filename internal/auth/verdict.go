package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Verdict says how a statement that is allowed must run.
type Verdict struct {
	// AsShadow says that the statement checks privileges as it runs, so the service account must not run it.
	AsShadow bool
	// OnlyTables says that the reason is its system tables alone, so it is enough that the shadow reads those.
	OnlyTables bool
	// Writes says that it calls a stored routine, which may change something.
	Writes bool
}

// VerdictCache remembers the statements that an account was allowed to run, by their fingerprints.
type VerdictCache interface {
	// Slot returns the place of an account's verdict on a statement under the current schema. It holds nil until the
	// statement has been allowed.
	Slot(r *Rights, text *lex.Text) *atomic.Pointer[Verdict]
}

// classify returns the verdict on an allowed statement. It needs the shadow if it, or a view that it may name, uses
// system tables or files, since those would see the service account's privileges.
func (d *Directory) classify(ctx context.Context, snapshot *schema.Snapshot, in syntax.Input) (Verdict, error) {
	found := mentions{snapshot: snapshot, views: map[*schema.Table]bool{}}
	err := found.scan(in)
	verdict := Verdict{AsShadow: found.privileged, OnlyTables: !found.beyondTables}
	if err != nil || len(found.routines) == 0 || !found.privileged && !in.Is(0, "SHOW") {
		return verdict, err
	}
	called, err := d.query(ctx, shards.MetadataStore, selectRoutines(found.routines))
	verdict.Writes = len(called) > 0
	return verdict, err
}

// selectRoutines returns a query for the users' routines that have one of some names, which are literals.
func selectRoutines(names []string) string {
	return fmt.Sprintf("SELECT 1 FROM information_schema.routines "+
		"WHERE routine_schema <> 'sys' AND CONVERT(routine_name USING utf8mb4) COLLATE utf8mb4_general_ci IN (%s)",
		strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ","))
}

// mentions is what the names in a statement and in its views may stand for. It errs on the side of too much.
type mentions struct {
	snapshot *schema.Snapshot
	// privileged says that a system database or a file may be used.
	privileged bool
	// beyondTables says that a file or a routine of a system database may be used.
	beyondTables bool
	// routines has the name of everything that is called, as a literal.
	routines []string
	// tables has the names that are those of tables or views.
	tables []schema.Name
	views  map[*schema.Table]bool
}

func (m *mentions) scan(in syntax.Input) error {
	m.privileged = m.privileged || m.snapshot.IsSystem(in.Database)
	for i := range in.Tokens {
		if !in.IsName(i) {
			continue
		}
		name := schema.Name{Database: in.Database, Table: in.Identifier(i)}
		if in.Is(i-1, ".") && in.IsName(i-2) {
			name.Database = in.Identifier(i - 2)
		}
		if in.Is(i+1, "(") || in.Is(0, "CALL") {
			m.routines = append(m.routines, types.TextSQL(name.Table))
		}
		if m.snapshot.Table(name) != nil {
			m.tables = append(m.tables, name)
		}
		readsFile := strings.EqualFold(name.Table, "LOAD_FILE")
		writesFile := in.Is(i-1, "INTO") && in.IsAny(i, "OUTFILE", "DUMPFILE")
		m.privileged = m.privileged || readsFile || writesFile || m.snapshot.IsSystem(name.Database)
		isRoutine := in.Is(0, "CALL") ||
			in.Is(i+1, "(") && !strings.HasSuffix(strings.ToLower(name.Database), "_schema")
		m.beyondTables = m.beyondTables || readsFile || writesFile || isRoutine && m.snapshot.IsSystem(name.Database)
		if err := m.scanView(viewNamed(m.snapshot, name)); err != nil {
			return err
		}
	}
	return nil
}

func (m *mentions) scanView(view *schema.Table) error {
	if view == nil || m.views[view] {
		return nil
	}
	m.views[view] = true
	definition, err := syntax.Scan(view.View, view.Database, lex.Mode{})
	if err != nil {
		return err
	}
	return m.scan(definition)
}

// viewNamed returns the view of that name, or nil.
func viewNamed(snapshot *schema.Snapshot, name schema.Name) *schema.Table {
	if table := snapshot.Table(name); table != nil && table.View != "" {
		return table
	}
	return nil
}

// refuseIfNeedsShadow is for statements that only the service account can run.
func (r *Rights) refuseIfNeedsShadow(ctx context.Context, in syntax.Input) error {
	verdict, err := r.directory.classify(ctx, r.directory.catalog.Snapshot(), in)
	if err == nil && verdict.AsShadow {
		return ErrNeedsShadow("this statement")
	}
	return err
}

// ErrNeedsShadow returns the refusal of what can run neither as the service account nor as the shadow.
func ErrNeedsShadow(where string) error {
	return sqlerr.Unsupported("system tables or files in %s, "+
		"for accounts other than the administrator", where)
}
