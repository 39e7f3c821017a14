package relay

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Programs says what the stored routines and triggers may do to the state of the connection that runs them. It does not
// follow which calls which, but assumes that each may do what any does.
type Programs struct {
	version uint64
	// entryPoints holds, in lower case, the names by which a statement could run a program: routines, views and the
	// tables that have triggers.
	entryPoints map[string]bool
	// routines holds the entry points that are called.
	routines map[string]bool

	variables []string
	temporary []schema.Name
	locks     bool
}

const selectPrograms = `SELECT routine_schema, routine_name, routine_definition, 1
		FROM information_schema.routines WHERE routine_schema <> 'sys'
	UNION ALL SELECT trigger_schema, event_object_table, action_statement, 0
		FROM information_schema.triggers WHERE trigger_schema <> 'sys'`

// ProgramsMayUseState is false if it is known, without asking a node, that no program uses its connection's state.
func (r *Relay) ProgramsMayUseState(snapshot *schema.Snapshot) bool {
	programs := r.loaded(snapshot)
	return programs == nil || programs.UseState()
}

// loaded returns the programs if they were read under a snapshot or a later one, or nil.
func (r *Relay) loaded(snapshot *schema.Snapshot) *Programs {
	if programs := r.programs.Load(); programs != nil && programs.version >= snapshot.Version {
		return programs
	}
	return nil
}

// Programs returns the stored programs, which it reads once for each version of the catalog.
func (r *Relay) Programs(c *stmt.Context) (*Programs, error) {
	snapshot := c.Catalog.Snapshot()
	if programs := r.loaded(snapshot); programs != nil {
		return programs, nil
	}
	r.loading.Lock()
	defer r.loading.Unlock()
	if programs := r.loaded(snapshot); programs != nil {
		return programs, nil
	}
	conns := r.cluster.NewConns()
	defer conns.Finish()
	result, err := conns.Fetch(c.Ctx, shards.MetadataStore, selectPrograms)
	if err != nil {
		return nil, err
	}
	programs, err := newPrograms(snapshot, result.Rows)
	if err == nil {
		r.programs.Store(programs)
	}
	return programs, err
}

func newPrograms(snapshot *schema.Snapshot, rows []shards.Row) (*Programs, error) {
	p := &Programs{version: snapshot.Version, entryPoints: map[string]bool{}, routines: map[string]bool{}}
	for _, row := range rows {
		var database, name, body string
		var isRoutine bool
		if err := row.Scan(&database, &name, &body, &isRoutine); err != nil {
			return nil, err
		}
		name = strings.ToLower(name)
		p.entryPoints[name] = true
		p.routines[name] = p.routines[name] || isRoutine
		p.add(database, body)
	}
	for name, table := range snapshot.Tables {
		if table.View != "" && len(rows) > 0 {
			p.entryPoints[strings.ToLower(name.Table)] = true
		}
	}
	return p, nil
}

const nameInBody = "([\\w$]{1,64}|`[^`]{1,64}`)"

var (
	variableInBody  = regexp.MustCompile("(?:^|[^@])@([\\w$.]{1,64}|`[ -_a-~]{1,64}`)")
	temporaryInBody = regexp.MustCompile(
		`(?i)\bTEMPORARY\s+TABLE\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?:` + nameInBody + `\.)?` + nameInBody)
	lockInBody = regexp.MustCompile(`(?i)\b(GET_LOCK|RELEASE_LOCK|RELEASE_ALL_LOCKS)\b`)
)

// add notes what a body uses. information_schema shows a body with its strings unescaped, so it cannot be split into
// tokens, and is searched for patterns instead.
func (p *Programs) add(database, body string) {
	for _, match := range variableInBody.FindAllStringSubmatch(body, -1) {
		name := strings.ToLower(strings.Trim(match[1], "`"))
		if name != epochVariable && !slices.Contains(p.variables, name) {
			p.variables = append(p.variables, name)
		}
	}
	for _, match := range temporaryInBody.FindAllStringSubmatch(body, -1) {
		name := schema.Name{Database: cmp.Or(strings.Trim(match[1], "`"), database), Table: strings.Trim(match[2], "`")}
		if !slices.Contains(p.temporary, name) {
			p.temporary = append(p.temporary, name)
		}
	}
	p.locks = p.locks || lockInBody.MatchString(body)
}

// UseState reports whether any program uses user variables, temporary tables or named locks.
func (p *Programs) UseState() bool { return len(p.variables) > 0 || len(p.temporary) > 0 || p.locks }

// UseAny reports whether any program uses one of some user variables.
func (p *Programs) UseAny(variables []string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return slices.Contains(p.variables, name) })
}

// AreCalledBy reports whether a text may call a stored function.
func (p *Programs) AreCalledBy(text *lex.Text) bool {
	for i := range text.Tokens {
		if text.IsName(i) && text.Is(i+1, "(") && p.routines[strings.ToLower(text.Name(i))] {
			return true
		}
	}
	return false
}

func (p *Programs) areRunBy(text *lex.Text) bool {
	for i := 0; i < len(text.Tokens) && len(p.entryPoints) > 0; i++ {
		if text.IsName(i) && p.entryPoints[strings.ToLower(text.Name(i))] {
			return true
		}
	}
	return false
}

// WithPrograms calls run, which has the node of the single tables run the statement. That node sees the named user
// variables and those of the programs that the statement may start, and what they leave behind becomes the client's.
// alwaysLend says that the statement may set LAST_INSERT_ID() even if it names no variable.
func (r *Relay) WithPrograms(c *stmt.Context, variables []string, alwaysLend bool, run func() error) error {
	programs, err := r.Programs(c)
	if err != nil {
		return err
	}
	matters := programs.UseState() || c.InTransaction() || alwaysLend
	if matters && programs.areRunBy(c.Text) {
		c.BeginImplicitly() // they may use tables that the statement does not name
		c.Txn.MayLock()
		variables = slices.Concat(variables, programs.variables)
		defer c.Conns.MarkWritten(shards.SingleTables)
		if programs.locks {
			defer c.Pinned.RefreshLocks(c.Ctx)
		}
		if len(programs.temporary) > 0 {
			defer c.RefreshTemporary(programs.temporary...)
		}
	}
	if len(variables) == 0 && !alwaysLend {
		return run()
	}
	return LendVariables(c, variables, run)
}
