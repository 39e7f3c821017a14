package stmt

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Snapshot returns the catalog as the client sees it, with its temporary tables.
func (c *Context) Snapshot() *schema.Snapshot { return c.Pinned.Overlay(c.Catalog.Snapshot()) }

// IsTemporary reports whether a name is that of one of the client's temporary tables.
func (c *Context) IsTemporary(name schema.Name) bool {
	return c.Pinned.Temporary()[c.Catalog.Snapshot().Fold(name)] != nil
}

// RefreshTemporary asks the node which of some names are temporary tables now.
func (c *Context) RefreshTemporary(names ...schema.Name) {
	folded := make([]schema.Name, len(names))
	for i, name := range names {
		folded[i] = c.Catalog.Snapshot().Fold(name)
	}
	c.Pinned.RefreshTemporary(c.Ctx, c.Settings, folded)
	c.AsClient()
}

// WordsAsNames lists every word of a text that could name a table. It serves statements that are not parsed.
func (c *Context) WordsAsNames(text *lex.Text) []schema.Name {
	var names []schema.Name
	for i := range text.Tokens {
		isAlias := text.Is(i-1, ")") || text.Is(i-1, "AS") && !text.Is(i-2, ".")
		if !text.IsName(i) || isAlias || text.Is(i+1, ".") {
			continue
		}
		name := schema.Name{Database: c.Database(), Table: c.Settings.ToUTF8([]byte(text.Name(i)))}
		if text.Is(i-1, ".") && text.IsName(i-2) {
			name.Database = c.Settings.ToUTF8([]byte(text.Name(i - 2)))
		}
		names = append(names, name)
	}
	return names
}

// MayUseTemporary reports whether the statement may use a temporary table, so that nothing about it may be cached.
func (c *Context) MayUseTemporary() bool {
	return len(c.Pinned.Temporary()) > 0 && slices.ContainsFunc(c.WordsAsNames(c.Text), c.IsTemporary)
}

// MayReadShards reports whether a word of a text names a sharded table or a view, of which one node may lack rows.
func (c *Context) MayReadShards(text *lex.Text) bool {
	snapshot := c.Snapshot()
	return slices.ContainsFunc(c.WordsAsNames(text), func(name schema.Name) bool {
		t := snapshot.Table(name)
		return t != nil && (t.View != "" || t.Placement == schema.Sharded)
	})
}

// Lock takes shared metadata locks, as every statement that uses tables must. It begins a transaction if autocommit is
// off, and returns a snapshot in which the tables stay as they are until the statement or the transaction ends.
func (c *Context) Lock(access mdl.Access, names ...schema.Name) (*schema.Snapshot, error) {
	c.BeginImplicitly()
	mode := access
	if access == mdl.Write {
		c.Txn.mayWrite = true
		c.Txn.MayLock()
		if err := c.CheckLogged(c.Settings.Relay); err != nil {
			return nil, err
		}
		if !IsLogged(c.Settings.Relay) {
			mode = mdl.Unlogged
		}
	}
	locks := c.Txn.Locks
	locks.Timeout = c.Settings.LockTimeout
	if len(names) == 0 {
		err := locks.AcquireLayout(c.Ctx, mode)
		return c.Snapshot(), err
	}
	for _, name := range names {
		if c.IsTemporary(name) {
			continue
		}
		if err := c.checkAccess(name, access); err != nil {
			return nil, err
		}
		if access == mdl.Write {
			if err := c.BeginWriting(); err != nil {
				return nil, err
			}
		}
		if _, err := locks.Acquire(c.Ctx, name, mode); err != nil {
			return nil, err
		}
	}
	// Even a statement on system tables alone may give its transaction a snapshot.
	err := locks.AcquireLayout(c.Ctx, mdl.Read)
	return c.Snapshot(), err
}

func (c *Context) checkAccess(name schema.Name, access mdl.Access) error {
	switch {
	case !c.IsSubStatement():
		return c.CheckLockedTables(name, access)
	case access == mdl.Write:
		return c.checkNotInUse(name)
	}
	return nil
}

// LockImplicitly locks a table that the statement reaches through a foreign key or a stored program. As in MySQL, LOCK
// TABLES need not have named it.
func (c *Context) LockImplicitly(access mdl.Access, name schema.Name) error {
	if _, locked := c.Txn.Locks.LockedFor(name); locked {
		return nil
	}
	c.Txn.Locks.Timeout = c.Settings.LockTimeout
	_, err := c.Txn.Locks.Acquire(c.Ctx, name, access)
	return err
}

// CheckLogged refuses the settings with which a node's replicas or the cluster's binary log might miss a client's
// changes. SET calls it, and so does each change, since a session may be older than the nodes' need for it.
func (c *Context) CheckLogged(settings *shards.Settings) error {
	switch replicates := c.Nodes.HasReplicaSets(); {
	case !logsRows(settings) && (replicates || c.Nodes.HasGTIDs()):
		return sqlerr.Unsupported("a binlog_format other than ROW on nodes with GTIDs")
	case !IsLogged(settings) && replicates:
		return sqlerr.Unsupported("sql_log_bin as it was set before the first replica set came: set it again")
	}
	return nil
}

// IsLogged reports whether the nodes log a client's writes row by row, as they do by default.
func IsLogged(settings *shards.Settings) bool {
	return settings.Variable("sql_log_bin") != "0" && logsRows(settings)
}

func logsRows(settings *shards.Settings) bool {
	format := settings.Variable("binlog_format")
	return format == "" || format == "'ROW'"
}

// CheckLockedTables keeps a client that is under LOCK TABLES to the tables that it has locked.
func (c *Context) CheckLockedTables(name schema.Name, access mdl.Access) error {
	if !c.Txn.Locks.HasLockedTables() || c.Catalog.Snapshot().IsSystem(name.Database) {
		return nil
	}
	switch lockedFor, locked := c.Txn.Locks.LockedFor(name); {
	case !locked:
		return sqlerr.New(mysql.ER_TABLE_NOT_LOCKED, "Table '%s' was not locked with LOCK TABLES", name.Table)
	case lockedFor < access:
		return sqlerr.New(mysql.ER_TABLE_NOT_LOCKED_FOR_WRITE,
			"Table '%s' was locked with a READ lock and can't be updated", name.Table)
	}
	return nil
}

// UnderView lists the tables and views that a view reads, directly or through other views.
func UnderView(snapshot *schema.Snapshot, view *schema.Table) (names []schema.Name) {
	for pending := []*schema.Table{view}; len(pending) > 0; pending = pending[1:] {
		// A stored definition names each table with its database.
		var definition lex.Text
		_ = definition.Scan([]byte(pending[0].View), lex.Mode{}) // the catalog has scanned it before
		for i := range definition.Tokens {
			if !definition.IsName(i) || !definition.Is(i+1, ".") || !definition.IsName(i+2) {
				continue
			}
			table := snapshot.Table(schema.Name{Database: definition.Name(i), Table: definition.Name(i + 2)})
			if table != nil && !slices.Contains(names, table.Name) {
				names = append(names, table.Name)
				pending = append(pending, table)
			}
		}
	}
	return names
}
