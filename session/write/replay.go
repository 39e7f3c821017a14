package write

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/binlog/replay"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Replay answers BINLOG.
func (r *Runner) Replay(c *stmt.Context) error {
	switch {
	case c.Text.Kind(1) != lex.String:
		return c.Text.SyntaxError(1)
	case c.Text.Kind(2) != lex.End:
		return c.Text.SyntaxError(2)
	case !c.Nodes.Dialect().Features().ReadableBinlog:
		return sqlerr.Unsupported("BINLOG on %s", c.Nodes.Dialect().Name())
	case c.Settings.Relay.Variable("rbr_exec_mode") == "'IDEMPOTENT'":
		return sqlerr.Unsupported("BINLOG with rbr_exec_mode = IDEMPOTENT")
	}
	encoded, err := c.Text.Value(1, c.Settings.Charsets)
	if err != nil {
		return err
	}
	changes, format, err := replay.Parse(string(encoded.Bytes), c.Vars.LogFormat)
	if err == nil && c.Vars.LogFormat == nil {
		err = lendFormat(c, format)
	}
	if err != nil {
		return err
	}
	if c.Vars.LogFormat = format; len(changes) > 0 {
		err = r.replayAll(c, changes)
	}
	if err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

// lendFormat prepares the client's connection to the node of the single tables for the events that are passed on to it.
// A node takes a format only between transactions, so this cannot wait until one is needed.
func lendFormat(c *stmt.Context, format replay.Format) error {
	if c.Txn.Open() {
		return sqlerr.New(mysql.ER_VARIABLE_NOT_SETTABLE_IN_TRANSACTION,
			"The system variable gtid_next cannot be set when there is an ongoing transaction.")
	}
	_, err := c.Fetch(shards.SingleTables, format.SQL())
	if sqlerr.Is(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR) {
		return nil // only some tables need it
	}
	if err == nil {
		c.Pinned.KeepLogFormat()
		_, err = c.Fetch(shards.SingleTables, "SET gtid_next = AUTOMATIC") // the format has unset it
	}
	return err
}

func (r *Runner) replayAll(c *stmt.Context, changes []replay.Change) error {
	for _, change := range changes {
		if err := lockReplayed(withKeyChecksOf(c, change), change); err != nil {
			return err
		}
	}
	snapshot := c.Snapshot()
	return c.Atomically(func() error {
		for _, change := range changes {
			w := r.newWriter(withKeyChecksOf(c, change), snapshot)
			if err := w.Replay(c.Ctx, snapshot.Table(change.Table), change); err != nil {
				return err
			}
		}
		return nil
	})
}

func withKeyChecksOf(c *stmt.Context, change replay.Change) *stmt.Context {
	checks := map[string]string{"foreign_key_checks": "0"}
	if change.ChecksKeys {
		checks["foreign_key_checks"] = "1"
	}
	return c.WithSettings(c.Settings.WithRelay(c.Settings.Relay.WithVariables(checks)))
}

// lockReplayed locks the tables of a change that the account may make.
func lockReplayed(c *stmt.Context, change replay.Change) error {
	name := change.Table
	rights, err := c.Rights()
	if err == nil {
		err = rights.AuthorizeReplay(c.Ctx, change.Verb(), name)
	}
	if err == nil {
		err = c.Catalog.Snapshot().CheckWritable(name.Database)
	}
	var snapshot *schema.Snapshot
	if err == nil {
		snapshot, err = lockWritten(c, name)
	}
	switch {
	case err != nil:
		return err
	case c.IsTemporary(name):
		return sqlerr.Unsupported("BINLOG while a temporary table hides %s", name)
	case snapshot.Table(name) == nil || snapshot.Table(name).View != "":
		return sqlerr.New(mysql.ER_NO_SUCH_TABLE, "Table '%s' doesn't exist", name)
	}
	return nil
}
