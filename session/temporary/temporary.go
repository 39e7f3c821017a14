// Package temporary runs the statements that create, change and drop a client's temporary tables.
//
// They all run on the client's connection to the node of the single tables. Package pinned keeps that connection.
package temporary

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// Change relays a statement that is about temporary tables only.
func Change(c *stmt.Context) error {
	text := c.Text
	names := slices.DeleteFunc(c.WordsAsNames(text), func(name schema.Name) bool { return !c.IsTemporary(name) })
	for i := range text.Tokens {
		if !text.Is(0, "ALTER") || !text.Is(i, "RENAME") {
			continue
		}
		at := i + 1
		if text.IsAny(at, "TO", "AS") {
			at++
		}
		if name, _, err := c.Input().TableName(at); err == nil {
			names = append(names, name)
		}
	}
	defer c.RefreshTemporary(names...)
	return relay.To(c, shards.SingleTables)
}

// Redirect returns the handler for a statement of a client that has temporary tables. h is the statement's usual one.
func Redirect(c *stmt.Context, h stmt.Handler) (stmt.Handler, error) {
	text := c.Text
	isTemporaryAt := func(i int) bool {
		name, _, err := c.Input().TableName(i)
		return err == nil && c.IsTemporary(name)
	}
	changesIndex := text.IsAny(0, "CREATE", "DROP") && (text.Is(1, "INDEX") || text.Is(2, "INDEX"))
	switch {
	case text.Is(1, "TEMPORARY"):
	case text.Is(0, "SHOW", "CREATE", "TABLE") && isTemporaryAt(3):
		return Change, nil
	case text.IsAny(0, "ALTER", "TRUNCATE", "ANALYZE", "CHECK", "OPTIMIZE") && text.Is(1, "TABLE") && isTemporaryAt(2),
		text.Is(0, "TRUNCATE") && isTemporaryAt(1),
		changesIndex && isTemporaryAt(text.Find(0, "ON")+1):
		if !text.Is(0, "ALTER") && c.MayReadShards(text) {
			return nil, sqlerr.Unsupported("%s of temporary and sharded tables together", stmt.Name(text))
		}
		return stmt.CommitsFirst(Change), nil
	case text.Is(0, "DROP") && text.IsAny(1, "TABLE", "TABLES") && c.MayUseTemporary():
		return stmt.CommitsFirst(func(c *stmt.Context) error { return dropMixed(c, h) }), nil
	}
	return h, checkHidden(c)
}

// checkHidden refuses a view or a schema change while a temporary table hides a table of the same name. One node would
// use the temporary table, and the others the hidden one.
func checkHidden(c *stmt.Context) error {
	shared := c.Catalog.Snapshot()
	isDDL := c.Text.IsAny(0, "CREATE", "ALTER", "RENAME") && !c.Text.Is(1, "TEMPORARY")
	for name := range c.Pinned.Temporary() {
		if shared.Table(name) == nil {
			continue
		}
		for _, word := range c.WordsAsNames(c.Text) {
			table := shared.Table(word)
			isView := table != nil && table.View != "" && !c.IsTemporary(word)
			if isView || isDDL && shared.Fold(word) == name {
				return sqlerr.Unsupported("a view or a schema change while a temporary table hides %s", name)
			}
		}
	}
	return nil
}

// dropMixed runs a DROP TABLE that names temporary tables, and leaves any other tables to h.
func dropMixed(c *stmt.Context, h stmt.Handler) error {
	text, first := c.Text, c.Input().Skip(2, "IF", "EXISTS")
	var temporary, others []string
	var names []schema.Name
	for at := first - 1; at >= 0; at = text.Find(at+1, ",") {
		name, next, err := c.Input().TableName(at + 1)
		if err != nil {
			return err
		}
		spelled := string(text.Append(nil, at+1, next))
		if c.IsTemporary(name) {
			temporary, names = append(temporary, spelled), append(names, name)
		} else {
			others = append(others, spelled)
		}
	}
	if len(others) == 0 {
		return Change(c)
	}
	// MySQL drops nothing if any table is missing, so the temporary ones go last.
	rest, err := c.WithSQL(append(text.Append(nil, 0, first), " "+strings.Join(others, ", ")...))
	if err == nil {
		err = h(rest)
	}
	if err == nil && len(names) > 0 {
		dropQuietly(c, strings.Join(temporary, ", "), names...)
	}
	return err
}

// dropQuietly drops temporary tables without a reply. The refresh finds out whether that worked.
func dropQuietly(c *stmt.Context, spelled string, names ...schema.Name) {
	_, _ = c.AsClient().Fetch(context.WithoutCancel(c.Ctx), shards.SingleTables, "DROP TEMPORARY TABLE "+spelled)
	c.RefreshTemporary(names...)
}
