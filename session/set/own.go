package set

import (
	"cmp"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// ownAssignment is an accepted value for one of Shoal's own variables.
type ownAssignment struct {
	name, value string
	global      bool
}

func (s *statement) addOwn(scope, name string, value lex.Span) error {
	global := scope != "" && scope != "session"
	if global && name == vars.Autocommit {
		return s.c.Refuse("SET GLOBAL autocommit")
	}
	if global {
		if err := s.c.RequireAny("SUPER", "SYSTEM_VARIABLES_ADMIN"); err != nil {
			return err
		}
	}
	given, err := s.ownValue(name, global, value)
	if err != nil {
		return err
	}
	accepted, ok := vars.OwnVariables[name].Accept(given)
	if !ok {
		return sqlerr.New(mysql.ER_WRONG_VALUE_FOR_VAR,
			"Variable '%s' can't be set to the value of '%.200s'", name, given)
	}
	s.own = append(s.own, ownAssignment{name, accepted, global})
	return nil
}

// ownValue returns the text of the value that is given to a variable.
func (s *statement) ownValue(name string, global bool, value lex.Span) (string, error) {
	switch text, lone := s.text, value.To == value.From+1; {
	case lone && text.Is(value.From, "DEFAULT") && global:
		return vars.OwnVariables[name].Default(), nil
	case lone && text.Is(value.From, "DEFAULT"):
		return vars.Global(s.c.Catalog.Variables(), name), nil
	case lone && text.IsName(value.From) && !text.IsAny(value.From, "TRUE", "FALSE"):
		return text.Name(value.From), nil
	}
	computed, err := s.evaluate(value)
	kind := computed.Type.Kind
	switch {
	case err != nil:
		return "", err
	case kind.IsNumber() && !kind.IsInteger():
		return "", sqlerr.New(mysql.ER_WRONG_TYPE_FOR_VAR, "Incorrect argument type to variable '%s'", name)
	case computed.Null:
		return "NULL", nil
	}
	given := string(computed.AppendText(nil))
	if name == vars.Autocommit && kind.IsInteger() {
		return cmp.Or(map[string]string{"0": "OFF", "1": "ON"}[given], given), nil
	}
	return given, nil
}

func assignOwn(c *stmt.Context, assignments []ownAssignment) (err error) {
	for _, a := range assignments {
		switch {
		case a.global:
			err = c.Locks.Configure(c.Ctx, func(change *mdl.Change) error {
				return change.SetVariable(c.Ctx, a.name, a.value)
			})
		case a.name == vars.Autocommit:
			err = setAutocommit(c, a.value == "ON")
		default:
			c.Vars.SetOwn(a.name, a.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// setAutocommit commits the open transaction if it switches autocommit on.
func setAutocommit(c *stmt.Context, on bool) error {
	if on && !c.Vars.Autocommit {
		if err := c.CommitAndUnlock(); err != nil {
			return err
		}
	}
	c.Vars.Autocommit = on
	return nil
}
