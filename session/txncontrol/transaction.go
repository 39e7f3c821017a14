// Package txncontrol runs the statements that begin and end transactions, savepoints, table locks and global locks.
package txncontrol

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// EndsTransaction reports whether a statement is a COMMIT or a ROLLBACK of the whole transaction.
func EndsTransaction(text *lex.Text) bool {
	return text.Is(0, "COMMIT") || text.Is(0, "ROLLBACK") && text.Find(0, "TO") < 0
}

// beginOptions are those of START TRANSACTION.
type beginOptions struct{ snapshot, readOnly, readWrite bool }

func readBegin(text *lex.Text) (o beginOptions, err error) {
	w := words{text, 0}
	if w.skip("BEGIN") {
		w.skip("WORK")
		return o, w.end()
	}
	w.skip("START", "TRANSACTION")
	for more := w.end() != nil; more; more = w.skip(",") {
		switch {
		case w.skip("WITH", "CONSISTENT", "SNAPSHOT"):
			o.snapshot = true
		case !o.readWrite && w.skip("READ", "ONLY"):
			o.readOnly = true
		case !o.readOnly && w.skip("READ", "WRITE"):
			o.readWrite = true
		default:
			return o, text.SyntaxError(w.at)
		}
	}
	return o, w.end()
}

// Begin answers BEGIN and START TRANSACTION.
func Begin(c *stmt.Context) error {
	given, err := readBegin(c.Text)
	if err != nil {
		return err
	}
	c.Txn.Locks.UnlockTables()
	if err := c.CommitAndUnlock(); err != nil {
		return err
	}
	options := c.TakeOptions()
	options.ReadOnly = given.readOnly || options.ReadOnly && !given.readWrite
	c.Txn.Begin(options)
	if given.snapshot {
		if err := takeSnapshot(c); err != nil {
			c.Txn.Rollback()
			return err
		}
	}
	return c.ReplyOK(wire.OK{})
}

func takeSnapshot(c *stmt.Context) error {
	if c.Txn.Options().Isolation != txn.RepeatableRead {
		const unsupported = 138
		c.Warn(sqlerr.New(unsupported, "InnoDB: WITH CONSISTENT SNAPSHOT was ignored because this phrase can only be "+
			"used with REPEATABLE READ isolation level.").AsWarning())
		return nil
	}
	if _, err := c.Lock(mdl.Read); err != nil {
		return err
	}
	if c.WantsReplicas() && c.Txn.ReadFromReplicas(c.Ctx, txn.Read{Nodes: c.Nodes.All()}, c.NodeSettings()) != nil {
		c.Txn.EndReplicaRead()
		return nil
	}
	return c.Txn.SnapshotAll(c.Ctx, nil)
}

// End answers COMMIT, ROLLBACK and ROLLBACK TO.
func End(c *stmt.Context) error {
	w, rollsBack := words{c.Text, 1}, c.Text.Is(0, "ROLLBACK")
	w.skip("WORK")
	if rollsBack && w.skip("TO") {
		return rollBackTo(c, w)
	}
	chain, release := readCompletion(&w, c.Settings.Relay.Variable("completion_type"))
	if err := w.end(); err != nil {
		return err
	}
	if err := c.Txn.CheckMayEnd(); err != nil {
		return err
	}
	options := c.TakeOptions()
	if c.Txn.Open() {
		options = c.Txn.Options()
	}
	if rollsBack {
		c.Txn.Rollback()
		collectRollbackWarnings(c)
	}
	// After a rollback there is nothing to commit, and this only releases the metadata locks.
	if err := c.CommitAndUnlock(); err != nil {
		return err
	}
	if chain {
		c.Txn.Locks.UnlockTables()
		c.Txn.Locks.Release()
		c.Txn.Begin(options)
	}
	c.CloseAfterReply = release
	return c.ReplyOK(wire.OK{})
}

// readCompletion reads [AND [NO] CHAIN] [[NO] RELEASE]. The variable completion_type decides what is left unsaid.
func readCompletion(w *words, completionType string) (chain, release bool) {
	chain, release = completionType == "'CHAIN'", completionType == "'RELEASE'"
	saysChain := w.skip("AND", "CHAIN")
	switch {
	case saysChain:
		chain = true
	case w.skip("AND", "NO", "CHAIN"):
		chain = false
	}
	switch {
	case !saysChain && w.skip("RELEASE"): // AND CHAIN RELEASE is a syntax error
		release = true
	case w.skip("NO", "RELEASE"):
		release = false
	}
	return chain, release
}

func rollBackTo(c *stmt.Context, w words) error {
	if w.Kind(w.at+1) != lex.End {
		w.skip("SAVEPOINT")
	}
	name, err := w.lastName()
	if err != nil {
		return err
	}
	err = c.Txn.RollbackTo(c.Settings.ToUTF8([]byte(name)))
	collectRollbackWarnings(c)
	if err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

// collectRollbackWarnings leaves out what a node says of the temporary tables that Shoal's own writes use.
func collectRollbackWarnings(c *stmt.Context) {
	for _, warning := range c.Conns.TakeWarnings() {
		aboutTemporary := warning.Code == mysql.ER_WARNING_NOT_COMPLETE_ROLLBACK_WITH_CREATED_TEMP_TABLE ||
			warning.Code == mysql.ER_WARNING_NOT_COMPLETE_ROLLBACK_WITH_DROPPED_TEMP_TABLE
		if !aboutTemporary || len(c.Pinned.Temporary()) > 0 {
			c.Warn(warning)
		}
	}
}

// Savepoint answers SAVEPOINT and RELEASE SAVEPOINT.
func Savepoint(c *stmt.Context) error {
	w := words{c.Text, 0}
	release := w.skip("RELEASE")
	w.skip("SAVEPOINT")
	name, err := w.lastName()
	name = c.Settings.ToUTF8([]byte(name))
	switch {
	case err != nil:
	case release:
		err = c.Txn.Release(name)
	case c.InTransaction():
		c.BeginImplicitly()
		c.Txn.Savepoint(name)
	}
	if err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}
