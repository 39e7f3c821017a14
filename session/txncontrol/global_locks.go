package txncontrol

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// FlushWithReadLock answers FLUSH TABLES ... WITH READ LOCK, whose list of tables may be empty.
func FlushWithReadLock(c *stmt.Context, list lex.Span) error {
	if c.Txn.Locks.HasLockedTables() {
		return sqlerr.New(mysql.ER_LOCK_OR_ACTIVE_TRANSACTION,
			"Can't execute the given command because you have active locked tables or an active transaction")
	}
	if !list.Empty() {
		return lockForReading(c, list)
	}
	if err := c.Txn.Locks.LockForReading(c.Ctx, noJobIsPartDone, c.Transactions.AwaitRecovery); err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

func lockForReading(c *stmt.Context, list lex.Span) error {
	input, tables := c.Input(), map[schema.Name]mdl.Access{}
	for _, item := range input.Split(list) {
		name, next, err := input.TableName(item.From)
		if err == nil && next != item.To {
			err = input.SyntaxError(next)
		}
		if err != nil {
			return err
		}
		tables[name] = mdl.Read
	}
	return lockTables(c, tables)
}

// noJobIsPartDone is an [mdl.Settled]. A move changes nothing that clients see until its cut-over.
func noJobIsPartDone(ctx context.Context, db catalog.Store) (bool, error) {
	unfinished, err := jobs.Unfinished(ctx, db)
	return !slices.ContainsFunc(unfinished, func(r *jobs.Record) bool { return !r.Phase.IsMoving() }), err
}

// LockInstance answers LOCK INSTANCE FOR BACKUP.
func LockInstance(c *stmt.Context) error {
	w := words{c.Text, 2}
	if !w.skip("FOR", "BACKUP") || w.end() != nil {
		return w.SyntaxError(w.at)
	}
	c.Txn.Locks.Timeout = c.Settings.LockTimeout
	if err := c.Txn.Locks.LockForBackup(c.Ctx, noJobIsPartDone); err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

// UnlockInstance answers UNLOCK INSTANCE.
func UnlockInstance(c *stmt.Context) error {
	if err := (&words{c.Text, 2}).end(); err != nil {
		return err
	}
	c.Txn.Locks.UnlockBackup()
	return c.ReplyOK(wire.OK{})
}
