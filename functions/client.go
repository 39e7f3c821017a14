package functions

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// clientFacts describe the client's connection, which no node has.
var clientFacts = []string{
	"CONNECTION_ID", "LAST_INSERT_ID", "ROW_COUNT", "FOUND_ROWS", "USER", "SESSION_USER", "SYSTEM_USER", "CURRENT_USER",
	"CURRENT_ROLE", "@@MAX_USER_CONNECTIONS", "@@GLOBAL.MAX_USER_CONNECTIONS", "@@CHARACTER_SET_CLIENT",
	"@@WARNING_COUNT", "@@ERROR_COUNT", "@@PSEUDO_THREAD_ID", "@@AUTOCOMMIT", "@@WAIT_TIMEOUT",
	"@@NET_READ_TIMEOUT", "@@NET_WRITE_TIMEOUT", "@@MAX_CONNECTIONS", "@@GLOBAL.MAX_CONNECTIONS",
	"@@SQL_AUTO_IS_NULL", "@@SQL_LOG_BIN", "@@SHOAL_QUERY_MEMORY", "@@GLOBAL.SHOAL_QUERY_MEMORY",
	"@@SHOAL_SNAPSHOT", "@@SHOAL_DEFAULT_PLACEMENT", "@@GLOBAL.SHOAL_SNAPSHOT", "@@GLOBAL.SHOAL_DEFAULT_PLACEMENT",
}

// settingFacts are variables that Shoal overrides on the connections that run its fragments. A connection that relays a
// statement has the client's values.
var settingFacts = []string{
	"@@CHARACTER_SET_RESULTS", "@@SQL_SELECT_LIMIT", "@@MAX_EXECUTION_TIME",
}

// IsClientFact reports whether only Shoal knows the value of a function or @@variable.
func IsClientFact(name string) bool { return slices.Contains(clientFacts, name) }

// IsSettingFact reports whether a plan must take the value of an @@variable from the [Client].
func IsSettingFact(name string) bool { return slices.Contains(settingFacts, name) }

// IsLocal reports whether a call depends on state in Shoal, so that no node can evaluate it.
func IsLocal(call *Call) bool {
	return IsClientFact(call.Name) || IsSettingFact(call.Name) ||
		slices.Contains([]string{"@", ":=", "RAND", keepIf}, call.Name)
}

// ClientFact returns the call that reads one of the [Client]'s facts.
func ClientFact(name string, t types.Type) *Call {
	return &Call{Name: name, Type: t, Volatility: Stable, NewKernel: func() Kernel {
		return func(ctx *Context, out *types.Vector, _ []*types.Vector, rows types.Sel) error {
			fill(out, rows, ctx.Client.Fact(name))
			return nil
		}
	}}
}

func fill(out *types.Vector, rows types.Sel, value types.Value) {
	for _, i := range rows {
		out.Set(i, value)
	}
}

// SetLastInsertID returns the call LAST_INSERT_ID(expr).
func SetLastInsertID() *Call {
	t := types.UintType
	return &Call{
		Name: "LAST_INSERT_ID", Type: t, ArgTypes: []types.Type{t}, Volatility: Effectful,
		NewKernel: eachRow(func(r *row) {
			r.setInt(r.int(0))
			if r.isNull(0) {
				r.setInt(0)
				r.setNull()
			}
			r.ctx.Client.SetLastInsertID(uint64(r.out.Ints[r.i]))
		}),
	}
}

// ReadVariable returns the call that reads a user variable. As in MySQL, its type is the one that the
// variable has when the statement starts. changing says that the statement also assigns variables.
func ReadVariable(name string, current types.Type, changing bool, s *Settings) *Call {
	t := current
	if t.Kind == types.Numeric {
		t = types.DecimalType(types.MaxPrecision, types.MaxScale)
		t.Traits = types.Unrounded | types.OwnScale
	}
	return ReadVariableAs(name, t, changing, s)
}

// ReadVariableAs is [ReadVariable] for a reader that wants the value in a type of its own.
func ReadVariableAs(name string, t types.Type, changing bool, s *Settings) *Call {
	call := &Call{Name: "@", Option: name, Type: t, Volatility: Stable, NewKernel: func() Kernel {
		return func(ctx *Context, out *types.Vector, _ []*types.Vector, rows types.Sel) error {
			value := ctx.Client.UserVariable(name)
			if value.Null || value.Type.Kind == t.Kind {
				fill(out, rows, value)
				return nil
			}
			conversion, err := Convert(value.Type, t, s)
			if err != nil || conversion == nil {
				return sqlerr.Unsupported("a user variable that changes from %s to %s in a statement", t, value.Type)
			}
			return conversion.NewKernel()(ctx, out, []*types.Vector{types.ConstVector(value)}, rows)
		}
	}}
	if changing {
		call.Volatility = Effectful
	}
	return call
}

// AssignVariable returns the call @name := value.
func AssignVariable(name string, value types.Type) *Call {
	return &Call{
		Name: ":=", Option: name, Type: value, ArgTypes: []types.Type{value}, Volatility: Effectful,
		NewKernel: func() Kernel {
			return func(ctx *Context, out *types.Vector, args []*types.Vector, rows types.Sel) error {
				out.CopyRows(args[0], rows)
				ctx.Client.SetUserVariable(name, args[0].Value(rows[len(rows)-1]))
				return nil
			}
		},
	}
}
