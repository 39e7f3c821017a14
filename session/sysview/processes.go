package sysview

import (
	"fmt"

	"github.com/shoal-sql/shoal/session/stmt"
)

// Processes returns the rows of the process list that the statement's account may see. A nil field is NULL.
func Processes(c *stmt.Context) (rows [][]*string) {
	for _, p := range c.Clients.Processes(c.Ctx, c.Warn) {
		if p.User != c.User && c.RequireAny("PROCESS") != nil {
			continue
		}
		var database *string
		if p.Database != "" {
			database = &p.Database
		}
		command, state := "Sleep", ""
		if p.SQL != nil {
			command, state = "Query", "executing"
		} else if p.Dumps {
			command, state = "Binlog Dump GTID", "Sending binlog event to replica"
		}
		id, seconds := fmt.Sprint(p.ID), fmt.Sprint(p.Seconds)
		rows = append(rows, []*string{&id, &p.User, &p.Host, database, &command, &seconds, &state, p.SQL})
	}
	return rows
}

func processListQuery(c *stmt.Context) string {
	const text = " CHARACTER SET utf8mb4"
	return "SELECT * FROM " + TableOf([]string{
		"ID BIGINT UNSIGNED", "USER VARCHAR(32)" + text, "HOST VARCHAR(261)" + text, "DB VARCHAR(64)" + text,
		"COMMAND VARCHAR(16)" + text, "TIME INT", "STATE VARCHAR(64)" + text, "INFO MEDIUMTEXT" + text,
	}, Processes(c)) + " processes"
}
