package admin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// ShowLogStatus answers SHOW BINARY LOG STATUS, and SHOW MASTER STATUS as older libraries spell it.
func ShowLogStatus(c *stmt.Context) error {
	if err := checkLogStatement(c, "STATUS"); err != nil {
		return err
	}
	status, err := c.LogStatus()
	if err != nil {
		return err
	}
	return c.ReplyRows(&shards.Result{
		Columns: []wire.Column{
			c.TextColumn("File", 512), sizeColumn("Position"), c.TextColumn("Binlog_Do_DB", 255),
			c.TextColumn("Binlog_Ignore_DB", 255), c.TextColumn("Executed_Gtid_Set", len(status.Executed)),
		},
		Rows: []shards.Row{{
			[]byte(status.File), strconv.AppendUint(nil, uint64(status.Position), 10), {}, {},
			append([]byte{}, status.Executed...),
		}},
	})
}

// ShowLogs answers SHOW BINARY LOGS.
func ShowLogs(c *stmt.Context) error {
	if err := checkLogStatement(c, "LOGS"); err != nil {
		return err
	}
	status, err := c.LogStatus()
	if err != nil {
		return err
	}
	size := strconv.AppendUint(nil, uint64(status.Position), 10)
	return c.ReplyRows(&shards.Result{
		Columns: []wire.Column{c.TextColumn("Log_name", 255), sizeColumn("File_size"), c.TextColumn("Encrypted", 3)},
		Rows:    []shards.Row{{[]byte(status.File), size, []byte("No")}},
	})
}

func checkLogStatement(c *stmt.Context, lastWord string) error {
	if after := c.Text.Find(0, lastWord) + 1; after != len(c.Text.Tokens) {
		return c.Text.SyntaxError(after)
	}
	return c.RequireAny("SUPER", "REPLICATION CLIENT")
}

func sizeColumn(name string) wire.Column {
	return wire.Column{
		Name: name, Type: mysql.MYSQL_TYPE_LONGLONG, Collation: uint16(types.Binary), Length: 21,
		Flags: mysql.NOT_NULL_FLAG | mysql.UNSIGNED_FLAG | mysql.BINARY_FLAG | mysql.NUM_FLAG,
	}
}

// ShowReplicaStatus answers that the cluster replicates from nothing. A node supplies the columns.
func ShowReplicaStatus(c *stmt.Context) error {
	shown, err := c.Fetch(shards.MetadataStore, string(c.Text.SQL))
	if err != nil {
		return err
	}
	return c.ReplyRows(&shards.Result{Columns: shown.Columns})
}

// correctLogVariables gives SHOW VARIABLES the cluster's GTID sets. Reading them takes all nodes, so a statement that
// does not want them must not depend on that.
func correctLogVariables(c *stmt.Context, shown *shards.Result) (err error) {
	isSet := func(row shards.Row) bool { return stmt.IsGTIDSet(row.Text(0)) }
	sets := slices.DeleteFunc(slices.Clone(shown.Rows), func(row shards.Row) bool { return !isSet(row) })
	text, where := c.Text, c.Text.Find(0, "WHERE")
	if len(sets) > 0 && where >= 0 && !namesValue(c, where) {
		condition := string(text.Append(nil, where+1, len(text.Tokens)))
		sets, err = rowsWhere(c, &shards.Result{Columns: shown.Columns, Rows: sets}, condition)
	}
	if err != nil || len(sets) == 0 {
		return err
	}
	status, err := c.LogStatus()
	switch {
	case err == nil:
		for _, row := range sets {
			row[1] = append([]byte{}, stmt.GTIDSet(status, row.Text(0))...)
		}
	case where < 0 && text.Find(0, "LIKE") < 0: // drivers list all variables as they connect
		c.Warn(sqlerr.From(err).AsWarning())
		shown.Rows, err = slices.DeleteFunc(shown.Rows, isSet), nil
	}
	return err
}

func namesValue(c *stmt.Context, from int) bool {
	for i := from; i < len(c.Text.Tokens); i++ {
		if c.Text.IsName(i) && strings.EqualFold(c.Text.Name(i), "Value") {
			return true
		}
	}
	return false
}
