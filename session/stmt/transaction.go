package stmt

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Transaction is a client's transaction, with its metadata locks.
type Transaction struct {
	*txn.Tx
	Locks *mdl.Owner
	// Next holds the characteristics that were set for the next transaction only, or is nil.
	Next *txn.Options

	// The rest lasts until the outermost statement ends.

	// commitsItself says that the statement causes an implicit commit. It begins no transaction, even with autocommit
	// off.
	commitsItself bool
	mayWrite      bool
	// inSubStatement says that a function or a trigger is being interpreted.
	inSubStatement bool
	// statementOptions is what was in Next, if an autocommit statement has used that up.
	statementOptions *txn.Options
	relayedTo        [1]int
}

// RelayedRead describes a query that one node answers. It allocates nothing, and is valid until the next call.
func (t *Transaction) RelayedRead(node int) txn.Read {
	t.relayedTo[0] = node
	return txn.Read{Nodes: t.relayedTo[:], Relayed: true, Plain: true}
}

// MayWrite reports whether the statement has locked a table for writing.
func (t *Transaction) MayWrite() bool { return t.mayWrite }

// CheckMayEnd returns an error within a function or a trigger.
func (t *Transaction) CheckMayEnd() error {
	if t.inSubStatement {
		return sqlerr.New(mysql.ER_COMMIT_NOT_ALLOWED_IN_SF_OR_TRG,
			"Explicit or implicit commit is not allowed in stored function or trigger.")
	}
	return nil
}

// CommitAndUnlock commits the transaction, if there is one, and releases its metadata locks.
func (c *Context) CommitAndUnlock() error {
	t := &c.Txn
	if err := t.CheckMayEnd(); err != nil {
		return err
	}
	defer t.Locks.Release()
	if t.Open() {
		t.Locks.Timeout = c.Settings.LockTimeout
		if err := t.Locks.BeginCommitting(c.Ctx); err != nil {
			t.Rollback()
			return err
		}
	}
	return t.Commit()
}

// BeginWriting is called before a statement may change a table that is not temporary. It waits while another client has
// the global read lock.
func (c *Context) BeginWriting() error {
	c.Txn.Locks.Timeout = c.Settings.LockTimeout
	return c.Txn.Locks.BeginWriting(c.Ctx)
}

// adjust returns settings with the characteristics that apply to the running statement only.
func (c *Context) adjust(settings *shards.Settings) *shards.Settings {
	switch {
	case c.aside != nil && c.asideOptions != txn.OptionsOf(settings):
		return c.asideOptions.Into(settings)
	case c.aside == nil && c.Txn.statementOptions != nil:
		return c.Txn.statementOptions.Into(settings)
	}
	return settings
}

// endStatement extends [txn.Tx.EndStatement]: it releases the metadata locks unless a transaction goes on.
func (t *Transaction) endStatement(outcome error) {
	t.EndStatement(outcome)
	if t.Open() {
		t.Locks.EndStatement()
	} else {
		t.Locks.Release()
	}
	if t.statementOptions != nil && sqlerr.Is(outcome, mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION) {
		t.Next = t.statementOptions // MySQL refuses the statement before it begins a transaction
	}
	t.commitsItself, t.mayWrite, t.statementOptions = false, false, nil
}

// TakeOptions returns the characteristics of a transaction that begins now.
func (c *Context) TakeOptions() txn.Options {
	next := c.Txn.Next
	c.Txn.Next = nil
	if next != nil {
		return *next
	}
	return c.AutocommitOptions()
}

// AutocommitOptions returns the characteristics that the statement has if it is a transaction of its own.
func (c *Context) AutocommitOptions() txn.Options { return txn.OptionsOf(c.NodeSettings()) }

// InTransaction reports whether the statement is part of a transaction that outlasts it, or would begin one.
func (c *Context) InTransaction() bool { return c.Txn.Open() || !c.Vars.Autocommit }

// BeginImplicitly is called before a statement uses tables. With autocommit off, it begins a transaction unless one is
// open. With autocommit on, it gives the statement the characteristics that were set for the next transaction.
func (c *Context) BeginImplicitly() {
	switch t := &c.Txn; {
	case t.commitsItself || t.Open():
	case !c.Vars.Autocommit:
		t.Begin(c.TakeOptions())
	case t.Next != nil:
		t.statementOptions = new(c.TakeOptions())
		c.AsClient()
	}
}

// Atomically undoes all that f does on the nodes if f fails. Calls may nest.
func (c *Context) Atomically(f func() error) error {
	c.BeginImplicitly()
	return c.Txn.Atomically(c.AutocommitOptions(), f)
}

