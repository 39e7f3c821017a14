package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// relayWithVariables relays a statement to the home node, which reads and assigns the client's user
// variables itself. Its other values are written in.
func (s *Session) relayWithVariables(ctx context.Context, text *lex.Text, out *wire.Client) error {
	var names []string
	for i := range text.Tokens {
		if text.Kind(i) == lex.UserVariable {
			names = append(names, strings.ToLower(text.Name(i)))
		}
	}
	text, err := s.withClientValuesExcept(text, func(i int) bool {
		return text.Kind(i) == lex.UserVariable || isLockFunction(text, i)
	})
	if err != nil {
		return err
	}
	return s.withStoredPrograms(ctx, text.SQL, names, text.Is(0, "CALL"), func() error {
		return s.relayAsIs(ctx, shards.SingleTables, text.SQL, out)
	})
}

// epochVariable is the user variable that marks a proxy's connections.
const epochVariable = "shoal_epoch"

// lendVariables gives the home node's connection some of the client's user variables, and
// LAST_INSERT_ID(), while run runs. A connection that has had them is reset before it is pooled.
func (s *Session) lendVariables(ctx context.Context, names []string, run func() error) error {
	slices.Sort(names)
	if slices.Contains(names, epochVariable) {
		return sqlerr.Unsupported("the user variable @%s in this statement", epochVariable)
	}
	names = slices.Compact(names)
	lent := uint64(s.Fact("LAST_INSERT_ID").Int)
	set := fmt.Appendf(nil, "SET last_insert_id = %d", lent)
	// A variable that was never set takes its type from where it is used.
	unset := s.unsetVariables(sqlparse.Traits{Variables: names})
	for _, name := range names {
		if slices.Contains(unset, name) {
			continue
		}
		value := s.UserVariable(name)
		set = fmt.Appendf(set, ", @%s = ", lex.QuoteName(name))
		if value.Null {
			set = append(set, typedNull(value.Type)...)
		} else {
			set = value.AppendSQLIn(set, s.state.charsets.Connection)
		}
	}
	if _, err := s.conns.Fetch(ctx, shards.SingleTables, string(set)); err != nil {
		return err
	}
	s.conns.MarkDirty(shards.SingleTables)
	err := run()
	// As in MySQL, what was assigned before a failure stays.
	if lost := s.takeVariablesBack(context.WithoutCancel(ctx), names, lent); lost != nil && err == nil {
		s.Kill() // the reply is out, and the client must not go on with values that are out of date
	}
	return err
}

func (s *Session) takeVariablesBack(ctx context.Context, names []string, lentID uint64) error {
	const fieldsOfID, fieldsOfVariable = 2, 3
	// The connection's own LAST_INSERT_ID() is always left at zero.
	sql := []byte("SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0)")
	for _, name := range names {
		sql = fmt.Appendf(sql, ", (SELECT @%s LIMIT 0), CAST(@%[1]s AS BINARY), CAST(COLLATION(@%[1]s) AS BINARY)",
			lex.QuoteName(name))
	}
	result, err := s.conns.Fetch(ctx, shards.SingleTables, string(sql)+" LIMIT 1")
	if err != nil {
		return err
	}
	row := result.Rows[0]
	if id := unsigned(row[0]); id != lentID && id != 0 {
		s.SetLastInsertID(id)
	}
	for n, name := range names {
		at := fieldsOfID + n*fieldsOfVariable
		if value := variableOf(result.Columns[at], row[at+1], row[at+2]); !value.Null || !s.UserVariable(name).Null {
			s.SetUserVariable(name, value)
		}
	}
	return nil
}

// variableOf reads the value of a user variable from its type, its bytes and its collation.
func variableOf(column wire.Column, data, collationName []byte) types.Value {
	value := types.Value{Type: typeOf(column), Null: data == nil}
	switch value.Type.Kind {
	case types.Int:
		value.Int, _ = strconv.ParseInt(string(data), 10, 64)
	case types.Uint:
		value.Int = int64(unsigned(data))
	case types.Double:
		value.Float, _ = types.ParseFloat(data)
	case types.Numeric:
		value.Decimal, _ = types.ParseDecimal(data)
		value.Type.Scale = uint8(value.Decimal.Scale())
	default:
		collation, _ := types.CollationByName(string(collationName))
		value.Type, value.Bytes = types.StringType(len(data), cmp.Or(collation, types.Binary), types.Implicit), data
	}
	return value
}
