package harness

import (
	"fmt"
	"strings"
	"testing"
)

// Ledger is a sharded table of balances that add up to zero, with one known row on each node.
type Ledger struct {
	*Twin
	on []string
}

// LedgerTotal is the query that sums all balances.
const LedgerTotal = "SELECT SUM(balance) FROM account"

// NewLedger creates the table account, with forty balances of zero.
func NewLedger(t *testing.T) *Ledger {
	l := &Ledger{Twin: NewTwin(t)}
	l.Check("CREATE TABLE account (id INT PRIMARY KEY, balance INT NOT NULL DEFAULT 0) PARTITION BY KEY(id)")
	var rows []string
	for id := range 40 {
		rows = append(rows, fmt.Sprintf("(%d)", id))
	}
	l.Check("INSERT INTO account (id) VALUES " + strings.Join(rows, ","))
	for node := range NodeCount {
		l.on = append(l.on, l.Node(node).Value("SELECT MIN(id) FROM account"))
	}
	return l
}

// Add returns the statement that changes the balance of a node's known row.
func (l *Ledger) Add(node, amount int) string {
	return fmt.Sprintf("UPDATE account SET balance = balance + %d WHERE id = %s", amount, l.on[node])
}

// Read returns the query for the balance of a node's known row.
func (l *Ledger) Read(node int) string { return "SELECT balance FROM account WHERE id = " + l.on[node] }

// Transfer is a transaction that writes on three nodes and reads on the fourth, up to its COMMIT.
func (l *Ledger) Transfer() []string {
	return []string{"BEGIN", l.Add(3, 1), l.Add(1, -3), l.Read(0) + " FOR UPDATE", l.Add(2, 2)}
}

// Balances runs [Ledger.BalancesSQL].
func (l *Ledger) Balances(c *Conn) string { return c.Value(l.BalancesSQL()) }

// BalancesSQL returns the query that lists the known rows' balances in the order of the nodes, with commas.
func (l *Ledger) BalancesSQL() string {
	return "SELECT GROUP_CONCAT(balance ORDER BY FIELD(id, " + strings.Join(l.on, ",") +
		")) FROM account WHERE id IN (" + strings.Join(l.on, ",") + ")"
}

// lockWaits gives a row for each transaction that waits for a row lock, on MySQL and on MariaDB.
const lockWaits = "/*!80000 SELECT DISTINCT requesting_engine_transaction_id " +
	"FROM performance_schema.data_lock_waits */" +
	"/*M! SELECT 1 FROM information_schema.global_status JOIN mysql.seq_1_to_99 ON seq <= variable_value " +
	"WHERE variable_name = 'innodb_row_lock_current_waits' */"

// AwaitLockWaits returns once at least that many statements wait for row locks on the nodes.
func (l *Ledger) AwaitLockWaits(want int) {
	var nodes []*Conn
	for node := range NodeCount {
		nodes = append(nodes, l.Node(node))
	}
	WaitUntil(l.T, "statements wait for locks", func() bool {
		waits := 0
		for _, node := range nodes {
			waits += len(node.Rows(lockWaits))
		}
		return waits >= want
	})
}
