package session

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
	handle((*Session).begin, "BEGIN", "START TRANSACTION")
	handle((*Session).endTransaction, "COMMIT", "ROLLBACK")
	handle((*Session).savepoint, "SAVEPOINT", "RELEASE SAVEPOINT")
}

// survivesLoss reports whether a statement may run in a transaction that has lost a node.
func survivesLoss(text *lex.Text) bool {
	return text.Is(0, "COMMIT") || text.Is(0, "ROLLBACK") && text.Find(0, "TO") < 0 || readsDiagnostics(text)
}

func (s *Session) begin(ctx context.Context, text *lex.Text, out *wire.Client) error {
	w := words{text, 0}
	var snapshot, readOnly, readWrite bool
	if w.skip("BEGIN") {
		w.skip("WORK")
	} else if w.at = 2; w.end() != nil {
		for more := true; more; more = w.skip(",") {
			switch {
			case w.skip("WITH", "CONSISTENT", "SNAPSHOT"):
				snapshot = true
			case !readWrite && w.skip("READ", "ONLY"):
				readOnly = true
			case !readOnly && w.skip("READ", "WRITE"):
				readWrite = true
			default:
				return text.SyntaxError(w.at)
			}
		}
	}
	if err := w.end(); err != nil {
		return err
	}
	s.holder.UnlockTables()
	if err := s.commit(); err != nil {
		return err
	}
	options := s.takeOptions()
	options.ReadOnly = readOnly || options.ReadOnly && !readWrite
	s.tx.Begin(options)
	if snapshot && options.Isolation != txn.RepeatableRead {
		const unsupported = 138
		s.warn(sqlerr.Warning{Level: "Warning", Code: unsupported,
			Message: "InnoDB: WITH CONSISTENT SNAPSHOT was ignored because this phrase can only be used with " +
				"REPEATABLE READ isolation level."})
	} else if snapshot {
		_, err := s.hold(ctx, mdl.Read)
		if err == nil {
			err = s.tx.SnapshotAll(ctx, nil)
		}
		if err != nil {
			s.tx.Rollback()
			return err
		}
	}
	return s.replyOK(out, wire.OK{})
}

// endTransaction runs COMMIT and ROLLBACK.
func (s *Session) endTransaction(_ context.Context, text *lex.Text, out *wire.Client) error {
	w := words{text, 1}
	w.skip("WORK")
	if text.Is(0, "ROLLBACK") && w.skip("TO") {
		return s.rollBackTo(w, out)
	}
	completion := s.state.relay.Variable("completion_type")
	saysChain := w.skip("AND", "CHAIN")
	chain := saysChain || !w.skip("AND", "NO", "CHAIN") && completion == "'CHAIN'"
	release := !saysChain && w.skip("RELEASE") || !w.skip("NO", "RELEASE") && completion == "'RELEASE'"
	if err := w.end(); err != nil {
		return err
	}
	options := s.takeOptions()
	if s.tx.Open() {
		options = s.tx.Options()
	}
	if text.Is(0, "ROLLBACK") {
		s.tx.Rollback()
		s.dropOwnRollbackWarnings()
	}
	if err := s.commit(); err != nil {
		return err
	}
	if chain {
		s.holder.UnlockTables()
		s.holder.Release()
		s.tx.Begin(options)
	}
	if err := s.replyOK(out, wire.OK{}); err != nil || !release {
		return err
	}
	defer s.Kill()
	return out.Flush()
}

func (s *Session) rollBackTo(w words, out *wire.Client) error {
	if w.Kind(w.at+1) != lex.End {
		w.skip("SAVEPOINT")
	}
	name, err := w.lastName()
	if err == nil {
		err = s.tx.RollbackTo(s.inUTF8([]byte(name)))
		s.dropOwnRollbackWarnings()
	}
	if err != nil {
		return err
	}
	return s.replyOK(out, wire.OK{})
}

// dropOwnRollbackWarnings hides what a node says of the temporary tables that Shoal's writes use.
func (s *Session) dropOwnRollbackWarnings() {
	for _, warning := range s.conns.TakeWarnings() {
		aboutTemporary := warning.Code == mysql.ER_WARNING_NOT_COMPLETE_ROLLBACK_WITH_CREATED_TEMP_TABLE ||
			warning.Code == mysql.ER_WARNING_NOT_COMPLETE_ROLLBACK_WITH_DROPPED_TEMP_TABLE
		if !aboutTemporary || len(s.home.temporary) > 0 {
			s.warn(warning)
		}
	}
}

// savepoint runs SAVEPOINT and RELEASE SAVEPOINT.
func (s *Session) savepoint(_ context.Context, text *lex.Text, out *wire.Client) error {
	w := words{text, 0}
	release := w.skip("RELEASE")
	w.at++
	name, err := w.lastName()
	name = s.inUTF8([]byte(name))
	switch {
	case err != nil:
	case release:
		err = s.tx.Release(name)
	case s.tx.Open() || !s.autocommit:
		s.beginImplicitly()
		s.tx.Savepoint(name)
	}
	if err != nil {
		return err
	}
	return s.replyOK(out, wire.OK{})
}
