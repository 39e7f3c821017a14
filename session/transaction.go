package session

import (
	"cmp"
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
}

// transactionState is a client's transaction and what governs the next.
type transactionState struct {
	tx     *txn.Tx
	holder *mdl.Owner
	// kept holds the session's values of the variables that Shoal keeps itself.
	kept       map[string]string
	autocommit bool
	// next holds the characteristics that were set for one transaction only.
	next *txn.Options

	// The rest lasts for one statement.
	commitsItself, mayWrite bool
	// lasting holds the client's settings while the statement runs with the characteristics in next.
	lasting *shards.Settings
}

func (s *Session) resetTransactions() {
	s.tx.Rollback()
	if s.holder != nil {
		s.holder.UnlockTables()
	}
	s.kept, s.autocommit, s.next = s.engine.Catalog.Variables(), true, nil
}

func (s *Session) transactionStatus() (status uint16) {
	if s.autocommit {
		status = mysql.SERVER_STATUS_AUTOCOMMIT
	}
	if s.tx.Open() {
		status |= mysql.SERVER_STATUS_IN_TRANS
		if s.tx.Options().ReadOnly {
			status |= mysql.SERVER_STATUS_IN_TRANS_READONLY
		}
	}
	return status
}

// takeOptions returns the characteristics of a transaction that begins now.
func (s *Session) takeOptions() txn.Options {
	next := s.next
	s.next = nil
	if next != nil {
		return *next
	}
	return txn.OptionsOf(s.state.relay)
}

// beginImplicitly begins the transaction of a statement that uses tables outside one.
func (s *Session) beginImplicitly() {
	switch {
	case s.commitsItself || s.tx.Open():
	case !s.autocommit:
		s.tx.Begin(s.takeOptions())
	case s.next != nil:
		s.lasting = s.state.relay
		s.state.setRelay(s.takeOptions().Into(s.lasting))
		s.conns.Use(s.state.relay)
	}
}

// finishStatement ends whatever was for the statement only.
func (s *Session) finishStatement(outcome error) {
	s.tx.EndStatement(outcome)
	if !s.tx.Open() {
		s.holder.Release()
	}
	if s.lasting != nil {
		s.state.setRelay(txn.OptionsOf(s.lasting).Into(s.state.relay))
	}
	s.commitsItself, s.mayWrite, s.lasting = false, false, nil
}

// atomically makes one statement of all that f does through s.conns. Calls may nest.
func (s *Session) atomically(_ context.Context, f func() error) error {
	s.beginImplicitly()
	return s.tx.Atomically(txn.OptionsOf(s.state.relay), f)
}

// commit ends the transaction, if there is one, and lets go of its tables.
func (s *Session) commit() error {
	defer s.holder.Release()
	return s.tx.Commit()
}

// commitsFirst makes a statement commit the open transaction, and then itself.
func commitsFirst(h handler) handler {
	return func(s *Session, ctx context.Context, text *lex.Text, out *wire.Client) error {
		// MySQL commits only for a statement that it can parse.
		if s.tx.Open() {
			if err := s.syntaxError(ctx, text); err != nil {
				return err
			}
		}
		if err := s.commit(); err != nil {
			return err
		}
		s.commitsItself, s.next, s.holder.Timeout = true, nil, s.state.lockLimit
		return h(s, mdl.WithOwner(ctx, s.holder), text, out)
	}
}

// syntaxError returns the home node's verdict on a statement that has no syntax of Shoal's own.
func (s *Session) syntaxError(ctx context.Context, text *lex.Text) error {
	if text.Find(0, "BROADCAST") >= 0 || text.Find(0, "PARTITION") >= 0 || auth.IsAboutAccounts(s.statement(text)) {
		return nil
	}
	conns := s.engine.trials.NewConns()
	defer conns.Finish()
	conns.Use(s.state.relay)
	if _, err := conns.Describe(ctx, text.SQL); sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		return err
	}
	return nil
}

// afterRelay notes what a relayed statement may have done, and returns its error as the client gets it.
func (s *Session) afterRelay(node int, err error) error {
	if !s.mayWrite {
		return err
	} else if shards.IsLost(err) && !s.tx.Open() {
		return txn.OutcomeUnknown(err)
	} else if node == schema.SingleOwner {
		s.conns.MarkWritten(shards.On(node)) // a trigger may have, whatever the count says
	}
	return err
}

func (s *Session) snapshotMode() txn.SnapshotMode {
	return txn.SnapshotMode(s.variable("shoal_snapshot"))
}

// setNextTransaction has the home node read assignments of characteristics as if they were to last.
func (s *Session) setNextTransaction(ctx context.Context, characteristics []string) error {
	lasting := s.state
	defer func() { s.state = lasting }()
	s.state.setRelay(cmp.Or(s.next, new(txn.OptionsOf(lasting.relay))).Into(lasting.relay))
	tried, err := s.trySystemVariables(ctx, &assignments{system: characteristics})
	if err != nil {
		return err
	} else if s.tx.Open() {
		return sqlerr.New(mysql.ER_CANT_CHANGE_TX_CHARACTERISTICS,
			"Transaction characteristics can't be changed while a transaction is in progress")
	}
	s.next = new(txn.OptionsOf(tried.relay))
	return nil
}
