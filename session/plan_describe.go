package session

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// describe has the home node check a statement and describe its result.
func (s *Session) describe(ctx context.Context, text *lex.Text, traits sqlparse.Traits) ([]wire.Column, error) {
	// The node needs the types of the client's variables, but not their values.
	var typed []string
	unset := s.unsetVariables(traits)
	for _, name := range traits.Variables {
		if !slices.Contains(unset, name) {
			typed = append(typed, "@"+lex.QuoteName(name)+" = "+typedNull(s.UserVariable(name).Type))
		}
	}
	if len(typed) > 0 {
		if _, err := s.conns.Fetch(ctx, shards.Validator, "SET "+strings.Join(typed, ", ")); err != nil {
			return nil, err
		}
	}
	for i := range text.Tokens {
		if text.Is(i, "?") { // fine in a prepared statement, but this is none
			return nil, text.SyntaxError(i)
		}
	}
	if standIn, names := withoutOwnVariables(text); standIn != nil {
		columns, err := s.describe(ctx, standIn, traits)
		for i := range columns {
			columns[i].Name = names.Replace(columns[i].Name)
		}
		return columns, err
	}
	sql := sqlparse.WithoutInto(text)
	columns, err := s.conns.Describe(ctx, sql)
	if !sqlerr.Is(err, mysql.ER_UNSUPPORTED_PS) || traits.Writes {
		return columns, err
	}
	// What reads @@warning_count cannot be prepared, but it can be run for no rows.
	if text.Is(0, "DO") {
		sql = text.Append([]byte("SELECT "), 1, len(text.Tokens))
	}
	result, err := s.conns.Fetch(ctx, shards.Validator, fmt.Sprintf("(%s\n) LIMIT 0", bytes.TrimRight(sql, "; \t\r\n")))
	if err != nil {
		return nil, err
	}
	return result.Columns, nil
}

// withoutOwnVariables returns the text with a string of the same type for each variable that no node
// has, and what restores the names of its columns. It returns nil if there are none.
func withoutOwnVariables(text *lex.Text) (*lex.Text, *strings.Replacer) {
	var sql []byte
	var pairs []string
	var copied int32
	for i, token := range text.Tokens {
		if token.Kind != lex.SystemVariable {
			continue
		}
		if _, name := splitScope(text.Name(i)); strings.HasPrefix(name, "shoal_") && keptVariables[name] != nil {
			standIn := fmt.Sprintf("LEFT(@@hostname,%d)", 100+i)
			sql, copied = append(append(sql, text.SQL[copied:token.Start]...), standIn...), token.End
			pairs = append(pairs, standIn, string(text.Raw(i)))
		}
	}
	standIn := new(lex.Text)
	if sql == nil || standIn.Scan(append(sql, text.SQL[copied:]...), text.Mode) != nil {
		return nil, nil
	}
	return standIn, strings.NewReplacer(pairs...)
}

// unsetVariables lists the variables that have no value, and so no type, throughout a statement.
func (s *Session) unsetVariables(traits sqlparse.Traits) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(traits.Variables), func(name string) bool {
		_, isSet := s.userVariables[name]
		return isSet || traits.Assigns
	})
}

func typedNull(t types.Type) string {
	if t.Kind == types.String && t.Collation != types.Binary {
		return "CAST(NULL AS CHAR CHARACTER SET " + t.Collation.Charset() + ") COLLATE " + t.Collation.Name()
	}
	return "CAST(NULL AS " + map[types.Kind]string{
		types.Int: "SIGNED", types.Uint: "UNSIGNED", types.Numeric: "DECIMAL", types.Double: "DOUBLE",
		types.String: "BINARY",
	}[t.Kind] + ")"
}

// widePredicates give truth values that their column's length does not tell from numbers.
var widePredicates = []string{"JSON_CONTAINS", "JSON_CONTAINS_PATH", "JSON_VALID"}

