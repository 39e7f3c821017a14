package vars

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/types"
)

// Own is a system variable that Shoal keeps itself, so that no node has it.
type Own struct {
	// values lists the allowed values, the default first. A number has only its default here.
	values []string
	// least is the least value of a variable that is a number, and 0 for the others.
	least uint64
}

// The names of Shoal's own variables.
const (
	Autocommit       = "autocommit"
	DefaultPlacement = "shoal_default_placement"
	QueryMemory      = "shoal_query_memory"
	ReadFrom         = "shoal_read_from"
	SnapshotMode     = "shoal_snapshot"
)

// OwnVariables has them by name. The global values of all but autocommit are in the catalog.
var OwnVariables = map[string]*Own{
	Autocommit:               {values: []string{"ON", "OFF"}},
	DefaultPlacement:         {values: []string{"single", "sharded"}},
	QueryMemory:              {values: []string{strconv.Itoa(256 << 20)}, least: 1 << 10},
	ReadFrom:                 {values: []string{"primary", "replica"}},
	SnapshotMode:             {values: []string{"default", "strict", "off"}},
	catalog.MoveRateVariable: {values: []string{catalog.DefaultMoveRate}, least: 1},
}

// Default returns the value that the variable has until it is set.
func (o *Own) Default() string { return o.values[0] }

// Accept returns a value in the variable's own spelling, and whether it is allowed.
func (o *Own) Accept(given string) (string, bool) {
	if o.least > 0 {
		n, err := strconv.ParseUint(given, 10, 63)
		return strconv.FormatUint(n, 10), err == nil && n >= o.least
	}
	at := slices.IndexFunc(o.values, func(value string) bool { return strings.EqualFold(value, given) })
	return o.values[max(at, 0)], at >= 0
}

// Global returns the global value of one of Shoal's own variables, given those that the catalog has.
func Global(globals map[string]string, name string) string {
	return cmp.Or(globals[name], OwnVariables[name].Default())
}

// Own returns the session's value of one of Shoal's own variables, as SHOW VARIABLES prints it.
func (v *Variables) Own(name string) string {
	if name == Autocommit && !v.Autocommit {
		return "OFF"
	}
	return Global(v.own, name)
}

// SetOwn sets the session's value of one of Shoal's own variables, other than autocommit.
func (v *Variables) SetOwn(name, value string) {
	v.own = maps.Clone(v.own)
	v.own[name] = value
}

// OwnValue returns @@name if that is one of Shoal's own variables. The name is in lower case, and may begin with
// "global.".
func (v *Variables) OwnValue(globals map[string]string, name string) (types.Value, bool) {
	name, global := strings.CutPrefix(name, "global.")
	switch {
	case OwnVariables[name] == nil || global && name == Autocommit:
		return types.Value{}, false
	case global:
		return typedValue(Global(globals, name)), true
	case name != Autocommit:
		return typedValue(v.Own(name)), true
	case v.Autocommit:
		return types.IntValue(1), true
	}
	return types.IntValue(0), true
}

func typedValue(text string) types.Value {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return types.UintValue(n)
	}
	return SystemText(text)
}

// SystemText returns text with the type of MySQL's system constants, such as USER().
func SystemText(text string) types.Value {
	return types.Value{
		Type:  types.StringType(len(text), types.Utf8mb3GeneralCI, types.SystemConstant),
		Bytes: []byte(text),
	}
}

// Scopes are the scopes of a system variable, apart from LOCAL, which means SESSION.
var Scopes = []string{"global", "persist", "persist_only", "session"}

// SplitScope splits the spelling of a system variable into its scope, if any, and its name, both in lower case.
func SplitScope(spelling string) (scope, name string) {
	spelling = strings.ToLower(spelling)
	scope, name, found := strings.Cut(spelling, ".")
	if scope == "local" {
		scope = "session"
	}
	if !found || !slices.Contains(Scopes, scope) {
		return "", spelling
	}
	return scope, name
}
