// Package listappend runs clients that append to lists and read them, and checks the history of what they saw.
package listappend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/faults/history"
	"github.com/shoal-sql/shoal/integration/harness"
)

const listKeys = 9

// CreateLists makes the table that the clients use.
const CreateLists = "CREATE TABLE lists (id INT PRIMARY KEY, numbers MEDIUMTEXT NOT NULL) PARTITION BY KEY(id)"

// Workload is random transactions that append to lists and read them.
type Workload struct {
	t        *testing.T
	database string
	history  history.History
	// addresses has each server's current address, and commits how many transactions its clients have committed.
	addresses []atomic.Pointer[string]
	commits   []atomic.Int64
	// failures counts the errors other than deadlocks, by their text.
	failures sync.Map
	stop     func()
	// Pause is a [time.Duration] that each client waits between its transactions.
	Pause atomic.Int64
}

// Start fills the empty table lists, and runs four clients against each server until [Workload.Check].
func Start(t *testing.T, seed uint64, database string, addresses ...string) *Workload {
	w := &Workload{t: t, database: database}
	w.addresses, w.commits = make([]atomic.Pointer[string], len(addresses)), make([]atomic.Int64, len(addresses))
	harness.Connect(t, addresses[0], database).Exec(harness.InsertRows("lists", listKeys, func(key int) string {
		return fmt.Sprintf("%d, ''", key)
	}))
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	w.stop = func() { cancel(); clients.Wait() }
	t.Cleanup(w.stop)
	for i := range 4 * len(addresses) {
		server := i % len(addresses)
		w.addresses[server].Store(&addresses[server])
		clients.Go(func() {
			for random := rand.New(rand.NewPCG(seed, uint64(i))); ctx.Err() == nil; time.Sleep(harness.Tick) {
				if err := w.serve(ctx, server, random); err != nil {
					w.failures.Store(err.Error(), nil)
				}
			}
		})
	}
	return w
}

// serve runs transactions on one connection until one fails with anything but a deadlock.
func (w *Workload) serve(ctx context.Context, server int, random *rand.Rand) error {
	conn, err := client.Connect(*w.addresses[server].Load(), "root", "", w.database)
	if err != nil {
		return err
	}
	defer conn.Close()
	// One MySQL has no such variable, and reads like Shoal without replicas.
	_, _ = conn.Execute("SET shoal_read_from = '" + []string{"primary", "replica"}[random.IntN(2)] + "'")
	for ; ctx.Err() == nil; time.Sleep(time.Duration(w.Pause.Load())) {
		x := listTransaction{Workload: w, conn: conn, random: random, number: w.history.Now()}
		switch err := x.run(); {
		case err == nil:
			w.commits[server].Add(1)
		case errorCode(err) != mysql.ER_LOCK_DEADLOCK:
			return err
		}
	}
	return nil
}

// Redirect sends a server's clients to another address.
func (w *Workload) Redirect(server int, address string) { w.addresses[server].Store(&address) }

// Commits returns how many transactions have succeeded.
func (w *Workload) Commits() (count int64) {
	for i := range w.commits {
		count += w.commits[i].Load()
	}
	return count
}

func errorCode(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return refusal.Code
	}
	return 0
}

// AwaitProgress returns once each of some servers has committed more transactions.
func (w *Workload) AwaitProgress(count int64, servers ...int) {
	for _, server := range servers {
		goal := w.commits[server].Load() + count
		harness.WaitUntil(w.t, fmt.Sprint("server ", server, " commits"), func() bool {
			return w.commits[server].Load() >= goal
		})
	}
}

// Check ends the workload, and fails the test if its history has an anomaly. It returns the clients' errors.
func (w *Workload) Check() (failures []string) {
	w.stop()
	final := map[int][]int{}
	c := harness.Connect(w.t, *w.addresses[0].Load(), w.database)
	for _, row := range c.Rows("SELECT id, numbers FROM lists FOR SHARE") {
		final[parseNumbers(row[0])[0]] = parseNumbers(row[1])
	}
	require.NoError(w.t, w.history.Check(final))
	for failure := range w.failures.Range {
		failures = append(failures, failure.(string))
	}
	return failures
}

func parseNumbers(text string) (numbers []int) {
	for field := range strings.FieldsSeq(text) {
		number, _ := strconv.Atoi(field) // a zero matches no write, which the check reports
		numbers = append(numbers, number)
	}
	return numbers
}

// listTransaction is one transaction, which appends its number to the keys that it writes.
type listTransaction struct {
	*Workload
	conn    *client.Conn
	random  *rand.Rand
	number  int
	written []int
}

