package sysview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// accountsByUser maps the home node's users to the accounts that they stand for. Shoal's own user, whose host is not
// known and is left empty, stands for the administrator unless both have the same name anyway.
func accountsByUser(c *stmt.Context) map[accounts.Name]accounts.Name {
	names := map[accounts.Name]accounts.Name{}
	for _, account := range c.Accounts.Current().All() {
		names[account.OnNode()] = account.Name
		service := serviceUser(c)
		if account.IsAdministrator() && account.User != service {
			names[accounts.Name{User: service}] = account.Name
		}
	}
	return names
}

func serviceUser(c *stmt.Context) string { return c.Nodes.Nodes()[shards.MetadataStore.Node()].User }

// ShowDefiners corrects the home node's answer to a SHOW that has a column Definer, or a definition. It also
// removes the guard from a trigger or an event.
func ShowDefiners(c *stmt.Context, shown *shards.Result) error {
	names := accountsByUser(c)
	find := func(user accounts.Name) (accounts.Name, bool) {
		if name, ok := names[user]; ok {
			return name, true
		}
		name, ok := names[accounts.Name{User: user.User}]
		return name, ok
	}
	for i, column := range shown.Columns {
		isDefinition := strings.HasPrefix(column.Name, "Create ") || column.Name == "SQL Original Statement"
		mayHaveGuard := slices.Contains([]string{"Create Event", "SQL Original Statement", "Statement"}, column.Name)
		for _, row := range shown.Rows {
			if mayHaveGuard {
				row[i] = syntax.ShownWithoutGuard(row[i])
			}
			if isDefinition {
				row[i] = withDefiner(c, row[i], find)
			} else if at := strings.LastIndexByte(row.Text(i), '@'); column.Name == "Definer" && at >= 0 {
				if name, ok := find(accounts.Name{User: row.Text(i)[:at], Host: row.Text(i)[at+1:]}); ok {
					row[i] = c.Settings.ToResults(name.User + "@" + name.Host)
				}
			}
		}
	}
	return nil
}

// withDefiner replaces the definer in the head of a definition. The body stays as it is.
func withDefiner(c *stmt.Context, definition []byte, find func(accounts.Name) (accounts.Name, bool)) []byte {
	var text lex.Text
	_ = text.Scan(definition, lex.Mode{ANSIQuotes: true}) // the head has its tokens even if the body has other quoting
	at := 1
	if text.Is(at, "ALGORITHM") {
		at += 3
	}
	if !text.Is(at, "DEFINER", "=") || text.Kind(at+3) != lex.UserVariable {
		return definition
	}
	in := syntax.Input{Text: &text, Charsets: lex.Charsets{Client: types.Utf8mb4Default}}
	name, ok := find(accounts.Name{User: in.Identifier(at + 2), Host: in.Identifier(at + 3)})
	if !ok {
		return definition
	}
	return slices.Concat(definition[:text.Tokens[at+2].Start],
		c.Settings.ToResults(lex.QuoteName(name.User)+"@"+lex.QuoteName(name.Host)), definition[text.Tokens[at+3].End:])
}

// guardedColumns has the column with the body in each view that can show a guard.
var guardedColumns = map[string]string{"TRIGGERS": "ACTION_STATEMENT", "EVENTS": "EVENT_DEFINITION"}

// withDefiners returns a query of a view of information_schema, with accounts in its column DEFINER and no guards.
func withDefiners(c *stmt.Context, view, query string) (string, error) {
	if !slices.Contains([]string{"VIEWS", "ROUTINES", "TRIGGERS", "EVENTS"}, view) {
		return query, nil
	}
	expressions := map[string]string{}
	if body := guardedColumns[view]; body != "" && mayRead(c.Text, []string{body}) {
		expressions[body] = syntax.BodyWithoutGuardSQL(body)
	}
	var cases strings.Builder
	for user, name := range accountsByUser(c) {
		fmt.Fprintf(&cases, " WHEN %s THEN %s", types.TextSQL(user.User), types.TextSQL(name.User+"@"+name.Host))
	}
	if cases.Len() > 0 && mayRead(c.Text, []string{"DEFINER"}) {
		expressions["DEFINER"] = "CASE SUBSTRING_INDEX(DEFINER, _utf8mb4'@', 1)" + cases.String() + " ELSE DEFINER END"
	}
	if len(expressions) == 0 {
		return query, nil
	}
	return replacing(c, "information_schema."+view, "("+query+") shown", expressions)
}

// replacing returns a query for the columns of a table, from a FROM clause that has them. Some, named in upper case,
// are replaced by expressions.
func replacing(c *stmt.Context, table, from string, expressions map[string]string) (string, error) {
	columns, err := c.Describe([]byte("SELECT * FROM " + table))
	return "SELECT " + selectList(columns, expressions) + " FROM " + from, err
}

func selectList(columns []wire.Column, expressions map[string]string) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = strings.TrimSpace(expressions[strings.ToUpper(column.Name)] + " " + lex.QuoteName(column.Name))
	}
	return strings.Join(list, ", ")
}
