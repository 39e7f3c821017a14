package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

var errDocumentWouldChange = sqlerr.Unsupported(
	"storing JSON that may hold a decimal, date or binary string after comparing it or taking it apart across nodes")

func isDocument(c *rel.Column) bool { return c.Type().Kind == types.JSON }

// tokenizer changes the plan of a write's query so that the JSON documents that it stores keep their types. Documents
// travel as text, which loses the types of decimals, dates and binary strings. Such a value is replaced by a token of
// package exactjson, or else fails the statement.
type tokenizer struct {
	*documentFlow
	*rel.Builder
}

// preserveDocuments changes the plan in place. textPlaces is [dml.Query.AsText].
func preserveDocuments(builder *rel.Builder, planned *physical.Plan, textPlaces []int) error {
	if !slices.ContainsFunc(planned.Cols, isDocument) {
		return nil
	}
	t := tokenizer{followDocuments(planned, textPlaces), builder}
	for i, n := range t.nodes {
		switch op := n.Op.(type) {
		case *physical.NodeScan:
			t.scan(op, n.Cols, i < t.outermost)
		case *physical.HashAggregate:
			for i := range op.Aggs {
				if agg := &op.Aggs[i]; t.members(n, agg.Col, agg.Fn.Name, agg.Args) {
					agg.Fn = t.Agg(agg.Fn.Name, agg.Args...).Fn
				}
			}
		case *physical.Window:
			for _, call := range op.Calls {
				if t.members(n, call.Col, call.Fn.Name, slices.Clone(call.Args)) {
					t.Fail(errDocumentWouldChange)
				}
			}
		}
	}
	for e, use := range t.uses {
		if call, ok := e.(*rel.Call); ok && use&stored != 0 {
			t.call(call, use)
		}
	}
	return t.Err()
}

func asText(column string) string { return "CAST(" + column + " AS CHAR CHARSET utf8mb4)" }

// exactly returns SQL that sends a token for a lossy document that is stored whole. For a lossy document that is also
// taken apart it sends the empty string, which is no JSON and so fails the query.
func exactly(column string, use documentUse) string {
	lossy := "''"
	if use == stored {
		lossy = exactjson.Token(column)
	}
	return fmt.Sprintf("IF(%s, %s, %s)", exactjson.IsPlain(column), asText(column), lossy)
}

// scan wraps a fragment, so that the node sends the documents that are stored [exactly].
func (t tokenizer) scan(op *physical.NodeScan, columns []*rel.Column, outermost bool) {
	if !slices.ContainsFunc(columns, func(c *rel.Column) bool { return t.uses[c]&stored != 0 }) {
		return
	}
	list := make([]string, len(columns))
	for i, c := range columns {
		name := fmt.Sprint("c", c.ID)
		list[i] = name
		// A document that Shoal compares arrives here as text already. Any number in it may have been a decimal, so it
		// counts as lossy if it has one.
		if t.uses[c]&stored != 0 {
			list[i] = fmt.Sprintf(
				"IF(JSON_ARRAY(%s) = JSON_ARRAY(%s), IF(%[2]s REGEXP _utf8mb4 X'%[3]X', '', %[2]s), %[4]s)",
				name, asText(name), `(^|\[|[,:] )-?\d`, exactly(name, t.uses[c]))
		}
	}
	hint := "NO_MERGE(shoal_rows)"
	if outermost {
		hint += " SET_VAR(" + exactjson.Depth + ")"
	}
	head := "SELECT /*+ " + hint + " */ " + strings.Join(list, ", ") + " FROM ("
	op.SQL = slices.Concat(physical.SQL{{Text: head}}, op.SQL, physical.SQL{{Text: ") shoal_rows"}})
}

// members puts tokens in place of the lossy scalars that an aggregate collects, and reports whether there are any.
func (t tokenizer) members(n *physical.Node, result *rel.Column, function string, args []*rel.Column) (found bool) {
	for i, arg := range args {
		if use := t.uses[result]; use&stored != 0 && becomesMember(function, i) && lossyKind(arg) != "" {
			input, def := n.Inputs[0], t.Define("token", t.token(arg, use, ""))
			project := &physical.Project{Project: &rel.Project{Defs: []rel.Def{def}}}
			n.Inputs[0] = &physical.Node{
				Op: project, Inputs: []*physical.Node{input}, Cols: append(slices.Clone(input.Cols), def.Col),
				Rows: input.Rows,
			}
			args[i], found = def.Col, true
		}
	}
	return found
}

