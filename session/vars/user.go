package vars

import (
	"maps"
	"slices"
	"sync"

	"github.com/shoal-sql/shoal/internal/types"
)

// Variables is the client's variables that no node keeps for it: user variables, Shoal's own system variables, and
// the results of its last statement.
type Variables struct {
	Autocommit bool
	// RowCount and FoundRows are what ROW_COUNT() and FOUND_ROWS() return.
	RowCount  int64
	FoundRows uint64
	// LogFormat is the format description that a BINLOG statement has last given, or nil.
	LogFormat []byte
	// own holds the session's values of Shoal's own variables. It is copied before a change.
	own map[string]string

	// mu guards what the goroutines of a running query may read or assign.
	mu           sync.Mutex
	user         map[string]types.Value
	lastInsertID uint64
}

// Reset gives the variables the values of a new session, given the global values of Shoal's own variables.
func (v *Variables) Reset(globals map[string]string) {
	v.Autocommit, v.FoundRows, v.LogFormat, v.own = true, 0, nil, globals
	v.user, v.lastInsertID = map[string]types.Value{}, 0
}

// User returns the value of @name. The name is in lower case.
func (v *Variables) User(name string) types.Value {
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, ok := v.user[name]; ok {
		return value
	}
	return types.NullValue(types.StringType(0, types.Binary, types.Implicit))
}

// IsSet reports whether @name was ever assigned. One that was not has no type.
func (v *Variables) IsSet(name string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, ok := v.user[name]
	return ok
}

// UserNames returns the names of the user variables that have been assigned.
func (v *Variables) UserNames() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.user))
}

// SetUser assigns a copy of the value to @name. The name is in lower case.
func (v *Variables) SetUser(name string, value types.Value) {
	value = asUserVariable(value)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.user[name] = value
}

// LastInsertID returns what LAST_INSERT_ID() returns.
func (v *Variables) LastInsertID() uint64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.lastInsertID
}

// SetLastInsertID sets what LAST_INSERT_ID() returns.
func (v *Variables) SetLastInsertID(id uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.lastInsertID = id
}

// asUserVariable converts a value to one of the four types that a variable can have: integer,
// decimal, double and string.
func asUserVariable(v types.Value) types.Value {
	const latin1, maxScale, maxPrecision = 8, 30, 65
	stored := types.Value{Null: v.Null}
	collation := v.Type.Collation
	switch kind := v.Type.Kind; {
	case kind.IsInteger():
		stored.Type, stored.Int = types.UintType, v.Int
		if kind == types.Int {
			stored.Type = types.IntType
		}
		return stored
	case kind == types.Numeric:
		// The digits that a quotient hides become visible.
		scale := min(max(v.Decimal.Scale(), int(v.Type.Scale)), maxScale)
		stored.Type = types.DecimalType(maxPrecision, scale)
		stored.Decimal = v.Decimal.Round(scale, types.HalfAwayFromZero)
		return stored
	case kind.IsNumber():
		stored.Type, stored.Float = types.DoubleType, v.Float
		return stored
	case kind.IsTemporal():
		collation = latin1
	case kind == types.JSON:
		collation = types.Utf8mb4Bin
	case !kind.IsText():
		collation = types.Binary
	}
	if !v.Null {
		stored.Bytes = v.AppendText([]byte{})
	}
	stored.Type = types.StringType(len(stored.Bytes), collation, types.Implicit)
	return stored
}

// TypedNull returns SQL for a NULL that gives a user variable one of those four types.
func TypedNull(t types.Type) string {
	if t.Kind == types.String && t.Collation != types.Binary {
		return "CAST(NULL AS CHAR CHARACTER SET " + t.Collation.Charset() + ") COLLATE " + t.Collation.Name()
	}
	return "CAST(NULL AS " + map[types.Kind]string{
		types.Int: "SIGNED", types.Uint: "UNSIGNED", types.Numeric: "DECIMAL", types.Double: "DOUBLE",
		types.String: "BINARY",
	}[t.Kind] + ")"
}
