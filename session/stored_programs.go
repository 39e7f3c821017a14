package session

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// storedPrograms says what the routines and triggers on the home node may do to the state of the
// connection that runs them. It does not follow who calls whom, but takes each to do what any does.
type storedPrograms struct {
	version uint64
	// starters holds, in lower case, the names by which a statement could run a program: routines,
	// views and the tables that have triggers.
	starters map[string]bool
	// routines are those of the starters that are called.
	routines map[string]bool

	variables []string
	temporary []schema.Name
	locks     bool
}

// programsCache reads the stored programs once for each version of the catalog.
type programsCache struct {
	cluster *shards.Cluster
	reading sync.Mutex
	latest  atomic.Pointer[storedPrograms]
}

// mayKeepState is false if it is known, without asking, that no program uses its connection's state.
func (c *programsCache) mayKeepState(snapshot *schema.Snapshot) bool {
	latest := c.latest.Load()
	return latest == nil || latest.version < snapshot.Version || latest.keepState()
}

// sharesVariables reports whether a statement names a variable of the programs that were read last.
func (s *Session) sharesVariables(traits sqlparse.Traits) bool {
	programs := s.engine.programs.latest.Load()
	return slices.ContainsFunc(slices.Concat(traits.Variables, traits.Into), func(name string) bool {
		return slices.Contains(programs.variables, name)
	})
}

const selectPrograms = `SELECT routine_schema, routine_name, routine_definition, 1 FROM information_schema.routines WHERE routine_schema <> 'sys'
	UNION ALL SELECT trigger_schema, event_object_table, action_statement, 0 FROM information_schema.triggers WHERE trigger_schema <> 'sys'`

func (s *Session) storedPrograms(ctx context.Context) (*storedPrograms, error) {
	cache, snapshot := &s.engine.programs, s.engine.Catalog.Snapshot()
	if latest := cache.latest.Load(); latest != nil && latest.version >= snapshot.Version {
		return latest, nil
	}
	cache.reading.Lock()
	defer cache.reading.Unlock()
	if latest := cache.latest.Load(); latest != nil && latest.version >= snapshot.Version {
		return latest, nil
	}
	conns := cache.cluster.NewConns()
	defer conns.Finish()
	result, err := conns.Fetch(ctx, shards.MetadataStore, selectPrograms)
	if err != nil {
		return nil, err
	}
	programs := &storedPrograms{version: snapshot.Version, starters: map[string]bool{}, routines: map[string]bool{}}
	for _, row := range result.Rows {
		name := strings.ToLower(string(row[1]))
		programs.starters[name], programs.routines[name] = true, programs.routines[name] || unsigned(row[3]) == 1
		programs.add(string(row[0]), row[2])
	}
	for name, table := range snapshot.Tables {
		if table.View != "" && len(result.Rows) > 0 {
			programs.starters[strings.ToLower(name.Table)] = true
		}
	}
	cache.latest.Store(programs)
	return programs, nil
}

// add notes what a body uses. The home node shows it with its strings unescaped, so that quotes mean
// nothing, and it is read word by word.
func (p *storedPrograms) add(database string, body []byte) {
	for _, match := range variableInBody.FindAllSubmatch(body, -1) {
		if name := strings.ToLower(strings.Trim(string(match[1]), "`")); name != epochVariable &&
			!slices.Contains(p.variables, name) {
			p.variables = append(p.variables, name)
		}
	}
	for _, match := range temporaryInBody.FindAllSubmatch(body, -1) {
		name := schema.Name{Database: database, Table: strings.Trim(string(match[2]), "`")}
		if match[1] != nil {
			name.Database = strings.Trim(string(match[1]), "`")
		}
		if !slices.Contains(p.temporary, name) {
			p.temporary = append(p.temporary, name)
		}
	}
	p.locks = p.locks || lockInBody.Match(body)
}

const nameInBody = "([\\w$]{1,64}|`[^`]{1,64}`)"

var (
	variableInBody  = regexp.MustCompile("(?:^|[^@])@([\\w$.]{1,64}|`[ -_a-~]{1,64}`)")
	temporaryInBody = regexp.MustCompile(`(?i)\bTEMPORARY\s+TABLE\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?:` + nameInBody +
		`\.)?` + nameInBody)
	lockInBody = regexp.MustCompile(`(?i)\b(GET_LOCK|RELEASE_LOCK|RELEASE_ALL_LOCKS)\b`)
)

func (p *storedPrograms) keepState() bool {
	return len(p.variables) > 0 || len(p.temporary) > 0 || p.locks
}

func (p *storedPrograms) areCalledBy(text *lex.Text) bool {
	for i := range text.Tokens {
		if text.IsName(i) && text.Is(i+1, "(") && p.routines[strings.ToLower(text.Name(i))] {
			return true
		}
	}
	return false
}

func (p *storedPrograms) areRunBy(text *lex.Text) bool {
	for i := 0; i < len(text.Tokens) && len(p.starters) > 0; i++ {
		if text.IsName(i) && p.starters[strings.ToLower(text.Name(i))] {
			return true
		}
	}
	return false
}

// withStoredPrograms calls run, which has the home node run sql. That sees the named user variables,
// and those of the programs that it may start. What the programs leave behind becomes the client's.
func (s *Session) withStoredPrograms(
	ctx context.Context, sql []byte, variables []string, isCall bool, run func() error,
) error {
	programs, err := s.storedPrograms(ctx)
	if err != nil {
		return err
	}
	var text lex.Text
	if programs.keepState() || (s.tx.Open() || !s.autocommit) && len(programs.starters) > 0 || isCall {
		_ = text.Scan(sql, s.state.mode) // it has been scanned before
	}
	if programs.areRunBy(&text) {
		s.beginImplicitly() // they may use tables that the statement does not name
		s.tx.MayLock()
		variables = slices.Concat(variables, programs.variables)
		defer s.conns.MarkWritten(shards.SingleTables)
		if programs.locks {
			defer s.reviewLocks(ctx)
		}
		if len(programs.temporary) > 0 {
			defer s.reviewTemporary(ctx, programs.temporary...)
		}
	}
	if len(variables) == 0 && !isCall {
		return run()
	}
	return s.lendVariables(ctx, variables, run)
}