// call puts tokens in place of the lossy scalars that a function makes into a document, or of the lossy document that
// a stored function returns.
func (t tokenizer) call(call *rel.Call, use documentUse) {
	if call.Fn.Stored != nil {
		stored := *call.Fn.Stored
		stored.Through = exactly("result", use)
		call.Fn = functions.Interpreted(*call.Fn, stored)
		return
	}
	if call.Fn.Name == "STORED FUNCTION" {
		fn := *call.Fn
		fn.Through = exactly("result", use)
		call.Fn = &fn
		return
	}
	args, quote := slices.Clone(call.Args), ""
	if call.Fn.Name == "CAST" {
		quote = `"` // CAST parses its argument as JSON, so the token must be a JSON string
	}
	for i, arg := range args {
		if becomesMember(call.Fn.Name, i) && lossyKind(arg) != "" {
			args[i] = t.token(arg, use, quote)
		}
	}
	if !slices.Equal(args, call.Args) {
		request := functions.Request{Name: call.Fn.Name, Option: call.Fn.Option, Target: call.Type()}
		if changed, ok := t.Resolve(request, args...).(*rel.Call); ok {
			*call = *changed
		}
	}
}

// token returns the text of a scalar's token, which is NULL if the scalar is.
func (t tokenizer) token(scalar rel.Expr, use documentUse, quote string) rel.Expr {
	if use&consumed != 0 {
		return t.Fail(errDocumentWouldChange)
	}
	text := func(s string) rel.Expr {
		return &rel.Const{Value: types.Value{
			Type: types.StringType(len(s), types.Utf8mb4Bin, types.Coercible), Bytes: []byte(s),
		}}
	}
	var contents rel.Expr
	if isVarbinary(scalar) { // sent as a literal, it would become a BLOB on the node
		contents = t.Call("CONCAT", text(exactjson.Varbinary), t.Call("TO_BASE64", scalar))
	} else {
		asJSON := functions.Request{Name: "CAST", Option: "JSON", Target: types.Type{Kind: types.JSON}}
		contents = t.Call("CONCAT", t.Resolve(asJSON, scalar))
	}
	return t.Call("CONCAT", text(quote+exactjson.TokenPrefix(lossyKind(scalar))), t.Call("HEX", contents), text(quote))
}

func isVarbinary(scalar rel.Expr) bool {
	const longest = 65534
	if c, ok := scalar.(*rel.Column); ok && c.Table != nil && c.Table.Columns[c.Ordinal].Large {
		return false
	}
	t := scalar.Type()
	return t.Kind == types.String && t.Collation == types.Binary && !t.Has(types.FixedLength) && t.Length <= longest
}

// lossyKind returns the JSON_TYPE of a scalar whose text may read back as something else, or "".
func lossyKind(scalar rel.Expr) string {
	const intWidth = 11 // MySQL reads a greater number than an INT as unsigned
	t := scalar.Type()
	column, _ := scalar.(*rel.Column)
	switch {
	case t.Kind == types.JSON || t.Has(types.Boolean):
	case t.Kind == types.Int:
		if t.Length >= intWidth-1 && (t.Length > intWidth || column == nil || column.Table == nil) {
			return "INTEGER"
		}
	case t.Kind == types.Uint || t.Kind == types.Year:
		return "UNSIGNED INTEGER"
	case t.Kind == types.Numeric:
		return "DECIMAL"
	case t.Kind == types.Float || t.Kind == types.Double:
		return "DOUBLE"
	case t.Kind == types.Date:
		return "DATE"
	case t.Kind == types.Time:
		return "TIME"
	case t.Kind == types.Timestamp:
		return "TIMESTAMP"
	case t.Kind == types.DateTime:
		return "DATETIME"
	case t.Kind == types.Bit:
		return "BIT"
	case t.Kind.IsText() && t.Collation == types.Binary:
		return "BLOB"
	}
	return ""
}
