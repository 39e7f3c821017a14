package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/admin"
	"github.com/shoal-sql/shoal/session/prepared"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// maxCachedDescription keeps the descriptions of bulky statements, which are seldom repeated, out of the cache.
const maxCachedDescription = 8 << 10

// prepare checks and describes a statement that is in the client's own character set.
func prepare(c *stmt.Context, sql []byte) (*prepared.Statement, error) {
	if c.Settings.Codes != nil {
		var text lex.Text
		if err := stmt.ScanFromClient(&text, sql, c.Settings, false); err != nil {
			return nil, err
		}
		sql = text.SQL
	}
	if err := c.Prepared.CheckRoom(sql); err != nil {
		return nil, err
	}
	p := prepared.New(sql, c.Settings)
	return p, describePrepared(c, p)
}

// describePrepared finds a statement's markers and has it described.
func describePrepared(c *stmt.Context, p *prepared.Statement) error {
	version := c.Catalog.Snapshot().SchemaVersion
	c = c.WithText(new(lex.Text))
	if err := stmt.Scan(c.Text, []byte(p.SQL()), c.Settings.Mode, false); err != nil {
		return err
	}
	// A client must not learn by PREPARE what a query that it may not run would return.
	rights, err := c.Rights()
	if err == nil && !c.Text.Is(0, "LOAD") {
		_, err = authorize(c, rights)
	}
	if err == nil {
		err = p.FindMarkers(c.Text)
	}
	if err != nil {
		return err
	}
	description, err := cachedDescription(c, p)
	if err == nil {
		p.Describe(*description, version)
	}
	return err
}

// cachedDescription shares descriptions between sessions, since many drivers prepare a statement for each execution.
func cachedDescription(c *stmt.Context, p *prepared.Statement) (*wire.Prepared, error) {
	if len(p.SQL()) > maxCachedDescription || c.MayUseTemporary() {
		return askDescription(c, p.Parameters())
	}
	// Column names depend on the exact text, and what may be described on who asks.
	entry := c.Cache.Variant(c.CacheEntry(), func(key []byte) []byte {
		return append(fmt.Appendf(key, "%q@%q ", c.User, c.Host), p.SQL()...)
	})
	if known := entry.Description.Load(); known != nil {
		return known, nil
	}
	description, err := askDescription(c, p.Parameters())
	if err == nil {
		const columnBytes = 256
		entry.Description.Store(description)
		c.Cache.Charge(entry, len(p.SQL())+columnBytes*(len(description.Columns)+len(description.Parameters)))
	}
	return description, err
}

func askDescription(c *stmt.Context, markers int) (*wire.Prepared, error) {
	// An argument of one of Shoal's procedures may hold a password, which no node's log should get.
	if !admin.CallsOwnProcedure(c) {
		description, err := c.AsClient().Prepare(c.Ctx, c.Text.SQL)
		switch {
		case err == nil && len(description.Parameters) != markers:
			return nil, c.Text.SyntaxError(0)
		case err == nil || !usesShoalSyntax(c.Text):
			description.Warnings = 0
			return &description, err
		}
	}
	// No node can check this statement. As with MySQL's own EXPLAIN, the columns come with the execution.
	return &wire.Prepared{Parameters: slices.Repeat([]wire.Column{c.TextColumn("?", 0)}, markers)}, nil
}

// usesShoalSyntax reports whether a statement may have something that Shoal knows and MySQL does not.
func usesShoalSyntax(text *lex.Text) bool {
	for i := range text.Tokens {
		isVariable := text.Kind(i) == lex.SystemVariable
		if !isVariable && !text.IsName(i) {
			continue
		}
		_, name := vars.SplitScope(text.Name(i))
		ownVariable := strings.HasPrefix(name, "shoal_") && (isVariable || text.Is(0, "SET"))
		if ownVariable || name == schema.CatalogDatabase && text.Is(i+1, ".") {
			return true
		}
	}
	return text.IsAny(0, "CREATE", "ALTER") && text.Find(0, "BROADCAST") >= 0 ||
		text.IsAny(0, "EXPLAIN", "DESCRIBE", "DESC") && text.IsAny(1, "PIPELINE", "OPTIMIZER")
}

// runPrepared runs a statement with the value that argument gives for each marker. It makes c that statement's context.
func runPrepared(c *stmt.Context, p *prepared.Statement, argument func(i int) prepared.Argument) (err error) {
	c.Settings = c.Settings.WithDatabase(p.Database)
	c.Prepared.Adapt(p, c.Settings)
	if p.NeedsDescription(c.Catalog.Snapshot().SchemaVersion) {
		if err := describePrepared(c, p); err != nil {
			return err
		}
	}
	defer c.Prepared.Unbind()
	c.Text, err = c.Prepared.Bind(p, c.Settings, argument)
	if err != nil {
		return err
	}
	c.Headings = p.Headings()
	c.AsClient()
	return c.Dispatch(c)
}
