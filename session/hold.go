package session

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
)

// hold is called by every statement that uses tables. It begins a transaction if autocommit is off,
// and returns a snapshot in which the tables stay as they are until the statement or transaction ends.
func (s *Session) hold(ctx context.Context, access mdl.Access, names ...schema.Name) (*schema.Snapshot, error) {
	s.beginImplicitly()
	if access == mdl.Write {
		s.mayWrite = true
		s.tx.MayLock()
	}
	snapshot := s.engine.Catalog.Snapshot()
	s.holder.Timeout = s.state.lockLimit
	held := access
	if access == mdl.Write && !isLogged(s.state.relay) {
		held = mdl.Unlogged
	}
	if len(names) == 0 {
		err := s.holder.AcquireLayout(ctx, held)
		return s.withTemporary(s.engine.Catalog.Snapshot()), err
	}
	for _, name := range names {
		if s.withTemporary(snapshot).Table(name) != snapshot.Table(name) {
			continue
		}
		err := s.checkLocked(snapshot, name, access)
		if err == nil {
			snapshot, err = s.holder.Acquire(ctx, name, held)
		}
		if err != nil {
			return nil, err
		}
	}
	// Even a statement on system tables alone may give its transaction a snapshot.
	return s.withTemporary(snapshot), s.holder.AcquireLayout(ctx, mdl.Read)
}

// isLogged reports whether the nodes log a client's writes as they do by default.
func isLogged(settings *shards.Settings) bool {
	return settings.Variable("sql_log_bin") != "0" && slices.Contains([]string{"", "'ROW'"},
		settings.Variable("binlog_format"))
}

// checkLocked keeps a client that has locked tables to those.
func (s *Session) checkLocked(snapshot *schema.Snapshot, name schema.Name, access mdl.Access) error {
	if !s.holder.HasLockedTables() || snapshot.IsSystem(name.Database) {
		return nil
	}
	if locked, ok := s.holder.LockedFor(name); !ok {
		return sqlerr.New(mysql.ER_TABLE_NOT_LOCKED, "Table '%s' was not locked with LOCK TABLES", name.Table)
	} else if locked < access {
		return sqlerr.New(mysql.ER_TABLE_NOT_LOCKED_FOR_WRITE,
			"Table '%s' was locked with a READ lock and can't be updated", name.Table)
	}
	return nil
}

// noteTables keeps those of a statement's names that are tables. stmt is nil if it could not be parsed.
func (p *plan) noteTables(names []schema.Name, stmt *sqlparse.Statement, database string) {
	for _, name := range names {
		if p.snapshot.Table(name) != nil && !slices.Contains(p.tables, name) {
			p.tables = append(p.tables, name)
		}
	}
	if p.traits.ForUpdate || p.traits.Writes && stmt == nil {
		p.written = p.tables
	} else if p.traits.Writes {
		p.written = stmt.Written(database, p.snapshot)
	}
}

// holdTables holds all that a plan uses, and reports whether the plan is still right.
func (s *Session) holdTables(ctx context.Context, p *plan) (current bool, err error) {
	if len(p.tables) == 0 {
		if s.tx.Open() {
			_, err = s.hold(ctx, mdl.Read)
		}
		return true, err
	}
	if len(p.written) > 0 {
		if _, err := s.hold(ctx, mdl.Write, p.written...); err != nil {
			return false, err
		}
	}
	snapshot, err := s.hold(ctx, mdl.Read, p.tables...)
	// Views name further tables.
	for i := 0; i < len(p.targets) && err == nil; i++ {
		if name := p.targets[i].Table.Name; !slices.Contains(p.tables, name) {
			snapshot, err = s.hold(ctx, mdl.Read, name)
		}
	}
	return err == nil && snapshot.Version == p.snapshot.Version, err
}