func (x *listTransaction) run() error {
	switch x.random.IntN(7) {
	case 6:
		return x.readTwice()
	case 0, 1:
		view, err := x.read()
		x.history.AddView(view)
		return err
	case 2:
		x.written = x.someKeys()
		return x.commit(x.appendSQL(x.written))
	case 3:
		return x.runSteps("READ COMMITTED")
	}
	return x.runSteps("REPEATABLE READ")
}

// readTwice reads two sets of keys from one snapshot, in a transaction that is read-only.
func (x *listTransaction) readTwice() error {
	if _, err := x.conn.Execute("START TRANSACTION READ ONLY"); err != nil {
		return err
	}
	first, err := x.read()
	if err == nil {
		var second history.View
		second, err = x.read()
		first.Lists = append(first.Lists, second.Lists...)
	}
	x.history.AddView(first)
	_, failure := x.conn.Execute("ROLLBACK")
	return cmp.Or(err, failure)
}

// runSteps runs a transaction of several statements. It writes keys in ascending order, so that deadlocks are rare.
func (x *listTransaction) runSteps(level string) error {
	_, err := x.conn.Execute("SET TRANSACTION ISOLATION LEVEL " + level)
	if err == nil {
		_, err = x.conn.Execute("BEGIN")
	}
	var snapshot history.View
	defer func() { x.history.AddView(snapshot) }()
	unwritten := x.someKeys()
	for steps := 2 + x.random.IntN(4); steps > 0 && err == nil; steps-- {
		if len(unwritten) > 0 && x.random.IntN(2) == 0 {
			x.written, unwritten = append(x.written, unwritten[0]), unwritten[1:]
			_, err = x.conn.Execute(x.appendSQL(x.written[len(x.written)-1:]))
			continue
		}
		var view history.View
		view, err = x.read()
		if level == "READ COMMITTED" {
			x.history.AddView(view)
		} else {
			snapshot.Span, snapshot.Lists = cmp.Or(snapshot.Span, view.Span), append(snapshot.Lists, view.Lists...)
		}
	}
	if err == nil && x.random.IntN(10) > 0 {
		return x.commit("COMMIT")
	}
	x.record(history.Span{}, history.RolledBack)
	_, failure := x.conn.Execute("ROLLBACK")
	return cmp.Or(err, failure)
}

// someKeys returns one key or a few, in ascending order.
func (x *listTransaction) someKeys() (keys []int) {
	for _, key := range x.random.Perm(listKeys)[:1+x.random.IntN(2)*x.random.IntN(4)] {
		keys = append(keys, key+1)
	}
	slices.Sort(keys)
	return keys
}

func keysSQL(keys []int) string {
	return "id IN (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(keys), "[]"), " ", ",") + ")"
}

func (x *listTransaction) appendSQL(keys []int) string {
	return fmt.Sprintf("UPDATE lists SET numbers = CONCAT(numbers, ' %d') WHERE %s", x.number, keysSQL(keys))
}

// read leaves out the keys that the transaction has written, of which it sees its own version.
func (x *listTransaction) read() (view history.View, err error) {
	keys := x.someKeys()
	view.Start = x.history.Now()
	result, err := x.conn.Execute("SELECT id, numbers FROM lists WHERE " + keysSQL(keys))
	view.End = x.history.Now()
	if err != nil {
		return view, err
	}
	if len(result.Values) != len(keys) {
		x.t.Errorf("the keys %v have %d rows", keys, len(result.Values))
	}
	for _, row := range result.Values {
		list := history.List{Key: int(row[0].AsInt64()), Numbers: parseNumbers(string(row[1].AsString()))}
		if !slices.Contains(x.written, list.Key) {
			view.Lists = append(view.Lists, list)
		} else if slices.Index(list.Numbers, x.number) != max(len(list.Numbers)-1, 0) {
			x.t.Errorf("transaction %d does not see its own write to key %d", x.number, list.Key)
		}
	}
	return view, nil
}

func (x *listTransaction) commit(sql string) error {
	start := x.history.Now()
	_, err := x.conn.Execute(sql)
	outcome := history.RolledBack
	if code := errorCode(err); err == nil {
		outcome = history.Committed
	} else if code == 0 || code == mysql.ER_ERROR_DURING_COMMIT {
		outcome = history.Unknown
	}
	x.record(history.Span{Start: start, End: x.history.Now()}, outcome)
	return err
}

func (x *listTransaction) record(span history.Span, outcome history.Outcome) {
	if len(x.written) > 0 {
		x.history.AddCommit(history.Commit{Span: span, Number: x.number, Keys: x.written, Outcome: outcome})
	}
}
