package session

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
	handle(commitsFirst((*Session).lockTables), "LOCK TABLES", "LOCK TABLE")
	handle((*Session).unlockTables, "UNLOCK TABLES", "UNLOCK TABLE")
}

// lockTables takes Shoal's own lock, for tables of any placement. A node's would rule out XA.
func (s *Session) lockTables(ctx context.Context, text *lex.Text, out *wire.Client) error {
	tables, err := s.tablesToLock(text)
	if err != nil {
		return err
	}
	s.holder.UnlockTables()
	s.holder.Release()
	for name, access := range tables {
		if err := s.addViewed(ctx, tables, name, access); err != nil {
			return err
		}
	}
	if err := s.holder.LockTables(ctx, tables); err != nil {
		return err
	}
	return s.replyOK(out, wire.OK{})
}

func (s *Session) tablesToLock(text *lex.Text) (map[schema.Name]mdl.Access, error) {
	tables, aliases := map[schema.Name]mdl.Access{}, map[schema.Name]bool{}
	w := words{text, 2}
	for more := true; more; more = w.skip(",") {
		name, next, err := s.statement(text).TableName(w.at)
		if err != nil {
			return nil, err
		}
		alias := name
		w.at = next
		if w.skip("AS") || text.IsName(w.at) && !text.Is(w.at, "READ") && !text.Is(w.at, "WRITE") {
			alias.Table = text.Name(w.at)
			w.at++
		}
		access := mdl.Read
		if w.skip("WRITE") {
			access = mdl.Write
		} else if !w.skip("READ", "LOCAL") && !w.skip("READ") {
			return nil, text.SyntaxError(w.at)
		}
		if aliases[alias] {
			return nil, sqlerr.New(mysql.ER_NONUNIQ_TABLE, "Not unique table/alias: '%s'", alias.Table)
		}
		aliases[alias], tables[name] = true, max(tables[name], access)
	}
	return tables, w.end()
}

// addViewed checks that a table can be locked and, if it is a view, adds what it reads.
func (s *Session) addViewed(
	ctx context.Context, tables map[schema.Name]mdl.Access, name schema.Name, access mdl.Access,
) error {
	if err := s.engine.Catalog.Discover(ctx, name); err != nil {
		return err
	}
	shared := s.engine.Catalog.Snapshot()
	switch table := s.withTemporary(shared).Table(name); {
	case shared.IsSystem(name.Database):
		return sqlerr.Unsupported("LOCK TABLES on a system table")
	case table == nil:
		return sqlerr.New(mysql.ER_NO_SUCH_TABLE, "Table '%s' doesn't exist", name)
	case table != shared.Table(name):
		delete(tables, name) // nobody else can use a temporary table
	default:
		for _, viewed := range viewedBy(shared, table) {
			tables[viewed] = max(tables[viewed], access)
		}
	}
	return nil
}

// viewedBy lists the tables and views under a view, whose definition has each with its database.
func viewedBy(snapshot *schema.Snapshot, view *schema.Table) (names []schema.Name) {
	for pending := []*schema.Table{view}; len(pending) > 0; pending = pending[1:] {
		var definition lex.Text
		_ = definition.Scan([]byte(pending[0].View), lex.Mode{}) // the catalog has scanned it before
		for i := range definition.Tokens {
			if !definition.IsName(i) || !definition.Is(i+1, ".") || !definition.IsName(i+2) {
				continue
			}
			table := snapshot.Table(schema.Name{Database: definition.Name(i), Table: definition.Name(i + 2)})
			if table != nil && !slices.Contains(names, table.Name) {
				names, pending = append(names, table.Name), append(pending, table)
			}
		}
	}
	return names
}

// unlockTables commits only if there is a lock to end.
func (s *Session) unlockTables(_ context.Context, text *lex.Text, out *wire.Client) error {
	if err := (&words{text, 2}).end(); err != nil {
		return err
	}
	if s.holder.HasLockedTables() {
		err := s.commit()
		s.holder.UnlockTables()
		if err != nil {
			return err
		}
	}
	return s.replyOK(out, wire.OK{})
}
