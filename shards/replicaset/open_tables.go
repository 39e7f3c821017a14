package replicaset

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/pool"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// InnoDB loads a table's foreign keys just after it has first opened the table. Another connection can use the table in
// between, and MySQL 8.4 then lets it delete a parent that has children. That is likely when waiting clients rush to a
// server that has just started or taken over. So one connection opens those tables first. InnoDB never evicts them.

// tableOpener remembers for which run of a server that has been done.
type tableOpener struct {
	turn *semaphore.Weighted
	run  string
}

func (t *tableOpener) init() { t.turn = semaphore.NewWeighted(1) }

// selectRun is cheap and needs no privilege. The high bits of UUID_SHORT tell when the server started.
const selectRun = "SELECT CONCAT(@@server_uuid, ' ', UUID_SHORT() >> 24) LIMIT 1"

const selectRelated = `SELECT constraint_schema, table_name FROM information_schema.referential_constraints
	UNION SELECT unique_constraint_schema, referenced_table_name FROM information_schema.referential_constraints`

// Admit returns once the server of a new connection enforces its foreign keys.
func (s *Set) Admit(ctx context.Context, conn *pool.Conn) error {
	if conn.Server.Dialect != dialect.MySQL {
		return nil
	}
	conn.SetDeadline(time.Now().Add(s.dialer.Load().Config().DialTimeout * 2))
	rows, err := conn.Query(selectRun)
	conn.SetDeadline(time.Time{})
	if err != nil {
		return err
	}
	if s.opener.turn.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer s.opener.turn.Release(1)
	if s.opener.run == rows[0][0] {
		return nil
	}
	// The new connection's account may lack the privileges.
	own, err := s.dialer.Load().Dial(ctx, conn.Endpoint)
	if err != nil {
		return err
	}
	defer own.Close()
	defer context.AfterFunc(ctx, own.Close)()
	if err := openRelated(own); err != nil {
		return err
	}
	s.opener.run = rows[0][0]
	return nil
}

// openRelated opens the tables on both sides of each foreign key.
func openRelated(conn *pool.Conn) error {
	// The lock keeps two proxies from racing in the same way.
	for _, sql := range []string{setUpSQL, "DO GET_LOCK('shoal.open_tables', 10)"} {
		if _, err := conn.Query(sql); err != nil {
			return err
		}
	}
	tables, err := conn.Query(selectRelated)
	for _, table := range tables {
		// A table that is locked is open already, and one that cannot be read is of no concern here.
		_, err := conn.Query("SELECT /*+ MAX_EXECUTION_TIME(100) */ 1 FROM " + lex.QuoteName(table[0]) + "." +
			lex.QuoteName(table[1]) + " LIMIT 0")
		if _, answered := errors.AsType[*sqlerr.Error](err); err != nil && !answered {
			return err
		}
	}
	return err
}