// SnapshotMode returns the value of shoal_snapshot. No history tells which nodes a function or a trigger will read, and
// a snapshot under the global read lock is meant to outlast that lock.
func (c *Context) SnapshotMode() txn.SnapshotMode {
	mode := txn.SnapshotMode(c.Vars.Own(vars.SnapshotMode))
	if mode == txn.DefaultSnapshots && (c.IsSubStatement() || c.Programs.Interprets() || c.Txn.Locks.HasReadLock()) {
		return txn.StrictSnapshots
	}
	return mode
}

// BeforeRead gives a query the view of its nodes that the client's isolation level and shoal_snapshot ask for.
func (c *Context) BeforeRead(read txn.Read) error {
	if c.OnReplicas {
		return nil
	}
	read.Mode, read.Options, read.History = c.SnapshotMode(), c.AutocommitOptions(), &c.CacheEntry().History
	if c.aside != nil {
		read.Locking = false
		return c.aside.BeforeRead(c.Ctx, read)
	}
	return c.Txn.BeforeRead(c.Ctx, read)
}

// BeforeDictionaryRead is called before a node reads its data dictionary or its system tables for the client. As in
// MySQL, that gives a transaction its snapshot, and begins one if autocommit is off.
func (c *Context) BeforeDictionaryRead(on shards.Target) error {
	if !c.InTransaction() {
		return nil
	}
	if _, err := c.Lock(mdl.Read); err != nil || !c.Txn.Open() {
		return err
	}
	return c.BeforeRead(c.Txn.RelayedRead(on.Node()))
}

// ReadsCommitted reports whether each of the statement's queries must see one state at READ COMMITTED, on the client's
// own connections.
func (c *Context) ReadsCommitted() bool {
	options := c.AutocommitOptions()
	if c.Txn.Open() {
		options = c.Txn.Options()
	}
	return options.Isolation == txn.ReadCommitted && c.aside == nil && !c.HoldsCommits && !c.OnReplicas &&
		c.SnapshotMode() != txn.NoSnapshots
}

// ReadAside runs h's plain queries on other connections, as if in autocommit at an isolation level. They are not part
// of the client's transaction, and leave its snapshot as it is.
func (c *Context) ReadAside(level txn.Isolation, h Handler) error {
	aside := c.Copy()
	aside.Conns = c.Nodes.NewConns()
	aside.aside = c.Transactions.NewTx(aside.Conns, nil)
	aside.asideOptions = txn.Options{Isolation: level}
	defer func() {
		aside.CollectWarnings()
		aside.aside.EndStatement(nil)
		aside.Conns.Finish()
		c.Conns.AddUsage(aside.Conns.TakeUsage())
	}()
	return h(aside)
}

// Peek gives f connections for plain reads whose results are only hints. Those reads take no locks, and leave the
// snapshot of the client's transaction as it is.
func (c *Context) Peek(f func(*shards.Conns) error) error {
	if !c.InTransaction() && c.Programs == nil && c.AutocommitOptions().Isolation != txn.Serializable {
		return f(c.AsClient())
	}
	conns := c.Aside.NewConns()
	defer conns.Finish()
	conns.Use(c.NodeSettings())
	return f(conns)
}

// CommitsFirst wraps the handler of a statement that causes an implicit commit.
func CommitsFirst(h Handler) Handler {
	return func(c *Context) error {
		if err := c.CheckLogged(c.Settings.Relay); err != nil {
			return err
		}
		// MySQL commits only for a statement that it can parse.
		if c.Txn.Open() {
			if err := c.checkSyntaxAside(); err != nil {
				return err
			}
		}
		if err := c.CommitAndUnlock(); err != nil {
			return err
		}
		c.Txn.commitsItself, c.Txn.Next = true, nil
		c.Txn.Locks.Timeout = c.Settings.LockTimeout
		changing := c.Copy()
		changing.Ctx = mdl.WithOwner(c.Ctx, c.Txn.Locks)
		return h(changing)
	}
}

// checkSyntaxAside returns the validator's syntax error, unless the statement may have syntax of Shoal's own.
func (c *Context) checkSyntaxAside() error {
	if c.Text.Find(0, "BROADCAST") >= 0 || c.Text.Find(0, "PARTITION") >= 0 || syntax.IsAboutAccounts(c.Input()) {
		return nil
	}
	conns := c.Aside.NewConns()
	defer conns.Finish()
	conns.Use(c.Settings.Relay)
	if _, err := conns.Describe(c.Ctx, c.Text.SQL); sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		return err
	}
	return nil
}
