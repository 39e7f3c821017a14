package session

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
)

// storedPrograms says what the routines and triggers on the home node may do to the state of the
// connection that runs them. It does not follow who calls whom, but takes each to do what any does.
type storedPrograms struct {
	version uint64
	// starters holds, in lower case, the names by which a statement could run a program: routines,
	// and the tables that have triggers.
	starters map[string]bool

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

const selectPrograms = `SELECT routine_schema, routine_name, routine_definition FROM information_schema.routines WHERE routine_schema <> 'sys'
	UNION ALL SELECT trigger_schema, event_object_table, action_statement FROM information_schema.triggers WHERE trigger_schema <> 'sys'`

func (s *Session) storedPrograms(ctx context.Context) (*storedPrograms, error) {
	cache, snapshot := &s.engine.programs, s.engine.catalog.Snapshot()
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
	result, err := conns.Fetch(ctx, schema.Home, selectPrograms)
	if err != nil {
		return nil, err
	}
	programs := &storedPrograms{version: snapshot.Version, starters: map[string]bool{}}
	for _, row := range result.Rows {
		programs.starters[strings.ToLower(string(row[1]))] = true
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
		if name := strings.ToLower(strings.Trim(string(match[1]), "`")); name != epochVariable && !slices.Contains(p.variables, name) {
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
	temporaryInBody = regexp.MustCompile(`(?i)\bTEMPORARY\s+TABLE\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?:` + nameInBody + `\.)?` + nameInBody)
	lockInBody      = regexp.MustCompile(`(?i)\b(GET_LOCK|RELEASE_LOCK|RELEASE_ALL_LOCKS)\b`)
)

func (p *storedPrograms) keepState() bool {
	return len(p.variables) > 0 || len(p.temporary) > 0 || p.locks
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
func (s *Session) withStoredPrograms(ctx context.Context, sql []byte, variables []string, isCall bool, run func() error) error {
	programs, err := s.storedPrograms(ctx)
	if err != nil {
		return err
	}
	var text lex.Text
	if programs.keepState() || s.tx.Open() && len(programs.starters) > 0 || isCall {
		_ = text.Scan(sql, s.state.mode) // it has been scanned before
	}
	if programs.areRunBy(&text) {
		variables = slices.Concat(variables, programs.variables)
		defer s.conns.Wrote(schema.Home)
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
