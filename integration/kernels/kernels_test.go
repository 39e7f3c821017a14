package kernels

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

// TestKernels crosses every function that has a kernel with edge values, and compares values, types,
// errors and warnings with MySQL's.
func TestKernels(t *testing.T) {
	o := newOracle(t)
	tried := o.try(kernelCases...)
	for _, name := range functions.Names() {
		if functions.VolatilityOf(name, 1) == functions.Immutable { // the others have no one right answer
			assert.Positive(t, tried[name], "no case reaches a kernel of %s", name)
		}
	}
}

func TestKernelsUnderOtherSettings(t *testing.T) {
	o := newOracle(t)
	o.setMode("", "aes-256-ecb", 0)
	o.try(append(modeCases, tryKernels("AES_ENCRYPT", "text", "bytes"))...)
	o.setMode("NO_UNSIGNED_SUBTRACTION,ALLOW_INVALID_DATES,TIME_TRUNCATE_FRACTIONAL,NO_BACKSLASH_ESCAPES",
		"aes-192-cbc", 11)
	o.try(append(modeCases, tryKernels("AES_ENCRYPT,AES_DECRYPT", "bytes", "text", "bytes"))...)
}

// try runs the cases, and counts for each function the combinations that had a kernel.
func (o *oracle) try(cases ...kernelCase) map[string]int {
	tried := map[string]int{}
	for _, c := range cases {
		combinations := [][]*sample{nil}
		for _, names := range c.args {
			var longer [][]*sample
			for _, s := range o.samples(names) {
				for _, combination := range combinations {
					longer = append(longer, append(slices.Clone(combination), s))
				}
			}
			combinations = longer
		}
		for name := range strings.SplitSeq(c.names, ",") {
			for option := range strings.SplitSeq(c.options, ",") {
				for _, args := range combinations {
					trial := o.newTrial(name, strings.ReplaceAll(option, ";", ","), args)
					call, err := functions.Resolve(trial.request)
					if errors.Is(err, functions.ErrNoKernel) {
						continue
					}
					tried[name]++
					if fault := trial.check(call, err); fault != "" {
						o.T.Errorf("%s: %s", trial.title, fault)
					}
				}
			}
		}
	}
	return tried
}

// A trial is one call on every combination of its samples' values.
type trial struct {
	*oracle
	request functions.Request
	args    []*types.Vector
	rows    int
	title   string
	// The parts of the query: the call, its tables, and the number of the row in args.
	call, from, number string
}

func (o *oracle) newTrial(name, option string, samples []*sample) *trial {
	t := &trial{oracle: o, rows: 1, from: "(SELECT 1) one", number: "0"}
	t.request = functions.Request{Name: name, Option: option, Target: castTarget(name, option), Settings: o.settings}
	for _, s := range samples {
		t.rows *= s.values.Len()
	}
	pieces, step := functions.Syntax(name, option, len(samples)), 1
	t.call, t.title = pieces[0], pieces[0]
	for n, s := range samples {
		arg, values, sql := functions.Argument{Type: s.values.Type, Constant: s.values.Const}, s.values, s.sql
		if arg.Constant {
			arg.Value = new(s.values.Value(0))
		} else {
			ids := make([]int32, t.rows)
			for i := range ids {
				ids[i] = int32(i / step % s.values.Len())
			}
			values, sql = &types.Vector{Type: arg.Type}, fmt.Sprintf("t%d.v", n)
			values.Gather(s.values, ids)
			t.from += fmt.Sprintf(", %s t%d", s.table, n)
			t.number += fmt.Sprintf(" + %d * t%d.id", step, n)
			step *= s.values.Len()
		}
		t.request.Args, t.args = append(t.request.Args, arg), append(t.args, values)
		t.call += sql + pieces[n+1]
		t.title += strings.Replace(sql, fmt.Sprintf("t%d.v", n), s.table, 1) + pieces[n+1]
	}
	return t
}

// evaluator runs a call and the conversions of its arguments, as the engine does.
type evaluator struct {
	ctx      functions.Context
	warnings []int
	lazies   []functions.Lazy
	kernel   functions.LazyKernel
	out      types.Vector
}

func (t *trial) newEvaluator(argTypes []types.Type) *evaluator {
	e := new(evaluator)
	e.ctx = functions.Context{
		Context: context.Background(), Warn: func(w sqlerr.Warning) { e.warnings = append(e.warnings, int(w.Code)) },
	}
	for n, arg := range t.args {
		conversion, err := functions.Convert(arg.Type, argTypes[n], t.settings)
		require.NoError(t.T, err, t.title)
		lazy := func(types.Sel) (*types.Vector, error) { return arg, nil }
		if conversion != nil {
			kernel, out := conversion.NewKernel(), &types.Vector{Type: conversion.Type, Const: arg.Const}
			lazy = func(rows types.Sel) (*types.Vector, error) {
				if arg.Const {
					rows = types.All(1)
				}
				out.Reset(rows.Span())
				return out, kernel(&e.ctx, out, []*types.Vector{arg}, rows)
			}
		}
		e.lazies = append(e.lazies, lazy)
	}
	return e
}

