package admin

import (
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/query"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/sysview"
	"github.com/shoal-sql/shoal/shards"
)

func showProcessList(c *stmt.Context) error {
	const infoField, briefInfo = 7, 100
	full := c.Text.Is(1, "FULL", "PROCESSLIST") && len(c.Text.Tokens) == 3
	if !full && len(c.Text.Tokens) != 2 {
		return c.Refuse("this form of SHOW PROCESSLIST")
	}
	nullable := func(column wire.Column) wire.Column {
		column.Flags &^= mysql.NOT_NULL_FLAG
		return column
	}
	shown := &shards.Result{Columns: []wire.Column{
		numberColumn("Id", mysql.MYSQL_TYPE_LONGLONG, 22, mysql.NOT_NULL_FLAG),
		c.TextColumn("User", 32),
		c.TextColumn("Host", 255),
		nullable(c.TextColumn("db", 64)),
		c.TextColumn("Command", 16),
		numberColumn("Time", mysql.MYSQL_TYPE_LONG, 8, mysql.NOT_NULL_FLAG),
		nullable(c.TextColumn("State", 30)),
		nullable(c.TextColumn("Info", registry.MaxShownText)),
	}}
	for _, fields := range sysview.Processes(c) {
		row := make(shards.Row, len(fields))
		for i, field := range fields {
			if field == nil {
				continue
			}
			value := *field
			if i == infoField && !full {
				value = value[:types.Utf8mb4Default.CharOffset([]byte(value), briefInfo)]
			}
			row[i] = textField(c, value)
		}
		shown.Rows = append(shown.Rows, row)
	}
	return c.ReplyRows(shown)
}

// Killer answers KILL. It is safe for concurrent use.
type Killer struct{ Query *query.Runner }

// Kill answers KILL [QUERY | CONNECTION] id, for a client of any proxy.
func (k *Killer) Kill(c *stmt.Context) error {
	first := 1
	if c.Text.IsAny(1, "QUERY", "CONNECTION") {
		first++
	}
	value, err := k.Query.Evaluate(c, first, len(c.Text.Tokens))
	if err != nil {
		return err
	}
	var id uint64
	if !value.Null {
		id, _ = strconv.ParseUint(string(value.AppendText(nil)), 10, 64) // as in MySQL, what is no number is thread 0
	}
	code := uint16(mysql.ER_NO_SUCH_THREAD)
	if node, connection := registry.SplitNodeConnectionID(id); node >= 0 && node < len(c.Catalog.Snapshot().Nodes) {
		code, err = killOnNode(c, node, connection)
	} else if id <= math.MaxUint32 {
		code, err = c.Clients.Kill(c.Ctx, registry.KillOrder{
			ID:         uint32(id),
			OnlyQuery:  c.Text.Is(1, "QUERY"),
			User:       c.User,
			Privileged: c.RequireAny("SUPER", "CONNECTION_ADMIN") == nil,
		})
	}
	switch {
	case err != nil:
		return err
	case code == mysql.ER_NO_SUCH_THREAD:
		return sqlerr.New(code, "Unknown thread id: %d", id)
	case code != 0:
		return sqlerr.New(code, "You are not owner of thread %d", id)
	case id == uint64(c.ID):
		return sqlerr.Interrupted()
	}
	return c.ReplyOK(wire.OK{})
}

// killOnNode kills a connection that is no client's, such as one that was made to the node directly. It may be Shoal's
// own, so this takes the privileges to kill a system user's. It returns 0 or the number of MySQL's error.
func killOnNode(c *stmt.Context, node int, connection uint64) (code uint16, err error) {
	mayKill := c.RequireAny("SUPER", "CONNECTION_ADMIN") == nil && c.RequireAny("SYSTEM_USER") == nil
	switch {
	case connection > math.MaxUint32:
		return mysql.ER_NO_SUCH_THREAD, nil
	case !mayKill:
		return mysql.ER_KILL_DENIED_ERROR, nil
	}
	verb := "KILL "
	if c.Text.Is(1, "QUERY") {
		verb += "QUERY "
	}
	conns := c.Aside.NewConns()
	defer conns.Finish()
	_, err = conns.Fetch(c.Ctx, shards.On(node), verb+strconv.FormatUint(connection, 10))
	if sqlerr.Is(err, mysql.ER_NO_SUCH_THREAD) || sqlerr.Is(err, mysql.ER_KILL_DENIED_ERROR) {
		return sqlerr.From(err).Code, nil
	}
	return 0, err
}
