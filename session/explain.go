package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/rbo"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/vexec"
)

// explain answers EXPLAIN [ANALYZE | PIPELINE | OPTIMIZER] with one line of text in each row.
func (s *Session) explain(ctx context.Context, text *lex.Text, out *wire.Client) error {
	x, first := &explanation{Session: s}, 1
	if text.IsAny(1, "ANALYZE", "PIPELINE", "OPTIMIZER") {
		x.mode, first = strings.ToUpper(text.Name(1)), 2
	}
	if text.Is(first, "FORMAT", "=", "TREE") {
		first += 3
	}
	inserts := x.mode == "" && text.IsAny(first, "INSERT", "REPLACE")
	if !inserts && !text.IsAny(first, "SELECT", "WITH", "TABLE", "VALUES", "(", "UPDATE", "DELETE") {
		return s.refuse(ctx, text, upperWords(text, first+1))
	}
	x.text = new(lex.Text)
	if err := x.text.Scan(text.Append(nil, first, len(text.Tokens)), text.Mode); err != nil {
		return err
	}
	var err error
	if inserts {
		x.lines, err = s.explainInsert(ctx, x.text)
	} else {
		err = x.explain(ctx)
	}
	if err != nil {
		return err
	}
	column := wire.Column{
		Name: "EXPLAIN", Type: mysql.MYSQL_TYPE_VAR_STRING, Length: 1 << 16,
		Collation: uint16(cmp.Or(s.state.results, types.Utf8mb4Default)),
	}
	if err := out.WriteColumns([]wire.Column{column}); err != nil {
		return err
	}
	for _, line := range x.lines {
		if err := out.WriteRow(wire.AppendField(nil, s.inResultCharset(line))); err != nil {
			return err
		}
	}
	return s.endRows(out, uint64(len(x.lines)))
}

type explanation struct {
	*Session
	mode  string
	text  *lex.Text
	lines []string
}

func (x *explanation) section(title string, lines []string) {
	if x.mode == "OPTIMIZER" {
		x.lines = append(append(x.lines, title+":"), rel.Indent(lines)...)
	}
}

func (x *explanation) explain(ctx context.Context) error {
	var fired []string
	p, err := x.newPlan(ctx, x.text, func(f rbo.Firing) {
		fired = append(fired, fmt.Sprintf("%s: %s on %s", f.Phase, f.Rule, f.Before.Describe()))
	})
	if err != nil {
		return err
	}
	if current, err := x.holdTables(ctx, p); err != nil {
		return err
	} else if !current {
		return x.explain(ctx)
	}
	if p.bound != nil {
		x.section("Logical plan", rel.Tree(p.bound.Query.Plan))
		x.section("Rules fired", fired)
		x.section("Rewritten plan", rel.Tree(p.logical.Plan))
	}
	if p.traits.Writes && x.mode == "ANALYZE" {
		return sqlerr.Unsupported("EXPLAIN ANALYZE of an UPDATE or DELETE")
	} else if p.traits.Writes && p.bound != nil {
		way, nodes := x.wayOfChange(p, x.text)
		x.sent(string(way), p, nodes)
		return nil
	}
	if node, ok := x.onlyNode(p, x.parameters(x.text)); ok {
		return x.relayed(ctx, p, node)
	}
	return x.planned(ctx, p)
}

func (x *explanation) sent(how string, p *plan, nodes []int) {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = p.snapshot.Nodes[node]
	}
	x.lines = append(x.lines, how, "  on: "+strings.Join(names, ", "), "  sql: "+x.inUTF8(x.text.SQL))
}

// relayed shows the node's own plan, since that is the only one.
func (x *explanation) relayed(ctx context.Context, p *plan, node int) error {
	x.sent("Relay", p, []int{node})
	text, err := x.withClientValues(x.text)
	if err != nil {
		return err
	}
	if x.mode == "ANALYZE" {
		if err := x.beforeRelayedRead(ctx, p, node); err != nil {
			return err
		}
	}
	prefix := map[bool]string{true: "EXPLAIN ANALYZE ", false: "EXPLAIN FORMAT=TREE "}[x.mode == "ANALYZE"]
	result, err := x.conns.Fetch(ctx, shards.On(node), prefix+string(text.SQL))
	if err != nil || len(result.Rows) == 0 {
		return err
	}
	tree := types.Transcode(result.Rows[0][0], x.state.results, types.Utf8mb4Default)
	x.lines = append(x.lines, rel.Indent(strings.Split(strings.TrimSpace(string(tree)), "\n"))...)
	return nil
}

func (x *explanation) planned(ctx context.Context, p *plan) error {
	planned, _, err := x.complete(ctx, p, x.text, func(memo []string) { x.section("Memo", memo) })
	if err != nil {
		return err
	}
	run, err := x.execution(p, planned, x.text, vexec.Env{Measure: x.mode == "ANALYZE", Describe: true})
	if err != nil {
		return err
	}
	explainer := physical.Explainer{Plan: planned, Snapshot: p.snapshot, Evaluate: run.Known, Estimates: true}
	switch x.mode {
	case "PIPELINE":
		x.lines = run.Pipelines()
	case "OPTIMIZER":
		x.section("Physical plan", explainer.Lines())
	case "ANALYZE":
		start := time.Now()
		if err := x.runExecution(ctx, p, run, func(*vexec.Batch) error { return nil }); err != nil {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		explainer.Actual = run.Actual
		x.lines = append(explainer.Lines(), fmt.Sprint("Total: ", time.Since(start).Round(time.Microsecond)))
	default:
		x.lines = explainer.Lines()
	}
	return nil
}