// typer asks the home node for the type of a function that Shoal has no kernel for.
func (s *Session) typer(ctx context.Context) rel.Typer {
	return func(call *rel.Call) (types.Type, error) {
		s.conns.Use(s.state.engine)
		defer s.conns.Use(s.state.relay)
		defer s.conns.TakeWarnings() // they are about this question, not the client's statement
		remote := physical.NewRemote(call, s.state.functions.Collation)
		filling := physical.Filling{Connection: s.state.functions.Collation}
		for _, hole := range remote.Expr.Values() {
			sample, _ := rel.Evaluate(hole, rel.Sample, &s.state.functions)
			filling.Values = append(filling.Values, sample)
		}
		expr, from := remote.Expr.Append(nil, filling), remote.AppendFrom(nil, []byte("[]"))
		columns, err := s.conns.Describe(ctx, fmt.Appendf(nil, "SELECT %s%s", expr, from))
		if sqlerr.Is(err, mysql.ER_PARSE_ERROR) { // it only looks like a function
			return types.Type{}, sqlerr.Unsupported("%s on sharded tables", call.Fn.Name)
		} else if err != nil {
			return types.Type{}, err
		}
		s.engine.plans.builtIn.Store(call.Fn.Name, true) // a stored function's call goes by another name
		t := typeOf(columns[0])
		if t.Kind == types.Int && (t.Length == 1 || slices.Contains(widePredicates, call.Fn.Name)) {
			return types.BoolType, nil
		}
		if t.Kind != types.String {
			return t, nil
		}
		result, err := s.conns.Fetch(ctx, shards.Validator, fmt.Sprintf("SELECT COLLATION(%s), COERCIBILITY(%[1]s)%s",
			expr, from))
		if err != nil {
			return t, err
		}
		collation, known := types.CollationByName(string(result.Rows[0][0]))
		coercibility, err := strconv.ParseUint(string(result.Rows[0][1]), 10, 8)
		if !known || err != nil {
			return t, sqlerr.Unsupported("the collation %s", result.Rows[0][0])
		}
		length := int(columns[0].Length) / types.Collation(columns[0].Collation).MaxBytes()
		return types.StringType(length, collation, types.Coercibility(coercibility)), nil
	}
}

var columnKinds = map[byte]types.Kind{
	mysql.MYSQL_TYPE_NULL: types.Null, mysql.MYSQL_TYPE_YEAR: types.Year, mysql.MYSQL_TYPE_BIT: types.Bit,
	mysql.MYSQL_TYPE_TINY: types.Int, mysql.MYSQL_TYPE_SHORT: types.Int, mysql.MYSQL_TYPE_INT24: types.Int,
	mysql.MYSQL_TYPE_LONG: types.Int, mysql.MYSQL_TYPE_LONGLONG: types.Int,
	mysql.MYSQL_TYPE_FLOAT: types.Float, mysql.MYSQL_TYPE_DOUBLE: types.Double,
	mysql.MYSQL_TYPE_NEWDECIMAL: types.Numeric,
	mysql.MYSQL_TYPE_DATE:       types.Date, mysql.MYSQL_TYPE_DATETIME: types.DateTime,
	mysql.MYSQL_TYPE_TIMESTAMP: types.Timestamp,
	mysql.MYSQL_TYPE_TIME:      types.Time, mysql.MYSQL_TYPE_JSON: types.JSON,
	mysql.MYSQL_TYPE_GEOMETRY: types.Geometry,
}

// typeOf reads a column definition, which does not tell a string's collation.
func typeOf(c wire.Column) types.Type {
	const maxPrecision = 65
	kind, known := columnKinds[c.Type]
	t, unsigned := types.Type{Kind: kind, Length: c.Length, Scale: c.Decimals}, c.Flags&mysql.UNSIGNED_FLAG != 0
	switch {
	case !known:
		return types.Type{Kind: types.String}
	case kind == types.Null:
		return types.NullType
	case kind == types.JSON:
		return types.Type{Kind: kind, Collation: types.Utf8mb4Bin, Coercibility: types.Implicit}
	case kind == types.Geometry:
		return types.Type{Kind: kind, Collation: types.Binary, Coercibility: types.Implicit}
	case kind == types.Int && unsigned:
		t.Kind, t.Scale = types.Uint, 0
	case kind.IsInteger() || kind == types.Date:
		t.Scale = 0
	case kind.IsTemporal():
		t.Scale = min(t.Scale, 6)
	case kind == types.Numeric:
		// The length counts the point and the sign.
		digits := int(c.Length) - min(int(c.Decimals), 1)
		if !unsigned {
			digits--
		}
		t.Length = uint32(min(max(digits, int(c.Decimals), 1), maxPrecision))
	}
	return t
}
