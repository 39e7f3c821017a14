package interpreter

import (
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

var errNoStackedArea = &sqlerr.Error{
	Code: 3004, State: "0Z002", Message: "GET STACKED DIAGNOSTICS when handler not active",
}

// getDiagnostics runs GET DIAGNOSTICS. As in MySQL, its own failure only adds a condition.
func (f *frame) getDiagnostics(g *routine.GetDiagnostics) error {
	area := &stackedArea{conditions: f.conditions.List(), rowCount: f.c.Vars.RowCount}
	if g.Stacked {
		if len(f.handling) == 0 {
			return errNoStackedArea
		}
		area = f.handling[len(f.handling)-1]
	}
	current := f.conditions
	f.conditions = new(vars.Diagnostics)
	f.conditions.Clear(f.settings().MaxWarnings)
	err := f.readArea(g, area)
	current.AddAll(f.conditions.List(), 0)
	f.conditions = current
	if err != nil && !f.isFatal(err) {
		current.Add(sqlerr.From(err).AsCondition())
		err = nil
	}
	f.c.Vars.RowCount = 0
	return err
}

func (f *frame) readArea(g *routine.GetDiagnostics, area *stackedArea) error {
	var condition sqlerr.Warning
	if g.Number != nil {
		v, err := f.evaluate(g.Number, asText)
		if err != nil {
			return err
		}
		number, _ := strconv.Atoi(string(v.AppendText(nil))) // anything else is no condition's number
		if v.Null || number < 1 || number > len(area.conditions) {
			return sqlerr.New(mysql.ER_DA_INVALID_CONDITION_NUMBER, "Invalid condition number")
		}
		condition = area.conditions[number-1]
	}
	for _, item := range g.Items {
		var v types.Value
		switch item.Name {
		case "NUMBER":
			v = types.IntValue(int64(len(area.conditions)))
		case "ROW_COUNT":
			v = types.IntValue(area.rowCount)
		case "MYSQL_ERRNO":
			v = types.UintValue(uint64(condition.Code))
		default:
			v = vars.SystemText(textItem(condition, item.Name))
		}
		if err := f.assign(item.To, value{Value: v}); err != nil {
			return err
		}
	}
	return nil
}

func textItem(c sqlerr.Warning, name string) string {
	state := c.SQLState()
	// The standard reserves the classes that begin with these characters.
	isStandard := strings.ContainsAny(state[:1], "01234ABCDEFGH")
	switch {
	case name == "MESSAGE_TEXT":
		return c.Message
	case name == "RETURNED_SQLSTATE":
		return state
	case c.Items != nil:
		return (*c.Items)[name]
	case name == "CLASS_ORIGIN" && isStandard, name == "SUBCLASS_ORIGIN" && (isStandard || state[2:] == "000"):
		return "ISO 9075"
	case name == "CLASS_ORIGIN", name == "SUBCLASS_ORIGIN":
		return "MySQL"
	}
	return ""
}
