// Package sysview makes the system views describe the cluster rather than the home node.
//
// The home node answers queries of information_schema and of the database shoal. Where its rows are not the cluster's,
// [Views.Rewrite] replaces the view's name in the statement by a derived table: one that corrects some columns of a
// view of MySQL's, or one that holds the rows of a view that only the proxies can fill.
package sysview

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/binlog"
	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/metrics"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// InformationSchema is the name of MySQL's database of system views.
const InformationSchema = "information_schema"

// Views is safe for concurrent use.
type Views struct {
	services   *services.Services
	clients    *registry.Registry
	statements *metrics.Statements
	log        *binlog.Server
	// surveys is where the nodes are asked for their sizes and counters.
	surveys *shards.Cluster

	vitalsTopic     cluster.Topic[struct{}, Vitals]
	statementsTopic cluster.Topic[struct{}, []metrics.Summary]
}

// New returns the views of a proxy, which answer the other proxies' questions for theirs.
func New(s *services.Services, clients *registry.Registry, statements *metrics.Statements, log *binlog.Server) *Views {
	v := &Views{services: s, clients: clients, statements: statements, log: log, surveys: s.Nodes.Reserve(1)}
	v.vitalsTopic = cluster.NewTopic(s.Peers, "vitals", func(context.Context, struct{}) Vitals { return v.Vitals() })
	v.statementsTopic = cluster.NewTopic(s.Peers, "statements",
		func(ctx context.Context, _ struct{}) []metrics.Summary {
			return v.summaries(ctx)
		})
	return v
}

// afterTables are the words that can follow a table's name and are not its alias.
var afterTables = []string{
	"WHERE", "JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "NATURAL", "STRAIGHT_JOIN", "ON", "USING", "GROUP", "HAVING",
	"WINDOW", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT", "INTO", "FOR", "LOCK", "SET",
}

// Rewrite returns the context for a statement that reads the cluster's views in place of the home node's. That is c
// itself if the statement reads none.
func (v *Views) Rewrite(c *stmt.Context) (_ *stmt.Context, err error) {
	text, queries := c.Text, map[string]string{}
	var edits []rewrite.Edit
	for i := range text.Tokens {
		view, start := viewAt(c, i)
		if view != "" && text.Is(i+1, ".") {
			// The name qualifies a column, and a derived table is in no database.
			edits = append(edits, stmt.Replacement(start, i+1, string(text.Raw(i))))
			continue
		}
		if view == "" || !text.IsAny(start-1, "FROM", "JOIN", "STRAIGHT_JOIN", ",", "(", "TABLE") {
			continue
		}
		// The rows of one of Shoal's views are the same for all references. The others depend on their conditions.
		_, gathered := lockTables[view]
		if queries[view] == "" ||
			!gathered && view != processList && ownViews[view].rows == nil {
			queries[view], err = v.queryFor(c, view, i)
			if err != nil {
				return nil, err
			}
		}
		sql := "(" + queries[view] + ")"
		if !text.IsName(i+1) || text.IsAny(i+1, afterTables...) {
			sql += " " + lex.QuoteName(text.Name(i))
		}
		if text.Is(start-1, "TABLE") {
			sql, start = "SELECT * FROM "+sql, start-1
		}
		edits = append(edits, stmt.Replacement(start, i+1, sql))
	}
	return c.WithEdits(edits)
}

const processList, idUse = "PROCESSLIST", "schema_auto_increment_columns"

// viewAt returns the view that token i names, or "", and the token at which the name starts. A view of
// information_schema is returned in upper case, and any other in lower case. Lock tables and grant tables
// come with their database, in lower case.
func viewAt(c *stmt.Context, i int) (view string, start int) {
	text := c.Text
	if !text.IsName(i) {
		return "", i
	}
	name, start := schema.Name{Database: c.Database(), Table: text.Name(i)}, i
	if text.Is(i-1, ".") {
		name.Database, start = text.Name(i-2), i-2
	}
	upper, folded := strings.ToUpper(name.Table), c.Catalog.Snapshot().Fold(name)
	_, corrected := correctedViews[upper]
	qualified := strings.ToLower(name.Database + "." + name.Table)
	_, gathered := lockTables[qualified]
	_, namesUsers := grantTables[qualified]
	if gathered || namesUsers && !text.IsAny(0, "DELETE", "UPDATE") {
		return qualified, start
	}
	switch inInformationSchema := strings.EqualFold(name.Database, InformationSchema); {
	case corrected && inInformationSchema,
		upper == processList && (inInformationSchema || name.Database == "performance_schema"):
		return upper, start
	case folded.Database == schema.CatalogDatabase && ownViews[folded.Table].rows != nil,
		folded == schema.Name{Database: "sys", Table: idUse}:
		return folded.Table, start
	}
	return "", i
}

// queryFor returns the query that stands in for the view at token i.
func (v *Views) queryFor(c *stmt.Context, name string, i int) (string, error) {
	switch name {
	case processList:
		return processListQuery(c), nil
	case idUse:
		return v.idUseQuery(c, i)
	}
	if view, ok := ownViews[name]; ok {
		return view.query(view.rows(v, c.Ctx, c.Warn)), nil
	}
	if _, ok := lockTables[name]; ok {
		return v.lockTableQuery(c, name)
	}
	if _, ok := grantTables[name]; ok {
		return grantTableQuery(c, name)
	}
	query, err := v.correctedQuery(c, name, i)
	if err != nil {
		return "", err
	}
	return withDefiners(c, name, query)
}

// TableOf returns a JSON_TABLE expression that lets a node query rows of Shoal's. Each column is a
// name and a type, each field is UTF-8 or nil, and more defines further columns.
func TableOf(columns []string, rows [][]*string, more ...string) string {
	data, _ := json.Marshal(append([][]*string{}, rows...)) // strings can always be encoded
	for i, column := range columns {
		more = append(more, fmt.Sprintf("%s PATH _utf8mb4'$[%d]'", column, i))
	}
	return fmt.Sprintf("JSON_TABLE(%s, _utf8mb4'$[*]' COLUMNS (%s))",
		types.TextSQL(string(data)), strings.Join(more, ", "))
}
