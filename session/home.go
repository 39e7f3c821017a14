package session

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/sysview"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// homeNeeds says what a statement may use that only the home node has. Such a query is relayed there if it can be.
type homeNeeds struct {
	// systemTables is for information_schema, performance_schema, sys and shoal, and locks for GET_LOCK and its like.
	systemTables, locks bool
	// variables says that user variables are best left to the node: a stored function uses them too, or the node is
	// MariaDB, which gives them other types.
	variables bool
	// gtidSets is for gtid_executed and gtid_purged, of which the home node has only its own part.
	gtidSets bool
	// awaitsGTIDs is for the function with which a node would wait for the other nodes' transactions.
	awaitsGTIDs bool
}

// homeNeedsOf runs for every statement, so it looks only at the tokens and allocates nothing.
func homeNeedsOf(c *stmt.Context) (needs homeNeeds) {
	const shortestLockFunction = len("GET_LOCK")
	text := c.Text
	for i, token := range text.Tokens {
		switch length := int(token.End - token.Start); {
		case token.Kind == lex.UserVariable:
			needs.variables = text.Mode.MariaDB
		case token.Kind == lex.SystemVariable:
			needs.gtidSets = needs.gtidSets || stmt.GTIDSetAt(text, i) != "" && c.Nodes.HasGTIDs()
		case token.Kind != lex.Word && token.Kind != lex.QuotedName:
		case length >= len("sys") && text.Is(i+1, "."):
			needs.systemTables = needs.systemTables || namesSystemSchema(text, i)
		case text.Is(i+1, "("):
			needs.locks = needs.locks || length >= shortestLockFunction && stmt.IsLockFunction(text, i)
			needs.awaitsGTIDs = needs.awaitsGTIDs || text.Is(i, "WAIT_FOR_EXECUTED_GTID_SET") && c.Nodes.HasGTIDs()
		}
	}
	needs.systemTables = needs.systemTables || isSystemSchema(c.Database())
	needs.variables = needs.variables || c.Programs != nil && len(c.Programs.OnNode.Variables) > 0
	return needs
}

func isSystemSchema(name string) bool {
	return strings.EqualFold(name, schema.CatalogDatabase) || strings.EqualFold(name, sysview.InformationSchema) ||
		name == "performance_schema" || name == "sys" || name == "mysql"
}

// namesSystemSchema checks the length first, because reading a token's name allocates. information_schema and
// performance_schema have the same length.
func namesSystemSchema(text *lex.Text, i int) bool {
	bare := bytes.Trim(text.Raw(i), "`\"")
	return bytes.EqualFold(bare, []byte(schema.CatalogDatabase)) || string(bare) == "sys" ||
		string(bare) == "mysql" ||
		len(bare) == len(sysview.InformationSchema) && isSystemSchema(text.Name(i))
}

// executeNeedingHome replaces the system views in a statement. It then leaves the statement to its handler, unless that
// is a query which the home node must run with the client's variables or named locks.
func (e *Engine) executeNeedingHome(c *stmt.Context, h stmt.Handler, needs homeNeeds) (err error) {
	text := c.Text
	// A view or a stored program must keep the names of the system views that it reads.
	readsNow := isQuery(text) || isWrite(text) || text.Is(0, "SET") ||
		text.Is(0, "CREATE", "TABLE") || text.Is(0, "CREATE", "TEMPORARY")
	if needs.awaitsGTIDs {
		return c.Refuse("WAIT_FOR_EXECUTED_GTID_SET()")
	}
	rewritten := c
	if needs.systemTables && readsNow {
		rewritten, err = e.withClusterViews(c)
		if err != nil {
			return err
		}
	}
	if needs.gtidSets && (readsNow || text.Is(0, "CALL")) {
		rewritten, err = withGTIDSets(c, rewritten)
		if err != nil {
			return err
		}
	}
	if needs.locks && (isWrite(text) || isQuery(text) && c.MayReadShards(text)) {
		rewritten, err = e.withConstantLocks(rewritten.WithEngineOnly())
		if err != nil {
			return err
		}
		return h(rewritten)
	}
	if !isQuery(text) {
		return h(rewritten)
	}
	traits := sqlparse.TraitsOf(text)
	needsPlan := c.MayReadShards(text) || c.NeedsEngine() || rewritten.Text.Find(0, "SQL_CALC_FOUND_ROWS") >= 0
	if needsPlan || !needs.locks && !traits.UsesSessionState && rewritten == c {
		return h(rewritten)
	}
	return e.queryHome(c, rewritten.Copy(), traits, needs.locks)
}

