package admin

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
)

// These match the nodes' counters whose sum says something about the cluster. The work counters also have a value for
// one connection, which would be that of a pooled connection and so is not shown.
var (
	storageCounters = regexp.MustCompile(`^Innodb_(buffer_pool_(pages|bytes|read|write)|data_|log_|os_log_|pages_|` +
		`rows_|row_lock_(current_waits|waits|time$))`)
	workCounters = regexp.MustCompile(`^(Handler_|Created_tmp_|Select_|Sort_|Open|Table_|Slow_queries)`)
)

func (s *Shower) correctStatus(c *stmt.Context, shown *shards.Result) error {
	client, global := &c.Client.Client, c.Text.Is(1, "GLOBAL")
	if global {
		client = nil
	}
	values := c.Clients.Status(client)
	isSummed := func(row shards.Row) bool {
		return storageCounters.Match(row[0]) || global && workCounters.Match(row[0])
	}
	if slices.ContainsFunc(shown.Rows, isSummed) {
		rows, err := s.Views.FetchEverywhere(c.Ctx, "SHOW GLOBAL STATUS")
		if err != nil {
			return err
		}
		for _, row := range rows {
			if !isSummed(row) {
				continue
			}
			sum, _ := values[row.Text(0)].(uint64)
			// A gauge that InnoDB computes as a difference can be negative for a moment, and then adds nothing.
			var count uint64
			if row.Scan(nil, &count) == nil {
				sum += count
			}
			values[row.Text(0)] = sum
		}
	}
	// The node has all of these names, and has applied the statement's LIKE to them.
	shown.Rows = slices.DeleteFunc(shown.Rows, func(row shards.Row) bool { return values[row.Text(0)] == nil })
	for _, row := range shown.Rows {
		row[1] = fmt.Append([]byte{}, values[row.Text(0)])
	}
	return nil
}

func correctVariables(c *stmt.Context, shown *shards.Result) error {
	global := c.Text.Is(1, "GLOBAL")
	values := map[string]string{"max_connections": strconv.Itoa(c.Clients.Limit())}
	if !c.Nodes.HasGTIDs() {
		values["gtid_mode"] = "OFF" // a permissive mode would make mysqldump ask for a position
	} else if err := correctLogVariables(c, shown); err != nil {
		return err
	}
	if global {
		values["max_user_connections"] = strconv.Itoa(c.Clients.LimitOf(nil))
	} else {
		words := map[bool]string{false: "OFF", true: "ON"}
		values["sql_auto_is_null"] = words[c.Settings.AutoIsNull]
		values["sql_log_bin"] = words[c.Settings.Relay.SQLLogBin()]
	}
	for name := range vars.OwnVariables {
		values[name] = c.Vars.Own(name)
		if global {
			values[name] = vars.Global(c.Catalog.Variables(), name)
		}
	}
	missing := maps.Clone(vars.OwnVariables)
	for _, row := range shown.Rows {
		name := row.Text(0)
		if value, ok := values[name]; ok {
			row[1] = []byte(value)
		} else if value, ok := c.SystemVariable(name); ok && !global && !value.Null {
			row[1] = value.AppendText([]byte{})
		}
		delete(missing, name)
	}
	for name := range missing {
		shown.Rows = append(shown.Rows, shards.Row{[]byte(name), []byte(values[name])})
	}
	slices.SortStableFunc(shown.Rows, func(a, b shards.Row) int { return bytes.Compare(a[0], b[0]) })
	return nil
}
