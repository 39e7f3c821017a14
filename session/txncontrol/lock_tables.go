package txncontrol

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// LockTables answers LOCK TABLES with Shoal's own lock, for tables of any placement. A node refuses XA under its own.
func LockTables(c *stmt.Context) error {
	tables, err := readTablesToLock(c.Input())
	if err != nil {
		return err
	}
	return lockTables(c, tables)
}

func lockTables(c *stmt.Context, tables map[schema.Name]mdl.Access) error {
	c.Txn.Locks.UnlockTables()
	c.Txn.Locks.Release()
	for name, access := range tables {
		if err := resolve(c, tables, name, access); err != nil {
			return err
		}
	}
	if err := c.Txn.Locks.LockTables(c.Ctx, tables); err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

func readTablesToLock(input syntax.Input) (map[schema.Name]mdl.Access, error) {
	tables, aliases := map[schema.Name]mdl.Access{}, map[schema.Name]bool{}
	w := words{input.Text, 2}
	for more := true; more; more = w.skip(",") {
		name, next, err := input.TableName(w.at)
		if err != nil {
			return nil, err
		}
		alias := name
		w.at = next
		if w.skip("AS") || w.IsName(w.at) && !w.IsAny(w.at, "READ", "WRITE") {
			alias.Table = w.Name(w.at)
			w.at++
		}
		access := mdl.Read
		if w.skip("WRITE") {
			access = mdl.Write
		} else if !w.skip("READ", "LOCAL") && !w.skip("READ") {
			return nil, w.SyntaxError(w.at)
		}
		if aliases[alias] {
			return nil, sqlerr.New(mysql.ER_NONUNIQ_TABLE, "Not unique table/alias: '%s'", alias.Table)
		}
		aliases[alias], tables[name] = true, max(tables[name], access)
	}
	return tables, w.end()
}

// resolve checks that a table can be locked. It adds what a view reads to tables, and removes a temporary table, which
// no other client can use.
func resolve(c *stmt.Context, tables map[schema.Name]mdl.Access, name schema.Name, access mdl.Access) error {
	if err := c.Catalog.Discover(c.Ctx, name); err != nil {
		return err
	}
	snapshot := c.Catalog.Snapshot()
	switch table := snapshot.Table(name); {
	case snapshot.IsSystem(name.Database):
		return sqlerr.Unsupported("LOCK TABLES on a system table")
	case c.IsTemporary(name):
		delete(tables, name)
	case table == nil:
		return sqlerr.New(mysql.ER_NO_SUCH_TABLE, "Table '%s' doesn't exist", name)
	default:
		for _, viewed := range stmt.UnderView(snapshot, table) {
			tables[viewed] = max(tables[viewed], access)
		}
	}
	return nil
}

// UnlockTables answers UNLOCK TABLES, which commits only if it ends a LOCK TABLES.
func UnlockTables(c *stmt.Context) error {
	if err := (&words{c.Text, 2}).end(); err != nil {
		return err
	}
	c.Txn.Locks.UnlockReading()
	if c.Txn.Locks.HasLockedTables() {
		err := c.CommitAndUnlock()
		c.Txn.Locks.UnlockTables()
		if err != nil {
			return err
		}
	}
	return c.ReplyOK(wire.OK{})
}