// withGTIDSets inlines the cluster's GTID sets, and names the result's columns after the original statement.
func withGTIDSets(original, c *stmt.Context) (_ *stmt.Context, err error) {
	c, err = c.WithGTIDSets()
	if err != nil {
		return nil, err
	}
	if traits := sqlparse.TraitsOf(original.Text); c.Headings == nil && stmt.IsSelect(c.Text) && len(traits.Into) == 0 {
		c.Headings, err = planner.Describe(original, traits)
	}
	return c, err
}

// withClusterViews replaces the system views in a statement, with what its account may see of them.
func (e *Engine) withClusterViews(c *stmt.Context) (*stmt.Context, error) {
	if !c.EngineOnly {
		return e.Views.Rewrite(c)
	}
	text := c.Text
	err := c.AsShadow(func(shadow *stmt.Context) error {
		rewritten, err := e.Views.Rewrite(shadow)
		if err == nil {
			text = rewritten.Text
		}
		return err
	})
	return c.WithText(text), err
}

func isQuery(text *lex.Text) bool {
	return stmt.IsSelect(text) || text.Is(0, "DO") || setsOnlyUserVariables(text)
}

func isWrite(text *lex.Text) bool {
	return text.IsAny(0, "INSERT", "REPLACE", "UPDATE", "DELETE", "WITH") && !stmt.IsSelect(text)
}

// queryHome has the home node run the rewritten query, whose columns are named after the original.
func (e *Engine) queryHome(original, c *stmt.Context, traits sqlparse.Traits, usesLocks bool) (err error) {
	if c.Headings == nil && stmt.IsSelect(original.Text) && len(traits.Into) == 0 {
		c.Headings, err = planner.Describe(original, traits)
		if err != nil {
			return err
		}
	}
	if usesLocks {
		c.Conns.MayWait()
		defer c.Pinned.RefreshLocks(c.Ctx)
		c, err = withLockHolders(c)
		if err != nil {
			return err
		}
	}
	return e.query.RunUnplanned(c, traits)
}

func setsOnlyUserVariables(text *lex.Text) bool {
	if !text.Is(0, "SET") {
		return false
	}
	for i := 0; i >= 0; i = text.Find(i+1, ",") {
		if text.Kind(i+1) != lex.UserVariable {
			return false
		}
	}
	return true
}

// withLockHolders makes IS_USED_LOCK() give the id of a client rather than that of its connection to the node.
func withLockHolders(c *stmt.Context) (*stmt.Context, error) {
	if err := c.AsClient().Pin(c.Ctx, shards.LockService); err != nil {
		return nil, err
	}
	text := c.Text
	var edits []rewrite.Edit
	var cases string
	for i := 0; i < len(text.Tokens); i++ {
		if !text.Is(i, "IS_USED_LOCK") || !stmt.IsLockFunction(text, i) || text.Close(i+1) < 0 {
			continue
		}
		if cases == "" {
			cases = lockHolderCases(c)
		}
		end := text.Close(i+1) + 1
		mapped := fmt.Sprintf("CAST(CASE %s%s ELSE %[1]s END AS UNSIGNED)", text.Append(nil, i, end), cases)
		edits = append(edits, stmt.Replacement(i, end, mapped))
		i = end - 1
	}
	return c.WithEdits(edits)
}

// lockHolderCases returns the WHEN clauses that map a connection that holds named locks to its client.
func lockHolderCases(c *stmt.Context) string {
	cases := fmt.Appendf(nil, " WHEN %d THEN %d", c.Conns.ConnectionID(shards.LockService), c.ID)
	for _, other := range c.Clients.Processes(c.Ctx, c.Warn) {
		if other.LockConnection != 0 {
			cases = fmt.Appendf(cases, " WHEN %d THEN %d", other.LockConnection, other.ID)
		}
	}
	return string(cases)
}
