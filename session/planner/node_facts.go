package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
)

// widePredicates give truth values, though the length of their column is that of a number.
var widePredicates = []string{"JSON_CONTAINS", "JSON_CONTAINS_PATH", "JSON_VALID"}

// typer asks the validator for the type of a function that Shoal has no kernel for.
func (pl *Planner) typer(c *stmt.Context) rel.Typer {
	return func(call *rel.Call) (types.Type, error) {
		conns, settings := c.AsEngine(), &c.Settings.Functions
		defer conns.TakeWarnings() // they are about this question, not the client's statement
		remote := physical.NewRemote(call, settings.Collation)
		filling := physical.Filling{Connection: settings.Collation}
		for _, hole := range remote.Expr.Values() {
			sample, _ := rel.Evaluate(hole, rel.Sample, settings)
			filling.Values = append(filling.Values, sample)
		}
		expr, from := remote.Expr.Append(nil, filling), remote.AppendFrom(nil, []byte("[]"))
		columns, err := conns.Describe(c.Ctx, fmt.Appendf(nil, "SELECT %s%s", expr, from))
		if sqlerr.Is(err, mysql.ER_PARSE_ERROR) { // it only looks like a function
			return types.Type{}, sqlerr.Unsupported("%s on sharded tables", call.Fn.Name)
		}
		if err != nil {
			return types.Type{}, err
		}
		pl.builtIn.Store(call.Fn.Name, true) // the call of a stored function has another kind of name
		t := TypeOf(columns[0])
		if t.Kind == types.Int && (t.Length == 1 || slices.Contains(widePredicates, call.Fn.Name)) {
			return types.BoolType, nil
		}
		if t.Kind != types.String {
			return t, nil
		}
		var name string
		var coercibility int
		sql := fmt.Sprintf("SELECT COLLATION(%s), COERCIBILITY(%[1]s)%s", expr, from)
		if err := conns.FetchRow(c.Ctx, shards.Validator, sql, &name, &coercibility); err != nil {
			return t, err
		}
		collation, known := types.CollationByName(name)
		if !known {
			return t, sqlerr.Unsupported("the collation %s", name)
		}
		length := int(columns[0].Length) / types.Collation(columns[0].Collation).MaxBytes()
		return types.StringType(length, collation, types.Coercibility(coercibility)), nil
	}
}

// repeatsHours reports whether the session's time zone may be one that puts its clocks back.
func (pl *Planner) repeatsHours(c *stmt.Context, b *rel.Builder) bool {
	zone := strings.Trim(c.Settings.Relay.Variable("time_zone"), "'")
	if zone != "SYSTEM" {
		return zone != "UTC" && !strings.HasPrefix(zone, "+") && !strings.HasPrefix(zone, "-")
	}
	name, known := pl.systemZone.Load().(string)
	if !known {
		err := c.AsClient().FetchRow(c.Ctx, shards.Validator, "SELECT @@system_time_zone LIMIT 1", &name)
		if err != nil {
			b.Fail(err)
			return false
		}
		if c.Conns.UsesStandIn() {
			return true // that node's zone may be another
		}
		pl.systemZone.Store(name)
	}
	return name != "UTC"
}

// isStoredFunction reports whether a stored function exists. A name that is missing is remembered only once it has
// turned out to be a built-in function's.
func (pl *Planner) isStoredFunction(c *stmt.Context, b *rel.Builder, database, name string) bool {
	if _, builtIn := pl.builtIn.Load(name); builtIn {
		return false
	}
	if c.Programs == nil && !c.Nodes.HomeAnswers() {
		return false // the statement calls none of the functions that the home node had
	}
	conns := c.Aside.NewConns() // on the client's own, this read would give its transaction a snapshot
	defer conns.Finish()
	result, err := conns.Fetch(c.Ctx, shards.MetadataStore, fmt.Sprintf("SELECT 1 FROM information_schema.routines "+
		"WHERE routine_schema = %s AND routine_name = '%s' AND routine_type = 'FUNCTION' LIMIT 1",
		types.TextSQL(database), name))
	if err != nil {
		b.Fail(err)
		return false
	}
	return len(result.Rows) > 0
}

// systemTable describes a table of a system database.
func systemTable(c *stmt.Context, name schema.Name) (*schema.Table, error) {
	conns := c.Aside.NewConns() // on the client's own, this read would give its transaction a snapshot
	defer conns.Finish()
	return catalog.SystemTable(c.Ctx, conns, name)
}

// loadCollations gets the tables that Shoal lacks for working with text of some collations.
func loadCollations(c *stmt.Context, collations []types.Collation) error {
	ask := vars.Asker(c.Ctx, c.Aside)
	for _, collation := range collations {
		if collation.Supported() {
			continue
		}
		if err := cmp.Or(collation.LoadCodes(ask), collation.LoadWeights(ask)); err != nil {
			return err
		}
	}
	return nil
}
