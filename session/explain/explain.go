// Package explain answers EXPLAIN with the plan that Shoal would use.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/rbo"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/query"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/write"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/vexec"
)

// Explainer is safe for concurrent use.
type Explainer struct {
	Planner *planner.Planner
	Query   *query.Runner
	Write   *write.Runner
}

// explanation is one EXPLAIN. Its context has the explained statement as its text.
type explanation struct {
	*Explainer
	c    *stmt.Context
	mode string
	// format is TRADITIONAL or JSON if the nodes' own plans are wanted, and requests then has what they get.
	format   string
	requests []request
	lines    []string
	// fired lists the rules that have fired.
	fired []string
}

// Explain answers EXPLAIN [ANALYZE | PIPELINE | OPTIMIZER] with one line of text in each row, and the formats
// TRADITIONAL and JSON as MySQL does.
func (e *Explainer) Explain(c *stmt.Context) (err error) {
	x, text, first := &explanation{Explainer: e}, c.Text, 1
	if text.IsAny(1, "ANALYZE", "PIPELINE", "OPTIMIZER") {
		x.mode, first = strings.ToUpper(text.Name(1)), 2
	}
	x.format, first, err = x.readFormat(c, first)
	if err != nil {
		return err
	}
	if !text.IsAny(first, "SELECT", "WITH", "TABLE", "VALUES", "(", "INSERT", "REPLACE", "UPDATE", "DELETE") {
		return c.Refuse(stmt.UpperWords(text, first+1))
	}
	x.c, err = c.WithSQL(text.Append(nil, first, len(text.Tokens)))
	switch {
	case err != nil:
	case x.c.Text.IsAny(0, "INSERT", "REPLACE") || sqlparse.TraitsOf(x.c.Text).Writes:
		err = x.write()
	default:
		err = x.planned()
	}
	if err != nil {
		return err
	}
	if x.format != "" {
		return x.replyWithNodePlans()
	}
	result := &shards.Result{Columns: []wire.Column{{
		Name: "EXPLAIN", Type: mysql.MYSQL_TYPE_VAR_STRING, Length: 1 << 16,
		Collation: uint16(cmp.Or(c.Settings.Results, types.Utf8mb4Default)),
	}}}
	for _, line := range x.lines {
		result.Rows = append(result.Rows, shards.Row{append([]byte{}, c.Settings.ToResults(line)...)})
	}
	return c.ReplyRows(result)
}

// section adds a part that only EXPLAIN OPTIMIZER shows.
func (x *explanation) section(title string, lines []string) {
	if x.mode == "OPTIMIZER" {
		x.lines = append(append(x.lines, title+":"), rel.Indent(lines)...)
	}
}

// sent describes a statement whose own text goes to some nodes.
func (x *explanation) sent(method write.Method, nodes []int) {
	addresses := make([]string, len(nodes))
	for i, node := range nodes {
		addresses[i] = x.c.Catalog.Snapshot().Nodes[node]
	}
	x.lines = append(x.lines, string(method),
		"  on: "+strings.Join(addresses, ", "),
		"  sql: "+x.c.Settings.ToUTF8(x.c.Text.SQL))
}

func (x *explanation) planned() error {
	p, err := x.lockedPlan()
	if err != nil {
		return err
	}
	if node, ok := p.OnlyNode(x.c); ok {
		return x.relayed(p, node)
	}
	return x.computed(p)
}

// lockedPlan plans without the cache, so that the rules can be traced.
func (x *explanation) lockedPlan() (*planner.Plan, error) {
	x.fired = nil
	p, err := x.Planner.New(x.c, x.noteRule)
	if err != nil {
		return nil, err
	}
	current, err := p.Lock(x.c)
	if err != nil {
		return nil, err
	}
	if !current {
		return x.lockedPlan()
	}
	x.logical(p)
	return p, nil
}

func (x *explanation) noteRule(f rbo.Firing) {
	x.fired = append(x.fired, fmt.Sprintf("%s: %s on %s", f.Phase, f.Rule, f.Before.Describe()))
}

func (x *explanation) logical(p *planner.Plan) {
	if p.Bound != nil {
		x.section("Logical plan", rel.Tree(p.Bound.Query.Plan))
		x.section("Rules fired", x.fired)
		x.section("Rewritten plan", rel.Tree(p.Logical.Plan))
	}
}

// relayed shows the node's own plan, since that is the only one.
func (x *explanation) relayed(p *planner.Plan, node int) error {
	x.sent(write.Relayed, []int{node})
	x.requests = []request{{nodes: []int{node}}}
	c, err := x.c.InlineValues()
	if err != nil {
		return err
	}
	prefix := "EXPLAIN FORMAT=TREE "
	if x.mode == "ANALYZE" {
		prefix = "EXPLAIN ANALYZE "
	}
	// Even planning reads the rows that a unique key selects.
	if err := query.BeforeRelay(c, p, node); err != nil {
		return err
	}
	if x.format != "" {
		return nil
	}
	result, err := c.Fetch(shards.On(node), prefix+string(c.Text.SQL))
	if err != nil || len(result.Rows) == 0 {
		return err
	}
	tree := []byte(c.Settings.FromResults(result.Rows[0][0]))
	x.lines = append(x.lines, rel.Indent(strings.Split(strings.TrimSpace(string(tree)), "\n"))...)
	return nil
}

func (x *explanation) computed(p *planner.Plan) error {
	planned, _, err := x.Planner.Complete(x.c, p, func(memo []string) { x.section("Memo", memo) })
	if err != nil {
		return err
	}
	run, took, err := x.execution(p, planned)
	if err != nil {
		return err
	}
	lines := x.physical(p, planned, run)
	switch x.mode {
	case "OPTIMIZER":
		x.section("Physical plan", lines)
	case "ANALYZE":
		x.lines = append(append(x.lines, lines...), total(took))
	default:
		x.lines = lines
	}
	return nil
}

func total(took time.Duration) string { return fmt.Sprint("Total: ", took.Round(time.Microsecond)) }

// physical describes the operators or the pipelines of a query.
func (x *explanation) physical(p *planner.Plan, planned *physical.Plan, run *vexec.Execution) []string {
	if x.mode == "PIPELINE" {
		return run.Pipelines()
	}
	printer := physical.Explainer{
		Plan: planned, Snapshot: p.Snapshot, Evaluate: run.Known, IsPadding: run.IsPadding, Estimates: true,
		Scanned: func(scan *physical.NodeScan) { x.addScan(scan, p.Snapshot, run) },
	}
	if x.mode == "ANALYZE" {
		printer.Actual = run.Actual
	}
	return printer.Lines()
}

// execution builds the plan's pipelines, and runs them for EXPLAIN ANALYZE.
func (x *explanation) execution(p *planner.Plan, planned *physical.Plan) (*vexec.Execution, time.Duration, error) {
	if x.mode != "ANALYZE" {
		run, err := x.Query.NewExecution(x.c, p, planned, vexec.Env{Describe: true})
		return run, 0, err
	}
	start, discard := time.Now(), func(*vexec.Execution, *vexec.Batch) error { return nil }
	run, err := x.Query.Execute(x.c, p, planned, vexec.Env{Measure: true, Describe: true}, discard)
	return run, time.Since(start), cmp.Or(err, context.Cause(x.c.Ctx))
}