func (e *evaluator) arguments(rows types.Sel) (args []*types.Vector, err error) {
	args = make([]*types.Vector, len(e.lazies))
	for n := 0; n < len(args) && err == nil; n++ {
		args[n], err = e.lazies[n](rows)
	}
	return args, err
}

func (e *evaluator) run(call *functions.Call, rows types.Sel) error {
	if e.kernel == nil && call.NewLazy != nil {
		e.kernel = call.NewLazy()
	} else if e.kernel == nil {
		eager := call.NewKernel()
		e.kernel = func(ctx *functions.Context, out *types.Vector, _ []functions.Lazy, rows types.Sel) error {
			args, err := e.arguments(rows)
			if err != nil {
				return err
			}
			return eager(ctx, out, args, rows)
		}
	}
	e.out.Type, e.warnings = call.Type, nil
	e.out.Reset(rows.Span())
	return e.kernel(&e.ctx, &e.out, e.lazies, rows)
}

func slotText(v *types.Vector, i int32) string {
	if v.Nulls[v.Slot(i)] {
		return harness.Null
	}
	return string(v.AppendText(nil, v.Slot(i)))
}

func codeSet(codes []int) string {
	slices.Sort(codes)
	return fmt.Sprint(slices.Compact(codes))
}

// A verdict is what became of a row, its value aside. Rows of one verdict are put to MySQL together.
type verdict struct {
	err      uint16
	warnings string
	// stopsEarly rows are not held to MySQL's warnings. It may skip converting their later arguments,
	// where Shoal converts whole columns.
	stopsEarly bool
}

func (t *trial) stopsEarly(i int32, result string) bool {
	return t.request.Name == "IN" && result == "1" || slices.ContainsFunc(t.args, func(arg *types.Vector) bool {
		return arg.Nulls[arg.Slot(i)] || len(t.args) > 1 && result == harness.Null && arg.Type.Kind.HasDate() &&
			types.Moment(arg.Ints[arg.Slot(i)]).HasZeroPart()
	})
}

// negativeZero is the one TIME that Shoal cannot hold, and must refuse.
var negativeZero = regexp.MustCompile(`^-00:00:00(\.0*)?$`)

// check returns the first difference from MySQL, or "".
func (t *trial) check(call *functions.Call, resolveErr error) string {
	if resolveErr != nil {
		return t.checkError(sqlerr.From(resolveErr).Code, types.All(t.rows))
	}
	e, texts, groups := t.newEvaluator(call.ArgTypes), make([]string, t.rows), map[verdict]types.Sel{}
	var succeeded types.Sel
	for _, i := range types.All(t.rows) {
		var v verdict
		if err := e.run(call, types.Sel{i}); err != nil {
			v.err = sqlerr.From(err).Code
		} else {
			texts[i], succeeded = slotText(&e.out, i), append(succeeded, i)
			v.stopsEarly = t.stopsEarly(i, texts[i])
			if !v.stopsEarly {
				v.warnings = codeSet(e.warnings)
			}
		}
		groups[v] = append(groups[v], i)
	}
	for _, size := range []int{3, 1024} {
		for rows := range slices.Chunk(succeeded, size) {
			require.NoError(t.T, e.run(call, rows), t.title)
			for _, i := range rows {
				if got := slotText(&e.out, i); got != texts[i] {
					return fmt.Sprintf("%s gives %q alone and %q in a batch of %d", t.show(i), texts[i], got, size)
				}
			}
		}
	}
	for _, v := range slices.SortedFunc(maps.Keys(groups), func(a, b verdict) int {
		return int(groups[a][0] - groups[b][0])
	}) {
		if fault := t.checkGroup(call.Type, v, groups[v], texts); fault != "" {
			return fault
		}
	}
	return ""
}

func (t *trial) checkGroup(result types.Type, v verdict, rows types.Sel, texts []string) string {
	if v.err != 0 {
		for _, i := range slices.Compact(types.Sel{rows[0], rows[len(rows)/2], rows[len(rows)-1]}) {
			if fault := t.checkError(v.err, types.Sel{i}); fault != "" {
				return fault
			}
		}
		return ""
	}
	want := t.query(rows, result)
	fault := t.compare(want, result, v, len(rows), texts)
	if fault != "" && len(rows) > 1 { // find the row to blame
		for _, i := range rows {
			if alone := t.checkGroup(result, v, types.Sel{i}, texts); alone != "" {
				return alone
			}
		}
	} else if fault != "" {
		return t.show(rows[0]) + " " + fault
	}
	return fault
}

