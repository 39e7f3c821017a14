package relay

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// epochVariable is the user variable that tags a proxy's connections for fencing.
const epochVariable = "shoal_epoch"

// LendVariables gives the connection to the node of the single tables some user variables and LAST_INSERT_ID(), calls
// run, and takes their new values back. The connection is reset before it returns to the pool.
func LendVariables(c *stmt.Context, names []string, run func() error) error {
	slices.Sort(names)
	if slices.Contains(names, epochVariable) {
		return sqlerr.Unsupported("the user variable @%s in this statement", epochVariable)
	}
	names = slices.Compact(names)
	lentID, lent := c.Vars.LastInsertID(), make([]types.Value, len(names))
	set := fmt.Appendf(nil, "SET last_insert_id = %d", lentID)
	for i, name := range names {
		lent[i] = c.Vars.User(name)
		if !c.Vars.IsSet(name) {
			continue // it takes its type from where it is used
		}
		set = fmt.Appendf(set, ", @%s = ", lex.QuoteName(name))
		if value := c.Vars.User(name); value.Null {
			set = append(set, vars.TypedNull(value.Type)...)
		} else {
			set = value.AppendSQLIn(set, c.Settings.Charsets.Connection)
		}
	}
	if _, err := c.Fetch(shards.SingleTables, string(set)); err != nil {
		return err
	}
	c.Conns.MarkDirty(shards.SingleTables)
	err := run()
	// As in MySQL, what was assigned before a failure stays.
	if lost := takeVariablesBack(c, names, lent, lentID); lost != nil && err == nil {
		c.Kill() // the reply is out, and the client must not go on with stale values
	}
	return err
}

// takeVariablesBack leaves alone what the node has not changed, which the statement may have assigned in Shoal.
func takeVariablesBack(c *stmt.Context, names []string, lent []types.Value, lentID uint64) error {
	const fieldsOfID, fieldsOfVariable = 2, 3
	// The connection's own LAST_INSERT_ID() is always left at zero. The empty subquery shows a variable's type.
	sql := []byte("SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0)")
	for _, name := range names {
		sql = fmt.Appendf(sql, ", (SELECT @%s LIMIT 0), CAST(@%[1]s AS BINARY), CAST(COLLATION(@%[1]s) AS BINARY)",
			lex.QuoteName(name))
	}
	result, err := c.Conns.Fetch(context.WithoutCancel(c.Ctx), shards.SingleTables, string(sql)+" LIMIT 1")
	if err != nil {
		return err
	}
	row := result.Rows[0]
	var id uint64
	if err := row.Scan(&id); err != nil {
		return err
	}
	if id != lentID && id != 0 {
		c.Vars.SetLastInsertID(id)
	}
	for n, name := range names {
		at := fieldsOfID + n*fieldsOfVariable
		value, err := variableOf(result.Columns[at], row[at+1:])
		collation := value.Type.Collation
		if err == nil && !value.Null && collation.Foreign() {
			err = collation.LoadCodes(vars.Asker(context.WithoutCancel(c.Ctx), c.Aside))
			if err == nil {
				value.Bytes, _ = collation.Codes().Decode(value.Bytes)
			}
		}
		if err != nil {
			return err
		}
		if !isSameValue(value, lent[n]) {
			c.Vars.SetUser(name, value)
		}
	}
	return nil
}

func isSameValue(a, b types.Value) bool {
	if a.Null || b.Null {
		return a.Null == b.Null
	}
	return a.Type.Kind == b.Type.Kind && a.Type.Collation == b.Type.Collation &&
		bytes.Equal(a.AppendText(nil), b.AppendText(nil))
}

// variableOf reads a user variable from the column that shows its type, and the fields with its bytes and collation.
func variableOf(column wire.Column, fields shards.Row) (value types.Value, err error) {
	data := fields[0]
	value = types.Value{Type: planner.TypeOf(column), Null: data == nil}
	switch value.Type.Kind {
	case types.Int:
		err = fields.Scan(&value.Int)
	case types.Uint:
		var n uint64
		err = fields.Scan(&n)
		value.Int = int64(n)
	case types.Double:
		value.Float, _ = types.ParseFloat(data)
	case types.Numeric:
		value.Decimal, _ = types.ParseDecimal(data)
		value.Type.Scale = uint8(value.Decimal.Scale())
	default:
		collation, _ := types.CollationByName(fields.Text(1))
		value.Type, value.Bytes = types.StringType(len(data), cmp.Or(collation, types.Binary), types.Implicit), data
	}
	return value, err
}
