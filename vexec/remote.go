package vexec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

// maxStatement is about the most SQL that Shoal puts in one statement when it can split the work.
const maxStatement = 1 << 20

// remoteCall has a node evaluate a function for which there is no kernel.
type remoteCall struct {
	*instance
	*physical.Remote
	params   []evaluator
	operands *columnsOf
	// timed says that the expression may read the clock.
	timed bool
	// through is [functions.Call.Through].
	through string

	decoder   decoder
	out       *types.Vector
	sql, json []byte
	// isType says that the call is JSON_TYPE, and usesType that one is among its arguments.
	isType, usesType bool
}

func (b *builder) remote(call *rel.Call, l layout) evaluator {
	r := &remoteCall{
		instance: b.instance, Remote: physical.NewRemote(call, b.Settings.Collation),
		out: types.NewVector(call.Type(), 0), through: call.Fn.Through,
	}
	r.params = b.compileValues(r.Select.Values())
	r.operands = b.compileColumns(r.Shipped, typesOf(r.Shipped), l)
	if slices.ContainsFunc(typesOf(r.Shipped), types.Type.HasExtraDecimals) {
		b.fail(sqlerr.Unsupported("a function of a value with more than %d decimals across nodes", types.MaxScale))
	}
	if b.Settings.MariaDB && rel.MakesDocument(call) && slices.ContainsFunc(r.Shipped, mayBeDocument) {
		b.fail(sqlerr.Unsupported("putting text that may be JSON into a document across MariaDB nodes"))
	}
	r.isType = call.Fn.Name == "JSON_TYPE"
	r.usesType = slices.ContainsFunc(call.Args, callsJSONType)
	r.timed = call.Facts().Volatility != functions.Immutable
	r.decoder.vectors, r.decoder.allInUTF8 = []*types.Vector{r.out}, r.through != ""
	return r.evaluate
}

func (r *remoteCall) evaluate(in *Batch, rows types.Sel) (*types.Vector, error) {
	operands, err := r.operands.evaluate(in, rows)
	if err != nil {
		return nil, err
	}
	r.out.Reset(rows.Span())
	for len(rows) > 0 {
		n := 0
		for r.json = r.json[:0]; n < len(rows) && len(r.json) < maxStatement; n++ {
			if n > 0 {
				r.json = append(r.json, ',')
			}
			r.json = physical.AppendRow(r.json, operands, rows[n])
		}
		if err := r.ask(rows[:n]); err != nil {
			return nil, err
		}
		if r.showsAlteredNumber(operands, rows[:n]) {
			return nil, sqlerr.Unsupported("a function of JSON that holds a DECIMAL such as 1.50, across nodes")
		}
		if r.guessesNumberType(operands, rows[:n]) {
			return nil, sqlerr.Unsupported(
				"JSON_TYPE of a number that has left its node, other than of a table's column or a path in it")
		}
		rows = rows[n:]
	}
	return r.out, nil
}

// showsAlteredNumber reports whether a result may show a number that lost digits when the node read
// a document from its text.
func (r *remoteCall) showsAlteredNumber(operands []*types.Vector, rows types.Sel) bool {
	for _, v := range operands {
		if v.Type.Kind != types.JSON || r.out.Type.Kind.Storage() != types.InBytes {
			continue
		}
		for _, i := range rows {
			shown := func(number []byte) bool { return bytes.Contains(r.out.Bytes[i], number) }
			if !v.Nulls[i] && !r.out.Nulls[i] && slices.ContainsFunc(types.ReformattedJSONNumbers(v.Bytes[i]), shown) {
				return true
			}
		}
	}
	return false
}

// mayBeDocument reports whether MariaDB might take a string for JSON, which it tells by where the string came from.
func mayBeDocument(e rel.Expr) bool {
	if c, ok := e.(*rel.Column); ok && c.Table != nil {
		return c.Table.Columns[c.Ordinal].Large && c.Type().Collation == types.Utf8mb4Bin
	}
	return e.Type().Kind.IsText()
}

func callsJSONType(e rel.Expr) bool {
	call, ok := e.(*rel.Call)
	return ok && (call.Fn.Name == "JSON_TYPE" || slices.ContainsFunc(call.Args, callsJSONType))
}

// guessesNumberType reports whether a result may rest on the type of a number that was read from text.
func (r *remoteCall) guessesNumberType(operands []*types.Vector, rows types.Sel) bool {
	for _, v := range operands {
		if v.Type.Kind != types.JSON {
			continue
		}
		for _, i := range rows {
			passesNumber := r.usesType && !v.Nulls[i] && bytes.ContainsAny(v.Bytes[i], "0123456789")
			if passesNumber || r.isType && !r.out.Nulls[i] && isNumberType(r.out.Bytes[i]) {
				return true
			}
		}
	}
	return false
}

func isNumberType(jsonType []byte) bool {
	return bytes.HasSuffix(jsonType, []byte("INTEGER")) || string(jsonType) == "DOUBLE"
}

// writeSQL makes the query that evaluates the call for the rows in r.json.
func (r *remoteCall) writeSQL() error {
	params, err := values(nil, r.params)
	if err != nil {
		return err
	}
	var hints []byte
	if r.timed {
		now, err := r.now()
		if err != nil {
			return err
		}
		hints = fmt.Appendf(hints, " SET_VAR(timestamp=%s)", now)
	}
	if r.through != "" {
		hints = append(hints, " NO_MERGE(results) SET_VAR("+exactjson.Depth+")"...)
	}
	r.sql = append(r.sql[:0], "SELECT "...)
	if hints != nil {
		r.sql = fmt.Appendf(r.sql, "/*+%s */ ", hints)
	}
	filling := physical.Filling{Values: params, Connection: r.Settings.Collation}
	if r.through == "" {
		r.sql = r.AppendFrom(r.Select.Append(r.sql, filling), r.json)
		return nil
	}
	r.sql = r.Expr.Append(fmt.Appendf(r.sql, "%s FROM (SELECT n, ", r.through), filling)
	r.sql = append(r.AppendFrom(append(r.sql, " result"...), r.json), ") results ORDER BY n"...)
	return nil
}

// ask has a node evaluate the call for the rows in r.json.
func (r *remoteCall) ask(rows types.Sel) error {
	if err := r.writeSQL(); err != nil {
		return err
	}
	stream, err := r.Source.Evaluate(r.call.Context, r.sql)
	if err != nil {
		return err
	}
	defer stream.Close()
	got := 0
	_, err = stream.Read(len(rows)+1, func(payload []byte) error {
		got++
		if got > len(rows) {
			return nil
		}
		return r.decoder.row(rows[got-1], payload)
	})
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if got != len(rows) {
		return fmt.Errorf("internal error: the home node answered %d rows of %d", got, len(rows))
	}
	return nil
}
