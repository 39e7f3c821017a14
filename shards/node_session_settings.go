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
func (n *nodeSession) pin(ctx context.Context, from member, settings *Settings, borrower *pool.Borrower) error {
	from.pool = cmp.Or(n.replica, from.pool)
	conn, err := from.pool.Get(ctx, &settings.profile, borrower)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return nodeFailure(from.Address, err)
	}
	n.pool, n.conn = from.pool, conn
	n.connID.Store(conn.ID())
	if conn.SystemZone == "" && n.replica == nil {
		if err := from.set.Admit(ctx, conn); err != nil {
			return n.discardConn(ctx, err, true)
		}
	}
	if conn.SystemZone == "" {
		if err := n.findSystemZone(ctx); err != nil {
			return err
		}
	}
	err = n.apply(ctx, settings, true)
	if sqlerr.Is(err, mysql.ER_BAD_DB_ERROR) {
		// As in MySQL, a client whose database was dropped can still run what does not need it.
		n.release()
		err = n.pin(ctx, from, settings.WithDatabase(""), borrower)
		n.lostDatabase = settings.Database()
	}
	return err
}

// apply gives the connection the settings, in one round trip if anything differs. fresh says that the connection has
// just left the pool, so it holds no transaction or lock and may be reset.
func (n *nodeSession) apply(ctx context.Context, settings *Settings, fresh bool) error {
	conn, want, generation := n.conn, &settings.profile, n.pool.Generation()
	// Choosing the database also sets character_set_database, so it is part of every change.
	changesDatabase := want.Database != "" && want.Database != n.lostDatabase
	if want.Assignments == conn.Profile.Assignments &&
		(!changesDatabase || want.Database == conn.Profile.Database && conn.Generation == generation) {
		return nil
	}
	if conn.SystemZone == noZone && settings.Variable("time_zone") == systemZone {
		return errOtherSystemZone
	}
	_ = n.ahead.settle() // whoever sent those statements learns of their failure
	conn.Rewrite = n.rewriter(settings)
	n.interrupter.watch(ctx, n.pool, conn)
	// A failure to write shows at the first read.
	extra := settings.extraVariables(&conn.Profile)
	resets := fresh && len(extra) > 0
	if resets {
		_ = conn.Queue(mysql.COM_RESET_CONNECTION, nil)
		extra = nil
	}
	_ = conn.Queue(mysql.COM_QUERY, plainCharsetsSQL)
	if len(extra) > 0 {
		_ = conn.Queue(mysql.COM_QUERY, n.resetSQL(extra))
	}
	if changesDatabase {
		_ = conn.Queue(mysql.COM_INIT_DB, []byte(want.Database))
	}
	needsSetup := resets || conn.Profile.Assignments == "" && conn.Last.Status&mysql.SERVER_STATUS_IN_TRANS == 0
	if needsSetup {
		_ = conn.Queue(mysql.COM_QUERY, n.setupSQL())
		_ = conn.Queue(mysql.COM_QUERY, n.fenceCheckSQL())
	}
	_ = conn.Send(mysql.COM_QUERY, n.assignSQL(settings))

	undoErr := conn.ReadQueuedReply()
	if resets || len(extra) > 0 {
		undoErr = errors.Join(undoErr, conn.ReadQueuedReply())
	}
	var databaseErr error
	if changesDatabase {
		databaseErr = conn.ReadQueuedReply()
		if databaseErr == nil {
			conn.Profile.Database, conn.Generation, conn.ChangedDatabase = want.Database, generation, false
		}
	}
	if needsSetup {
		err := errors.Join(conn.ReadQueuedReply(), conn.ReadQueuedReply())
		if sqlerr.Is(err, mysql.ER_SUBQUERY_NO_1_ROW) {
			return n.endRequest(ctx, errFenced)
		}
		undoErr = cmp.Or(err, undoErr)
	}
	if err := errors.Join(undoErr, conn.ReadQueuedReply()); err != nil {
		n.dirty, conn.Profile.Assignments = true, ""
		return n.endRequest(ctx, err)
	}
	conn.Profile.Assignments, conn.Profile.Variables = want.Assignments, want.Variables
	return cmp.Or(n.endRequest(ctx, databaseErr), context.Cause(ctx))
}

// rewriter returns the function that adapts statements to the connection's server, or nil.
func (n *nodeSession) rewriter(settings *Settings) func([]byte) []byte {
	mode := settings.lexMode(n.conn.Server.Version)
	rewrite := n.conn.Server.Dialect.Rewriter(mode)
	if zone := n.conn.SystemZone; zone == "" || zone == systemZone {
		return rewrite
	}
	return replacingSystemZone(mode, n.conn.SystemZone, rewrite)
}
