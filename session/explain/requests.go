package explain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/vexec"
)

// request is SQL that some nodes would get.
type request struct {
	nodes []int
	// fragment is nil for the statement's own text.
	fragment physical.SQL
	filling  physical.Filling
}

// addScan notes a fragment. Made-up values stand in for those that only a run would give.
func (x *explanation) addScan(scan *physical.NodeScan, snapshot *schema.Snapshot, run *vexec.Execution) {
	if x.format == "" {
		return
	}
	r := request{fragment: scan.SQL.WithoutPadding(run.IsPadding)}
	r.nodes, _ = scan.Target.Nodes(nil, snapshot, run.Known)
	r.filling = physical.Filling{Snapshot: snapshot, Connection: x.c.Settings.Charsets.Connection}
	for _, e := range r.fragment.Values() {
		value, known := run.Known(e)
		if !known {
			value = madeUp(e.Type(), 1)
		}
		r.filling.Values = append(r.filling.Values, value)
	}
	if scan.Lookup != nil {
		r.filling.Keys = []types.Value{madeUp(scan.Lookup.Type(), 1), madeUp(scan.Lookup.Type(), 2)}
	}
	if scan.Paging != nil {
		r.filling.Limit = scan.Paging.Limit
	}
	x.requests = append(x.requests, r)
}

// madeUp returns the nth of some values that an index of a type can be searched for.
func madeUp(t types.Type, n int64) types.Value {
	text := fmt.Sprint(n)
	switch {
	case t == physical.ShippedType:
		return types.Value{Type: t, Bytes: []byte("[]")}
	case t.Kind.IsNumber():
		return types.IntValue(n)
	case t.Kind.HasDate():
		text = fmt.Sprint("2001-01-0", n)
	case t.Kind == types.String:
		bytes := types.Transcode([]byte(text), types.Utf8mb4Default, t.Collation)
		return types.Value{Type: types.StringType(1, t.Collation, types.Coercible), Bytes: bytes}
	}
	return types.Value{Type: types.StringType(len(text), types.Utf8mb4Default, types.Coercible), Bytes: []byte(text)}
}

// nodePlan is one node's answer to the EXPLAIN of one request, in UTF-8.
type nodePlan struct {
	*shards.Result
	request      int
	address, sql string
}

func (p nodePlan) lacksRow() bool {
	return len(p.Rows) == 1 && strings.Contains(p.Rows[0].Text(len(p.Columns)-1), "no matching row in const table")
}

// nameTables puts the names of a fragment's tables in place of their aliases, which Shoal has made up.
func (p nodePlan) nameTables() {
	var text lex.Text
	_ = text.Scan([]byte(p.sql), lex.Mode{}) // a table that is missed keeps its alias
	table := slices.IndexFunc(p.Columns, func(c wire.Column) bool { return c.Name == "table" })
	names, inJSON := map[string]string{}, []string{}
	for i := range text.Tokens {
		if text.Kind(i) == lex.QuotedName && text.Is(i+1, ".") && text.Kind(i+3) == lex.Word {
			alias, name := text.Name(i+3), text.Name(i+2)
			quoted, _ := json.Marshal(name) // a string can always be encoded
			names[alias] = name
			inJSON = append(inJSON, `"table_name": "`+alias+`"`, `"table_name": `+string(quoted))
		}
	}
	for _, row := range p.Rows {
		if table < 0 {
			row[0] = []byte(strings.NewReplacer(inJSON...).Replace(row.Text(0)))
		} else if name, ok := names[row.Text(table)]; ok {
			row[table] = []byte(name)
		}
	}
}

// nodePlans has every node explain what it would get.
func (x *explanation) nodePlans() (plans []nodePlan, err error) {
	c, err := x.c.InlineValues()
	if err != nil {
		return nil, err
	}
	prefix := "EXPLAIN FORMAT=" + x.format + " "
	for i, r := range x.requests {
		for _, node := range r.nodes {
			plan := nodePlan{request: i, address: c.Catalog.Snapshot().Nodes[node]}
			sql := string(c.Text.SQL)
			if r.fragment == nil {
				c.Conns.Use(c.NodeSettings().WithVariables(map[string]string{"character_set_results": "'utf8mb4'"}))
				plan.sql = c.Settings.ToUTF8(c.Text.SQL)
			} else {
				c.AsEngine()
				r.filling.Node = node
				sql = string(r.fragment.Append(nil, r.filling))
				plan.sql = sql
			}
			plan.Result, err = c.Conns.Fetch(c.Ctx, shards.On(node), prefix+sql)
			if err != nil {
				return nil, err
			}
			c.Conns.TakeWarnings() // they would quote fragments that the client did not write
			if r.fragment != nil {
				plan.nameTables()
			}
			plans = append(plans, plan)
		}
		// A node that lacks the row of a unique key shows no index, which says nothing if another node does.
		lacksRow := func(p nodePlan) bool { return p.request == i && p.lacksRow() }
		if slices.ContainsFunc(plans, func(p nodePlan) bool { return p.request == i && !p.lacksRow() }) {
			plans = slices.DeleteFunc(plans, lacksRow)
		}
	}
	return plans, nil
}
