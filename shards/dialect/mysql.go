package dialect

import "github.com/shoal-sql/shoal/sqlparse/lex"

// mySQL is the dialect that the rest of Shoal writes, so it changes and refuses nothing.
type mySQL struct{}

func (mySQL) Name() string                          { return "MySQL" }
func (mySQL) Greeting(version string) string        { return version }
func (mySQL) Queries() *Queries                     { return &mySQLQueries }
func (mySQL) LexMode(mode lex.Mode) lex.Mode        { return mode }
func (mySQL) Rewriter(lex.Mode) func([]byte) []byte { return nil }
func (mySQL) Variable(name string) string           { return name }
func (mySQL) HasCollation(string) bool              { return true }
func (mySQL) UnsupportedStatement(*lex.Text) string { return "" }
func (mySQL) UnsupportedTable(*lex.Text) string     { return "" }
func (mySQL) OpaqueType(string) bool                { return false }
func (mySQL) CheckSQLMode(string) error             { return nil }

func (mySQL) Features() Features {
	return Features{
		PerformanceSchema:      true,
		XARecoverPrivilege:     true,
		SystemUsers:            true,
		Roles:                  true,
		ChecksCallWhenPrepared: true,
		ReadableBinlog:         true,
		OffsetLiterals:         true,
	}
}

var mySQLQueries = Queries{
	FenceCheck: "DO %s",
	ConnectionsOfEpoch: `SELECT t.processlist_id
		FROM performance_schema.user_variables_by_thread v JOIN performance_schema.threads t USING (thread_id)
		WHERE v.variable_name = 'shoal_epoch' AND v.variable_value = '%d'`,
	// A replication thread goes on showing the last branch that it prepared, and must never be killed for it.
	XAConnections: `SELECT t.processlist_id, e.xid_gtrid
		FROM performance_schema.events_transactions_current e JOIN performance_schema.threads t USING (thread_id)
		WHERE t.connection_type IS NOT NULL AND e.state = 'ACTIVE' AND e.xid_format_id = %s`,
	// The table's thread ids are wrong for a row that was just inserted, but its transaction ids are right.
	HasGTIDs: "@@global.gtid_mode <> 'OFF'",
	LockWaits: `SELECT requesting_engine_transaction_id waiter, blocking_engine_transaction_id holder
		FROM performance_schema.data_lock_waits`,
	ColumnExtraAndDefault:     "extra, column_default",
	IndexVisibleAndExpression: "is_visible, expression",
	CheckClauses: `SELECT table_schema, table_name, check_clause FROM information_schema.table_constraints
		JOIN information_schema.check_constraints USING (constraint_schema, constraint_name)
		WHERE constraint_type = 'CHECK'`,
	TableChecks: `SELECT constraint_name, check_clause, enforced
		FROM information_schema.table_constraints
		JOIN information_schema.check_constraints USING (constraint_schema, constraint_name)
		WHERE constraint_type = 'CHECK' AND %s ORDER BY constraint_name`,
}
