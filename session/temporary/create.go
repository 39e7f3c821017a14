package temporary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/query"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/write"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Creator is safe for concurrent use.
type Creator struct {
	Query *query.Runner
	Write *write.Runner
}

// Create answers CREATE TEMPORARY TABLE.
func (cr *Creator) Create(c *stmt.Context) error {
	text, at := c.Text, c.Input().Skip(3, "IF", "NOT", "EXISTS")
	name, next, err := c.Input().TableName(at)
	switch {
	case !text.Is(2, "TABLE"):
		return text.SyntaxError(2)
	case err != nil:
		return err
	case c.Catalog.Snapshot().IsSystem(name.Database):
		return c.Refuse("a temporary table in a system database")
	}
	start := queryStart(text, next)
	if start >= 0 && !c.IsTemporary(name) && c.MayReadShards(stmt.Tail(text, start)) {
		return cr.createAndFill(c, name, string(text.Append(nil, at, next)), start)
	}
	defer c.RefreshTemporary(name)
	if start < 0 {
		return relay.To(c, shards.SingleTables)
	}
	return cr.Query.RunUnplanned(c, sqlparse.Traits{})
}

// queryStart returns the first token of the query that ends a CREATE TABLE, or -1.
func queryStart(text *lex.Text, from int) int {
	for i := from; i >= from && i < len(text.Tokens); i++ {
		inner := i
		for text.Is(inner, "(") {
			inner++
		}
		if text.IsAny(inner, "SELECT", "WITH", "TABLE") || text.Is(inner, "VALUES", "ROW") {
			return i
		}
		if inner > i {
			i = text.Close(i)
		}
	}
	return -1
}

// createAndFill makes a temporary table from a query that needs other nodes. The query is first run for no rows, which
// gives the table its columns, and an INSERT ... SELECT then brings the rows.
func (cr *Creator) createAndFill(c *stmt.Context, name schema.Name, spelled string, start int) error {
	text, shared := c.Text, c.Catalog.Snapshot()
	isSameName := func(word schema.Name) bool { return shared.Fold(word) == shared.Fold(name) }
	if shared.Table(name) != nil && slices.ContainsFunc(c.WordsAsNames(stmt.Tail(text, start)), isSameName) {
		return c.Refuse("a temporary table that hides a table of the sharded query that fills it")
	}
	selected := text.Append(nil, start, len(text.Tokens))
	columns, err := c.Describe(selected)
	if err != nil {
		return err
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		heading := c.Input().InClientCharset(c.Settings.FromResults([]byte(column.Name)))
		list[i] = lex.QuoteName(heading)
	}
	insert, err := c.WithSQL(
		fmt.Appendf(nil, "%s INTO %s (%s) %s", insertVerb(text, start), spelled, strings.Join(list, ", "), selected))
	if err != nil {
		return err
	}
	err = relay.LendVariables(c, sqlparse.TraitsOf(text).Variables, func() error {
		_, err := c.Fetch(shards.SingleTables, fmt.Sprintf("%s (%s) LIMIT 0", text.Append(nil, 0, start), selected))
		return err
	})
	c.RefreshTemporary(name)
	if err != nil {
		return err
	}
	if err = cr.Write.Insert(insert); err != nil {
		dropQuietly(c, spelled, name)
	}
	return err
}

// insertVerb returns the statement that treats duplicates as the words before a CREATE TABLE's query ask.
func insertVerb(text *lex.Text, start int) string {
	before := start - 1
	if text.Is(before, "AS") {
		before--
	}
	switch {
	case text.Is(before, "IGNORE"):
		return "INSERT IGNORE"
	case text.Is(before, "REPLACE"):
		return "REPLACE"
	}
	return "INSERT"
}
