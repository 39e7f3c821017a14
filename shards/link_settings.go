package shards

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/pool"
)

// pin takes a connection from the pool and gives it the settings.
func (l *link) pin(ctx context.Context, from *pool.Pool, settings *Settings, borrower *pool.Borrower) error {
	conn, err := from.Get(ctx, &settings.profile, borrower)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return nodeFailure(from, err)
	}
	l.pool, l.conn = from, conn
	err = l.apply(ctx, settings, true)
	if sqlerr.Is(err, mysql.ER_BAD_DB_ERROR) {
		// As in MySQL, a client whose database was dropped can still run what does not need it.
		l.release()
		err = l.pin(ctx, from, settings.WithDatabase(""), borrower)
		l.lostDatabase = settings.Database()
	}
	return err
}

// apply gives the connection the settings, in one round trip if anything differs. A connection that
// is fresh from the pool holds no transaction or lock, so the node may be asked to reset it whole.
func (l *link) apply(ctx context.Context, settings *Settings, fresh bool) error {
	conn, want, epoch := l.conn, &settings.profile, l.pool.Epoch()
	// Choosing the database also sets character_set_database, so it is part of every change.
	moves := want.Database != "" && want.Database != l.lostDatabase
	if want.Assignments == conn.Profile.Assignments &&
		(!moves || want.Database == conn.Profile.Database && conn.Epoch == epoch) {
		return nil
	}
	l.speakDialect(settings)
	l.interrupter.watch(ctx, l.pool, conn)
	// A failure to write shows at the first read.
	surplus := settings.surplus(&conn.Profile)
	resets := fresh && len(surplus) > 0
	if resets {
		_, surplus = conn.Queue(mysql.COM_RESET_CONNECTION, nil), nil
	}
	_ = conn.Queue(mysql.COM_QUERY, undo(surplus))
	if moves {
		_ = conn.Queue(mysql.COM_INIT_DB, []byte(want.Database))
	}
	blank := resets || conn.Profile.Assignments == "" && conn.Last.Status&mysql.SERVER_STATUS_IN_TRANS == 0
	if blank {
		_ = conn.Queue(mysql.COM_QUERY, l.setupSQL())
		_ = conn.Queue(mysql.COM_QUERY, l.fenceCheckSQL())
	}
	_ = conn.Send(mysql.COM_QUERY, []byte("SET "+want.Assignments))

	undoErr := conn.ReadQueuedReply()
	if resets {
		undoErr = errors.Join(undoErr, conn.ReadQueuedReply())
	}
	var moveErr error
	if moves {
		moveErr = conn.ReadQueuedReply()
		if moveErr == nil {
			conn.Profile.Database, conn.Epoch, conn.ChangedDatabase = want.Database, epoch, false
		}
	}
	if blank {
		if err := errors.Join(conn.ReadQueuedReply(), conn.ReadQueuedReply()); sqlerr.Is(err,
			mysql.ER_SUBQUERY_NO_1_ROW) {
			return l.conclude(ctx, errFenced)
		} else if err != nil {
			undoErr = err
		}
	}
	if err := errors.Join(undoErr, conn.ReadQueuedReply()); err != nil {
		l.dirty, conn.Profile.Assignments = true, ""
		return l.conclude(ctx, err)
	}
	conn.Profile.Assignments, conn.Profile.Variables = want.Assignments, want.Variables
	return cmp.Or(l.conclude(ctx, moveErr), context.Cause(ctx))
}
