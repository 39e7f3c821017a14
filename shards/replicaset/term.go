package replicaset

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards/pool"
)

// term is the one row of shoal.node_term, which replicates like any other. Its number is raised before a new primary is
// first used, so an old primary that returns has a lower one. It is also raised after a restart, since that write waits
// until a replica has the commits which the server has recovered. It is zero on a server without the row.
type term struct {
	number uint64
	// process is the run of the server on which it was raised, and primary that server's UUID.
	process, primary string
	// age is the time since then. It is right only on that server, whose own clock gives both times.
	age time.Duration
}

const (
	createTerm = `CREATE TABLE IF NOT EXISTS shoal.node_term (
		id TINYINT NOT NULL PRIMARY KEY,
		term BIGINT UNSIGNED NOT NULL,
		raised_on VARBINARY(64) NOT NULL,
		raised_at DATETIME(6) NOT NULL
	) ENGINE = InnoDB`

	selectTerm = "SELECT term, raised_on, TIMESTAMPDIFF(MICROSECOND, raised_at, UTC_TIMESTAMP(6)) " +
		"FROM shoal.node_term"

	// raiseTerm changes nothing if another proxy has come first.
	raiseTerm = `INSERT INTO shoal.node_term VALUES (1, 1, %[1]s, UTC_TIMESTAMP(6)) ON DUPLICATE KEY UPDATE
		term = IF(raised_on = %[1]s, term, term + 1),
		raised_at = IF(raised_on = %[1]s, raised_at, UTC_TIMESTAMP(6)), raised_on = %[1]s`

	selectBacklog = `SELECT received_transaction_set FROM performance_schema.replication_connection_status
		WHERE channel_name <> 'group_replication_recovery'`
)

func isMissing(err error) bool {
	return sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE) || sqlerr.Is(err, mysql.ER_BAD_DB_ERROR)
}

func readTerm(conn *pool.Conn) (t term, err error) {
	rows, err := conn.Query(selectTerm)
	if isMissing(err) {
		return t, nil
	}
	if len(rows) == 0 {
		return t, err
	}
	t.process, t.primary = rows[0][1], uuidOf(rows[0][1])
	t.number, err = strconv.ParseUint(rows[0][0], 10, 64)
	microseconds, ageErr := strconv.ParseInt(rows[0][2], 10, 64)
	// A clock that was set back must not keep the term from being used.
	t.age = (time.Duration(microseconds) * time.Microsecond).Abs()
	return t, errors.Join(err, ageErr)
}

// raiseSoon starts to raise the term on a server, unless that is under way. A later check shows the outcome.
func (s *Set) raiseSoon(v *server) {
	if s.raising {
		return
	}
	s.raising = true
	o, timeout := v.observation, s.config.Timeout
	go func() {
		err := s.raise(o, timeout)
		v.checkNow()
		if err != nil {
			time.Sleep(checkInterval)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.raising, s.raiseFailure = false, err
	}()
}

var errBacklog = errors.New("it has yet to apply transactions that it has received")

// raise has a connection of its own, because a commit may wait for a replica. It first waits for the server's backlog,
// so that whoever sees the new term knows that the server has all commits and prepared branches.
func (s *Set) raise(o observation, timeout time.Duration) error {
	conn, err := s.dialProcess(o.address, o.process, timeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := awaitBacklog(conn); err != nil {
		return err
	}
	statements := []string{fmt.Sprintf(raiseTerm, types.TextSQL(o.process))}
	if o.term.number == 0 {
		// The first statement fails on a server that is not a node, which must be left as it is.
		statements = []string{"DO (SELECT 1 FROM shoal.node_identity)", createTerm, statements[0]}
	}
	for _, sql := range statements {
		if _, err := conn.Query(sql); err != nil {
			return err
		}
	}
	return nil
}

func awaitBacklog(conn *pool.Conn) error {
	channels, err := conn.Query(selectBacklog)
	for _, received := range channels {
		if received[0] == "" {
			continue
		}
		timedOut, err := conn.Query("SELECT WAIT_FOR_EXECUTED_GTID_SET(" + types.TextSQL(received[0]) + ", 1)")
		if err != nil {
			return err
		}
		if timedOut[0][0] != "0" {
			return errBacklog
		}
	}
	return err
}
