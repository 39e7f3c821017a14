package reshard

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
)

// shopTables have every type of column, every type that can be in a key, and foreign keys.
var shopTables = []string{
	"CREATE TABLE kind (id INT PRIMARY KEY, name VARCHAR(20))",
	`CREATE TABLE buyer (id INT PRIMARY KEY, email VARCHAR(40) UNIQUE, tiny TINYINT, u BIGINT UNSIGNED, f FLOAT, d DOUBLE, n DECIMAL(30,10),
		b BIT(64), y YEAR, e ENUM('a', 'b', 'c'), m SET('x', 'y'), day DATE, at DATETIME(6), ts TIMESTAMP(3) NULL, tm TIME(2), l CHAR(9) CHARSET latin1,
		bin BINARY(4), vb VARBINARY(20), note TEXT, body BLOB, j JSON, g GEOMETRY, hidden INT INVISIBLE, twice INT AS (tiny * 2) STORED)`,
	`CREATE TABLE item (id INT PRIMARY KEY, buyer INT NOT NULL, kind INT, code INT, n INT, UNIQUE (code),
		FOREIGN KEY (buyer) REFERENCES buyer (id) ON DELETE CASCADE, FOREIGN KEY (kind) REFERENCES kind (id))`,
	`CREATE TABLE review (id INT PRIMARY KEY, buyer INT, code INT,
		FOREIGN KEY (buyer) REFERENCES buyer (id) ON DELETE CASCADE ON UPDATE CASCADE, FOREIGN KEY (code) REFERENCES item (code) ON DELETE SET NULL)`,
	`CREATE TABLE odd (n INT, v INT AS (n + 1), id INT UNSIGNED, s VARCHAR(9), l CHAR(3) CHARSET latin1, bin BINARY(3), x DECIMAL(9,3), e ENUM('z', 'a'),
		b BIT(64), y YEAR, day DATE, at DATETIME(3), ts TIMESTAMP(2), tm TIME(1), u BIGINT UNSIGNED, KEY ((n * 2)),
		PRIMARY KEY (id, s, l, bin, x, e, b, y, day, at, ts, tm, u))`,
	"CREATE TABLE journal (id BIGINT PRIMARY KEY)",
}

var shopQueries = []string{
	"SELECT *, hidden, CAST(f AS DOUBLE), JSON_TYPE(j -> '$.d'), JSON_TYPE(j -> '$.day') FROM buyer",
	"SELECT * FROM item", "SELECT * FROM review", "SELECT * FROM odd", "SELECT * FROM kind",
}

const shoppers, shopperIDs = 3, 40

// shopLoad is clients that each change rows of their own, through Shoal and then on the reference.
type shopLoad struct {
	t       *testing.T
	commits atomic.Int64
	// mu is held for reading during each piece of work. While faultsAllowed is set, servers may be killed.
	mu            sync.RWMutex
	faultsAllowed bool
	stop          func()
}

