package explain

import (
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// readFormat reads the FORMAT clause that may stand at token i. It returns "" for Shoal's own tree.
func (x *explanation) readFormat(c *stmt.Context, i int) (format string, next int, err error) {
	text := c.Text
	if !text.Is(i, "FORMAT", "=") {
		// Percona's tools read the columns of a plain EXPLAIN, and cannot be told to ask for a format.
		if x.mode == "" && strings.HasPrefix(path.Base(c.Program), "pt-") {
			return "TRADITIONAL", i, nil
		}
		return "", i, nil
	}
	name := text.Name(i + 2)
	if text.Kind(i+2) == lex.String {
		name = string(text.Unquoted(i + 2))
	}
	format = strings.ToUpper(name)
	switch {
	case format == "TREE":
		return "", i + 3, nil
	case format != "TRADITIONAL" && format != "JSON":
		return "", i, sqlerr.New(mysql.ER_UNKNOWN_EXPLAIN_FORMAT, "Unknown EXPLAIN format name: '%.64s'", name)
	case x.mode != "":
		return "", i, sqlerr.Unsupported("EXPLAIN %s with %s format", x.mode, format)
	}
	return format, i + 3, nil
}

// replyWithNodePlans answers in one of MySQL's formats. If only one node has work, that node's answer is the reply.
func (x *explanation) replyWithNodePlans() error {
	x.requests = slices.DeleteFunc(x.requests, func(r request) bool { return len(r.nodes) == 0 })
	if len(x.requests) == 0 {
		x.requests = []request{{nodes: []int{shards.Validator.Node()}}}
	}
	only := x.requests[0]
	if len(x.requests) == 1 && len(only.nodes) == 1 && only.fragment == nil {
		c, err := x.c.InlineValues()
		if err == nil {
			c, err = c.WithSQL(append([]byte("EXPLAIN FORMAT="+x.format+" "), c.Text.SQL...))
		}
		if err != nil {
			return err
		}
		c.Binary = nil // the sink converts the rows
		return relay.To(c, shards.On(only.nodes[0]))
	}
	plans, err := x.nodePlans()
	if err != nil {
		return err
	}
	result := &shards.Result{Columns: plans[0].Columns}
	if x.format == "JSON" {
		result.Rows, err = jsonRows(plans)
	} else {
		result.Rows = traditionalRows(plans)
	}
	if err != nil {
		return err
	}
	return x.c.ReplyRows(x.inClientCharset(result))
}

func (x *explanation) inClientCharset(result *shards.Result) *shards.Result {
	for i, column := range result.Columns {
		if column.Type == mysql.MYSQL_TYPE_VAR_STRING || column.Type == mysql.MYSQL_TYPE_MEDIUM_BLOB {
			result.Columns[i].Collation = x.c.TextColumn("", 0).Collation
		}
	}
	for _, row := range result.Rows {
		for i, field := range row {
			if field != nil {
				row[i] = append([]byte{}, x.c.Settings.ToResults(string(field))...)
			}
		}
	}
	return result
}

// traditionalRows gives each table of each request one row, as a partitioned table has. That row lists its nodes as
// partitions, and adds up their estimates. Nodes that chose otherwise get a row of their own.
func traditionalRows(plans []nodePlan) (rows []shards.Row) {
	field := func(name string) int {
		return slices.IndexFunc(plans[0].Columns, func(c wire.Column) bool { return c.Name == name })
	}
	id, estimate, filtered, partitions := field("id"), field("rows"), field("filtered"), field("partitions")
	if partitions < 0 {
		partitions = field("Extra") // MariaDB has no such column
	}
	places, firstID, lastID := map[string]int{}, 0, 0
	for i, plan := range plans {
		if i > 0 && plan.request != plans[i-1].request {
			firstID = lastID
		}
		for position, row := range plan.Rows {
			if n, err := strconv.Atoi(row.Text(id)); err == nil {
				row[id], lastID = strconv.AppendInt(nil, int64(firstID+n), 10), max(lastID, firstID+n)
			}
			choice := []string{strconv.Itoa(plan.request), strconv.Itoa(position)}
			for f := range row {
				if f != estimate && f != filtered {
					choice = append(choice, row.Text(f))
				}
			}
			key := strings.Join(choice, "\x00")
			if at, seen := places[key]; seen {
				rows[at][estimate] = sum(rows[at][estimate], row[estimate])
				row = rows[at]
			} else {
				places[key], rows = len(rows), append(rows, row)
			}
			row[partitions] = []byte(strings.TrimPrefix(row.Text(partitions)+","+plan.address, ","))
		}
	}
	return rows
}

// sum adds two numbers, of which the first may be NULL.
func sum(a, b []byte) []byte {
	first, err := strconv.ParseUint(string(a), 10, 64)
	if err != nil {
		return b
	}
	second, _ := strconv.ParseUint(string(b), 10, 64) // NULL adds nothing
	return strconv.AppendUint(nil, first+second, 10)
}

// jsonRows returns a document whose query_block is that of the first node of each request, as a union if there are
// several. Its member nodes has the plans of all.
func jsonRows(plans []nodePlan) ([]shards.Row, error) {
	type object = map[string]json.RawMessage
	var firsts []object
	var all []map[string]any
	for i, plan := range plans {
		var document object
		if err := json.Unmarshal(plan.Rows[0][0], &document); err != nil {
			return nil, err
		}
		if i == 0 || plan.request != plans[i-1].request {
			firsts = append(firsts, document)
		}
		all = append(all, map[string]any{"node": plan.address, "sql": plan.sql, "plan": document})
	}
	document := map[string]any{"nodes": all}
	if len(firsts) == 1 {
		for name, value := range firsts[0] {
			document[name] = value
		}
	} else {
		document["query_block"] = map[string]any{
			"union_result": map[string]any{"using_temporary_table": false, "query_specifications": firsts},
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(document)
	return []shards.Row{{[]byte(strings.TrimSpace(text.String()))}}, err
}