func (t *trial) checkError(code uint16, rows types.Sel) string {
	want := t.query(rows, types.NullType)
	if code == mysql.ER_NOT_SUPPORTED_YET && len(want.Rows) == 1 && negativeZero.MatchString(want.Rows[0][1]) {
		return ""
	} else if want.Code() != code {
		return fmt.Sprintf("%s gives error %d, MySQL %v %.60q", t.show(rows[0]), code, want.Err, want.Rows)
	}
	return ""
}

func (t *trial) query(rows types.Sel, result types.Type) harness.Answer {
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(rows), "[]"), " ", ",")
	return t.Ask(fmt.Sprintf("SELECT %s, %s%s FROM %s WHERE %[1]s IN (%[5]s)", t.number, t.call,
		collationColumns(t.call, result), t.from, numbers))
}

func collationColumns(expression string, result types.Type) string {
	if result.Kind != types.String {
		return ""
	}
	return fmt.Sprintf(", COLLATION(%s), COERCIBILITY(%[1]s)", expression)
}

func (t *trial) compare(want harness.Answer, result types.Type, v verdict, count int, texts []string) string {
	if want.Err != nil {
		return fmt.Sprintf("succeeds, MySQL %v", want.Err)
	}
	require.Len(t.T, want.Rows, count, t.title)
	for _, row := range want.Rows {
		if i, _ := strconv.Atoi(row[0]); texts[i] != row[1] {
			return fmt.Sprintf("gives %.90q, MySQL %.90q", texts[i], row[1])
		}
	}
	warnings := t.warningsOf(want)
	if !v.stopsEarly && warnings != v.warnings {
		return fmt.Sprintf("warns %s, MySQL %s", v.warnings, warnings)
	}
	return typeDifference(result, want.Columns[1], want.Rows[0][2:])
}

func (o *oracle) warningsOf(last harness.Answer) string {
	var codes []int
	if last.OK.Warnings > 0 {
		for _, warning := range o.Rows("SHOW WARNINGS") {
			code, _ := strconv.Atoi(warning[1])
			codes = append(codes, code)
		}
	}
	return codeSet(codes)
}

func (t *trial) show(i int32) string {
	var shown []string
	for _, arg := range t.args {
		shown = append(shown, strings.TrimPrefix(slotText(arg, i), "\x00"))
	}
	return fmt.Sprintf("%q", shown)
}

var kindsOnTheWire = map[byte]types.Kind{
	mysql.MYSQL_TYPE_NULL: types.Null, mysql.MYSQL_TYPE_TINY: types.Int, mysql.MYSQL_TYPE_SHORT: types.Int,
	mysql.MYSQL_TYPE_INT24: types.Int, mysql.MYSQL_TYPE_LONG: types.Int, mysql.MYSQL_TYPE_LONGLONG: types.Int,
	mysql.MYSQL_TYPE_YEAR: types.Int, mysql.MYSQL_TYPE_BIT: types.Uint, mysql.MYSQL_TYPE_FLOAT: types.Float,
	mysql.MYSQL_TYPE_DOUBLE: types.Double, mysql.MYSQL_TYPE_NEWDECIMAL: types.Numeric,
	mysql.MYSQL_TYPE_DATE:     types.Date,
	mysql.MYSQL_TYPE_DATETIME: types.DateTime, mysql.MYSQL_TYPE_TIMESTAMP: types.Timestamp,
	mysql.MYSQL_TYPE_TIME: types.Time,
	mysql.MYSQL_TYPE_JSON: types.JSON,
}

// typeDifference compares a type with a result column and, for a string, its collation and coercibility.
func typeDifference(t types.Type, column wire.Column, collation []string) string {
	got, want := types.Type{Kind: t.Kind}, types.Type{Kind: types.String}
	if kind, ok := kindsOnTheWire[column.Type]; ok {
		want.Kind = kind
	}
	switch {
	case want.Kind == types.Int && column.Flags&mysql.UNSIGNED_FLAG != 0:
		want.Kind = types.Uint
	case want.Kind.IsTemporal(), want.Kind.IsNumber() && !want.Kind.IsInteger():
		got.Scale, want.Scale = t.Scale, column.Decimals
	}
	switch {
	case t.Kind == types.Null: // it has no value to show a type in
		return ""
	case t.Kind == types.Year, t.Kind == types.Bit:
		got.Kind = types.Uint
	case t.Kind.IsText():
		got.Kind = types.String
	}
	if got != want {
		return fmt.Sprintf("has type %s, MySQL %s", got, want)
	}
	ours := []string{t.Collation.Name(), fmt.Sprint(t.Coercibility)}
	if len(collation) > 0 && !slices.Equal(ours, collation) {
		return fmt.Sprintf("has collation %v, MySQL %v", ours, collation)
	}
	return ""
}
