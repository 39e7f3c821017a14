package interpreter

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// signal runs SIGNAL or RESIGNAL. An error joins the diagnostics area when it is handled or reaches the client.
func (f *frame) signal(s *routine.Signal) error {
	var raised sqlerr.Warning
	var earlier []sqlerr.Warning
	if s.Again {
		if len(f.handling) == 0 {
			return sqlerr.New(mysql.ER_RESIGNAL_WITHOUT_ACTIVE_HANDLER, "RESIGNAL when handler not active")
		}
		area := f.handling[len(f.handling)-1]
		raised, earlier = area.conditions[area.handled], slices.Clone(area.conditions)
		if s.State == "" {
			earlier = slices.Delete(earlier, area.handled, area.handled+1)
		}
	}
	if s.State != "" {
		raised = userCondition(s.State, raised.Message)
	}
	items := sqlerr.Items{}
	if raised.Items != nil {
		maps.Copy(items, *raised.Items)
	}
	if len(s.Items) > 0 || s.State != "" {
		raised.Items = &items
	}
	for _, item := range s.Items {
		if err := f.setItem(&raised, item); err != nil {
			return err
		}
	}
	f.conditions.AddAll(earlier, 0)
	if raised.Level == "Error" {
		return raised.AsError()
	}
	f.conditions.Add(raised)
	f.c.Vars.RowCount = 0
	return nil
}

// userCondition returns the condition that a SQLSTATE stands for. It keeps a message that is not empty.
func userCondition(state, message string) sqlerr.Warning {
	c := sqlerr.Warning{Level: "Error", Code: mysql.ER_SIGNAL_EXCEPTION, State: state, Message: message}
	kind := "exception"
	switch {
	case strings.HasPrefix(state, "01"):
		c.Level, c.Code, kind = "Warning", mysql.ER_SIGNAL_WARN, "warning"
	case strings.HasPrefix(state, "02"):
		c.Code, kind = mysql.ER_SIGNAL_NOT_FOUND, "not found"
	}
	if message == "" {
		c.Message = "Unhandled user-defined " + kind + " condition"
	}
	return c
}

func (f *frame) setItem(c *sqlerr.Warning, item routine.SignalItem) error {
	const wrongValue = "Variable '%s' can't be set to the value of '%s'"
	v, err := f.evaluate(item.Value, asText)
	switch {
	case err != nil:
		return err
	case v.Null:
		return sqlerr.New(mysql.ER_WRONG_VALUE_FOR_VAR, wrongValue, item.Name, "NULL")
	}
	text := string(v.AppendText(nil))
	if v.Type.Kind.IsText() && v.Type.Collation != types.Binary {
		text = string(types.Transcode(v.Bytes, v.Type.Collation, types.Utf8mb4Default))
	}
	if item.Name == "MYSQL_ERRNO" {
		code, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // anything else counts as 0
		code = math.Round(code)
		if code < 1 || code > math.MaxUint16 {
			return sqlerr.New(mysql.ER_WRONG_VALUE_FOR_VAR, wrongValue, item.Name, text)
		}
		c.Code = uint16(code)
		return nil
	}
	text, err = f.fitItem(item.Name, text)
	if item.Name == "MESSAGE_TEXT" {
		c.Message = text
	} else {
		(*c.Items)[item.Name] = text
	}
	return err
}

// fitItem cuts a text to the length that an item may have, or fails in strict mode.
func (f *frame) fitItem(name, text string) (string, error) {
	longest, characters := 64, []rune(text)
	if name == "MESSAGE_TEXT" {
		longest = 128
	}
	switch {
	case len(characters) <= longest:
		return text, nil
	case f.isStrict():
		return "", sqlerr.New(mysql.ER_COND_ITEM_TOO_LONG, "Data too long for condition item '%s'", name)
	}
	f.conditions.Add(sqlerr.New(mysql.WARN_COND_ITEM_TRUNCATED, "Data truncated for condition item '%s'", name).
		AsWarning())
	return string(characters[:longest]), nil
}