func startShopLoad(t *testing.T, proxies []string, database string) *shopLoad {
	l := &shopLoad{t: t}
	open := func(address string) *sql.DB {
		db, err := sql.Open("mysql", "root@tcp("+address+")/"+database)
		require.NoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for n := range shoppers {
		s := &shopper{
			l, open(proxies[n%len(proxies)]), open(harness.Reference()), rand.New(rand.NewPCG(7, uint64(n))), n * 1000,
		}
		running.Go(func() {
			for turn := n << 32; ctx.Err() == nil && !t.Failed(); turn++ {
				s.work(turn)
			}
		})
	}
	l.stop = func() { cancel(); running.Wait() }
	t.Cleanup(l.stop)
	return l
}

// withFaults runs f, during which clients may get errors.
func (l *shopLoad) withFaults(f func()) {
	set := func(faultsAllowed bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.faultsAllowed = faultsAllowed
	}
	set(true)
	f()
	l.awaitCommits(10 * shoppers)
	set(false)
}

func (l *shopLoad) awaitCommits(count int64) {
	count += l.commits.Load()
	harness.WaitUntil(l.t, "clients go on", func() bool { return l.commits.Load() >= count || l.t.Failed() })
	require.False(l.t, l.t.Failed())
}

type shopper struct {
	*shopLoad
	shoal, mysql *sql.DB
	random       *rand.Rand
	first        int
}

func (s *shopper) id() int { return s.first + s.random.IntN(shopperIDs) }

func (s *shopper) buyer() string {
	n := s.random.IntN(60)
	return fmt.Sprintf(
		`email = 'é%d@x', tiny = -%d, u = ~%[2]d, f = 16777217 / (%[2]d + 1), d = 0.1e0 * %[2]d, n = -%[2]d / 7, b = ~%[2]d, y = 1990 + %[2]d,
		e = 1 + %[2]d %% 3, m = %[2]d %% 4, day = '2020-01-01' + INTERVAL %[2]d DAY, at = '2020-01-01 00:00:%[2]d.000004', ts = '2021-10-31 01:30:%[2]d.123',
		tm = '-838:00:%[2]d.5', l = 'é%[2]d', bin = X'00FF', vb = CONCAT(X'5C2700', %[2]d), note = REPEAT('😀\\''', %[2]d), body = REPEAT(X'E05C00', %[2]d),
		j = JSON_OBJECT('d', %[2]d.10, 'day', DATE'2020-01-02', 'a', JSON_ARRAY(1.0e0, NULL)), g = POINT(%[2]d, 2), hidden = %[2]d`, s.id(), n)
}

func (s *shopper) odd() string {
	n := s.random.IntN(3)
	return fmt.Sprintf(
		`s = '%s', l = 'é%d', bin = X'%02[2]d', x = -%[2]d.5, e = 1 + %[2]d %% 2, b = ~%[2]d, y = %[2]d * 2000 %% 4000, day = '2020-02-1%[2]d',
		at = '2020-01-01 00:00:00.00%[2]d', ts = '2021-10-31 01:30:00.%[2]d', tm = '-00:00:01.%[2]d', u = ~%[2]d`,
		[]string{"a,", "A,", "😀 "}[s.random.IntN(3)], n)
}

func (s *shopper) statement() string {
	item := fmt.Sprintf("item VALUES (%d, %d, %d, %d, %d)", s.id(), s.id(), s.first+s.random.IntN(8), s.id(),
		s.random.IntN(9))
	own := fmt.Sprintf("BETWEEN %d AND %d", s.first, s.first+shopperIDs)
	choices := []string{
		fmt.Sprintf("INSERT INTO buyer SET id = %d, %s", s.id(), s.buyer()),
		fmt.Sprintf("INSERT IGNORE INTO buyer SET id = %d, %s", s.id(), s.buyer()),
		fmt.Sprintf("UPDATE buyer SET %s WHERE id = %d", s.buyer(), s.id()),
		fmt.Sprintf("UPDATE buyer SET tiny = (tiny + 1) %% 50 WHERE id = %d", s.id()),
		fmt.Sprintf("UPDATE buyer SET id = %d WHERE id = %d", s.id(), s.id()),
		fmt.Sprintf("DELETE FROM buyer WHERE id = %d", s.id()),
		"INSERT INTO " + item, "INSERT IGNORE INTO " + item, "REPLACE INTO " + item,
		"INSERT INTO " + item + " ON DUPLICATE KEY UPDATE n = n + 1",
		fmt.Sprintf("UPDATE item SET buyer = %d WHERE id = %d", s.id(), s.id()),
		fmt.Sprintf("UPDATE item SET code = %d WHERE id = %d", s.id(), s.id()),
		fmt.Sprintf("DELETE FROM item WHERE id = %d", s.id()),
		fmt.Sprintf("REPLACE INTO review VALUES (%d, %d, NULL)", s.id(), s.id()),
		fmt.Sprintf("REPLACE INTO review VALUES (%d, NULL, %d)", s.id(), s.id()),
		fmt.Sprintf("INSERT INTO kind VALUES (%d, 'new') ON DUPLICATE KEY UPDATE name = %d",
			s.first+s.random.IntN(8), s.id()),
		fmt.Sprintf("DELETE FROM kind WHERE id = %d", s.first+s.random.IntN(8)),
		fmt.Sprintf("REPLACE INTO odd SET id = %d, n = %d, %s", s.id(), s.id(), s.odd()),
		fmt.Sprintf("UPDATE odd SET n = n + 1 WHERE id %s", own),
		fmt.Sprintf("UPDATE odd SET %s WHERE id = %d", s.odd(), s.id()),
		fmt.Sprintf("DELETE FROM odd WHERE id = %d", s.id()),
		"SELECT COUNT(*), SUM(b.tiny), SUM(i.n) FROM buyer b LEFT JOIN item i ON i.buyer = b.id WHERE b.id " + own,
		"SELECT COUNT(*), SUM(n), 0 FROM odd WHERE id " + own,
		fmt.Sprintf("SELECT COUNT(*), SUM(n), SUM(buyer) FROM item WHERE code = %d", s.id()),
	}
	return choices[s.random.IntN(len(choices))]
}

// outcomeOf returns a statement's result as text. A broken constraint is a result; any other failure is an error.
func outcomeOf(c *sql.Conn, statement string) (string, error) {
	var err error
	var text string
	if strings.HasPrefix(statement, "SELECT") {
		var a, b, d sql.NullString
		err = c.QueryRowContext(context.Background(), statement).Scan(&a, &b, &d)
		text = fmt.Sprint(a, b, d)
	} else if result, failure := c.ExecContext(context.Background(), statement); failure != nil {
		err = failure
	} else {
		text = fmt.Sprint(result.RowsAffected())
	}
	// MySQL's own choice among the constraints that a row breaks depends on the order of its indexes.
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok && string(refusal.SQLState[:]) == "23000" {
		return "breaks a constraint", nil
	}
	return text, err
}

func runAll(db *sql.DB, statements []string) (outcomes []string, err error) {
	c, err := db.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	defer c.Close()
	for _, statement := range statements {
		text, err := outcomeOf(c, statement)
		if err != nil {
			_, _ = outcomeOf(c, "ROLLBACK")
			return outcomes, err
		}
		outcomes = append(outcomes, text)
	}
	return outcomes, nil
}

func isDeadlock(err error) bool {
	refusal, ok := errors.AsType[*driver.MySQLError](err)
	return ok && refusal.Number == mysql.ER_LOCK_DEADLOCK
}

// work runs a statement or a transaction. A transaction also writes a row to the journal, which shows whether it
// committed if its reply is lost.
func (s *shopper) work(turn int) {
	time.Sleep(5 * time.Millisecond)
	s.mu.RLock()
	defer s.mu.RUnlock()
	statements := []string{s.statement()}
	if s.faultsAllowed || s.random.IntN(2) == 0 {
		statements = []string{
			"START TRANSACTION WITH CONSISTENT SNAPSHOT", s.statement(), s.statement(),
			fmt.Sprintf("INSERT INTO journal VALUES (%d)", turn), "COMMIT",
		}
	}
	start := time.Now()
	got, err := runAll(s.shoal, statements)
	// On a busy machine, slow transactions one after another would leave no moment for a cut-over.
	if took := time.Since(start); took > 300*time.Millisecond {
		defer time.Sleep(min(3*took, 4*time.Second))
	}
	switch {
	case isDeadlock(err): // gaps are locked across the clients' ranges
		return
	case err != nil && !s.faultsAllowed:
		s.t.Errorf("%q: %v", statements, err)
		return
	case err != nil && (len(got) < len(statements)-1 || !s.wasCommitted(turn)):
		return
	}
	want, err := runAll(s.mysql, statements)
	for isDeadlock(err) {
		want, err = runAll(s.mysql, statements)
	}
	if err != nil || !slices.Equal(got, want[:len(got)]) {
		s.t.Errorf("%q gives %q, but MySQL gives %q (%v)", statements, got, want, err)
	}
	s.commits.Add(1)
}

func (s *shopper) wasCommitted(turn int) (committed bool) {
	for deadline := time.Now().Add(harness.Timeout); time.Now().Before(deadline); time.Sleep(harness.Tick) {
		// The lock waits for a branch that is in doubt.
		if s.shoal.QueryRow(fmt.Sprintf("SELECT COUNT(*) FROM journal WHERE id = %d FOR SHARE", turn)).Scan(
			&committed) == nil {
			return committed
		}
	}
	s.t.Error("the outcome of a commit stayed unknown")
	return false
}
