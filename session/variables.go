package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/vexec"
)

// keptVariable is a variable that Shoal keeps itself.
type keptVariable struct {
	// values has the default first. Unless least is set, there are no others.
	values []string
	// least is the least value of a variable that is a number.
	least uint64
}

// keptVariables has them by name. The global values of all but autocommit are in the catalog.
var keptVariables = map[string]*keptVariable{
	"autocommit":              {values: []string{"ON", "OFF"}},
	"shoal_default_placement": {values: []string{"single", "sharded"}},
	"shoal_query_memory":      {values: []string{strconv.Itoa(256 << 20)}, least: 1 << 10},
	"shoal_snapshot":          {values: []string{"default", "strict", "off"}},
}

// accept returns a value as the variable has it.
func (v *keptVariable) accept(given string) (string, bool) {
	if v.least > 0 {
		n, err := strconv.ParseUint(given, 10, 63)
		return strconv.FormatUint(n, 10), err == nil && n >= v.least
	}
	at := slices.IndexFunc(v.values, func(value string) bool { return strings.EqualFold(value, given) })
	return v.values[max(at, 0)], at >= 0
}

func (v *keptVariable) value(text string) types.Value {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return types.UintValue(n)
	}
	return systemText(text)
}

// variable returns the session's value of a variable that Shoal keeps.
func (s *Session) variable(name string) string {
	if name == "autocommit" && !s.autocommit {
		return "OFF"
	} else if value, ok := s.kept[name]; ok {
		return value
	}
	return keptVariables[name].values[0]
}

func (s *Session) globalVariable(name string) string {
	return cmp.Or(s.engine.Catalog.Variables()[name], keptVariables[name].values[0])
}

// keptVariables returns all of them as SHOW VARIABLES prints them.
func (s *Session) keptVariables(global bool) map[string]string {
	values := map[string]string{}
	for name := range keptVariables {
		values[name] = s.variable(name)
		if global {
			values[name] = s.globalVariable(name)
		}
	}
	return values
}

// keptValue returns the value of @@name. The name is in lower case, and may begin with "global.".
func (s *Session) keptValue(name string) (types.Value, bool) {
	name, global := strings.CutPrefix(name, "global.")
	switch {
	case keptVariables[name] == nil || global && name == "autocommit":
		return types.Value{}, false
	case global:
		return keptVariables[name].value(s.globalVariable(name)), true
	case name != "autocommit":
		return keptVariables[name].value(s.variable(name)), true
	case s.autocommit:
		return types.IntValue(1), true
	}
	return types.IntValue(0), true
}

type keptAssignment struct {
	name, value string
	global      bool
}

func (s *Session) addKeptAssignment(
	ctx context.Context, list *assignments, scope, name string, text *lex.Text, from, to int,
) error {
	assignment := keptAssignment{name: name, global: scope != "" && scope != "session"}
	if assignment.global && name == "autocommit" {
		return s.refuse(ctx, text, "SET GLOBAL autocommit")
	}
	if assignment.global {
		if err := s.requireAny(ctx, "SUPER", "SYSTEM_VARIABLES_ADMIN"); err != nil {
			return err
		}
	}
	allowed, given := keptVariables[name], "NULL"
	switch lone := to == from+1; {
	case lone && text.Is(from, "DEFAULT") && assignment.global:
		given = allowed.values[0]
	case lone && text.Is(from, "DEFAULT"):
		given = s.globalVariable(name)
	case lone && text.IsName(from) && !text.Is(from, "TRUE") && !text.Is(from, "FALSE"):
		given = text.Name(from)
	default:
		value, err := s.evaluateTokens(ctx, text, from, to)
		if err != nil {
			return err
		} else if kind := value.Type.Kind; kind.IsNumber() && !kind.IsInteger() {
			return sqlerr.New(mysql.ER_WRONG_TYPE_FOR_VAR, "Incorrect argument type to variable '%s'", name)
		} else if !value.Null {
			given = string(value.AppendText(nil))
		}
		if on, err := strconv.ParseBool(given); err == nil && value.Type.Kind.IsInteger() && name == "autocommit" {
			given = map[bool]string{true: "ON", false: "OFF"}[on]
		}
	}
	var ok bool
	assignment.value, ok = allowed.accept(given)
	if !ok {
		return sqlerr.New(mysql.ER_WRONG_VALUE_FOR_VAR, "Variable '%s' can't be set to the value of '%.200s'",
			name, given)
	}
	list.kept = append(list.kept, assignment)
	return nil
}

func (s *Session) assignKept(ctx context.Context, assignments []keptAssignment) error {
	for _, a := range assignments {
		var err error
		switch {
		case a.global:
			err = s.engine.Locks.Change(ctx, func(change *mdl.Change) error {
				return change.SetVariable(ctx, a.name, a.value)
			})
		case a.name != "autocommit":
			s.kept = maps.Clone(s.kept) // it may be the catalog's
			s.kept[a.name] = a.value
		default:
			if a.value == "ON" && !s.autocommit {
				err = s.commit()
			}
			s.autocommit = a.value == "ON" && err == nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// budget returns the memory that a query of the client's may use.
func (s *Session) budget() vexec.Budget {
	limit, _ := strconv.ParseInt(s.variable("shoal_query_memory"), 10, 64) // it was accepted as a number
	return vexec.Budget{Limit: cmp.Or(s.engine.Tuning.Memory, limit), Shared: &s.engine.Memory}
}
