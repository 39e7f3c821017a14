package stmt

import (
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/vars"
)

// UserVariable returns the value of @name. The name is in lower case.
func (c *Context) UserVariable(name string) types.Value { return c.Vars.User(name) }

// SetUserVariable assigns a copy of the value to @name. The name is in lower case.
func (c *Context) SetUserVariable(name string, value types.Value) { c.Vars.SetUser(name, value) }

// SetLastInsertID sets what LAST_INSERT_ID() returns.
func (c *Context) SetLastInsertID(id uint64) { c.Vars.SetLastInsertID(id) }

// Fact returns the value of a function that describes the session, named in upper case, or NULL if there is no such
// function.
func (c *Context) Fact(function string) types.Value {
	switch function {
	case "CONNECTION_ID":
		return types.UintValue(uint64(c.ID))
	case "LAST_INSERT_ID":
		return types.UintValue(c.Vars.LastInsertID())
	case "ROW_COUNT":
		return types.IntValue(c.Vars.RowCount)
	case "FOUND_ROWS":
		return types.IntValue(int64(c.Vars.FoundRows))
	case "USER", "SESSION_USER", "SYSTEM_USER":
		if c.Host == "127.0.0.1" || c.Host == "::1" {
			return vars.SystemText(c.User + "@localhost") // as MySQL spells it, and so as a stored program sees it
		}
		return vars.SystemText(c.User + "@" + c.Host)
	case "CURRENT_USER":
		return vars.SystemText(c.Account.User + "@" + c.Account.Host)
	case "CURRENT_ROLE":
		if rights, err := c.Rights(); err == nil {
			return vars.SystemText(rights.CurrentRole())
		}
	case "DATABASE", "SCHEMA":
		name := vars.SystemText(c.Database())
		name.Null = c.Database() == ""
		return name
	}
	if name, ok := strings.CutPrefix(function, "@@"); ok {
		if value, ok := c.SystemVariable(strings.ToLower(name)); ok {
			return value
		}
	}
	return types.NullValue(types.NullType)
}

// SystemVariable returns a variable, named in lower case, if a node's connection may not have the client's value of it.
func (c *Context) SystemVariable(name string) (value types.Value, ok bool) {
	s := c.Settings
	switch name {
	case "warning_count":
		return types.UintValue(c.Diagnostics.Previous().All), true
	case "error_count":
		return types.UintValue(c.Diagnostics.Previous().Errors), true
	case "last_insert_id", "identity":
		return c.Fact("LAST_INSERT_ID"), true
	case "pseudo_thread_id":
		return c.Fact("CONNECTION_ID"), true
	case "character_set_client":
		return vars.SystemText(s.ClientCharset()), true
	case "character_set_results":
		literal := s.Relay.Variable(name)
		value = vars.SystemText(strings.Trim(literal, "'"))
		value.Null = literal == "NULL"
		return value, true
	case "sql_auto_is_null":
		return switchValue(s.AutoIsNull), true
	case "sql_log_bin":
		return switchValue(s.Relay.SQLLogBin()), true
	case "sql_select_limit":
		return types.UintValue(s.SelectLimit), true
	case "max_execution_time":
		return types.UintValue(uint64(s.TimeLimit.Milliseconds())), true
	case "max_connections", "global.max_connections":
		return types.UintValue(uint64(c.Clients.Limit())), true
	case "max_user_connections":
		return types.UintValue(uint64(c.Clients.LimitOf(c.Accounts.Current().Named(c.Login.Account)))), true
	case "global.max_user_connections":
		return types.UintValue(uint64(c.Clients.LimitOf(nil))), true
	case "net_read_timeout":
		return types.UintValue(uint64(s.ReadTimeout.Seconds())), true
	case "net_write_timeout":
		return types.UintValue(uint64(s.WriteTimeout.Seconds())), true
	case "wait_timeout":
		return types.UintValue(uint64(s.IdleTimeout.Seconds())), true
	}
	return c.Vars.OwnValue(c.Catalog.Variables(), name)
}

func switchValue(on bool) types.Value {
	if on {
		return types.IntValue(1)
	}
	return types.IntValue(0)
}
