package dialect

import (
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

type mariaDB struct{}

// replicationPrefix precedes MariaDB's version in its greeting, and its drivers expect it.
const replicationPrefix = "5.5.5-"

func (mariaDB) Name() string                   { return "MariaDB" }
func (mariaDB) Greeting(version string) string { return replicationPrefix + version }
func (mariaDB) Features() Features             { return Features{DefaultsToGeneralCI: true} }
func (mariaDB) Queries() *Queries              { return &mariaDBQueries }
func (mariaDB) HasCollation(name string) bool  { return !strings.Contains(name, "_0900_") }

func (mariaDB) LexMode(mode lex.Mode) lex.Mode {
	mode.MariaDB = true
	return mode
}

func (m mariaDB) Rewriter(mode lex.Mode) func([]byte) []byte {
	mode = m.LexMode(mode)
	return func(sql []byte) []byte { return rewriteForMariaDB(sql, mode) }
}

func (mariaDB) Variable(name string) string {
	for inMySQL, inMariaDB := range renamed {
		if name == inMariaDB {
			return inMySQL
		}
	}
	return name
}

func (mariaDB) OpaqueType(dataType string) bool {
	return dataType == "uuid" || strings.HasPrefix(dataType, "inet")
}

func (mariaDB) CheckSQLMode(mode string) error {
	for _, flag := range []string{"ORACLE", "MSSQL", "EMPTY_STRING_IS_NULL", "SIMULTANEOUS"} {
		if strings.Contains(mode, flag) {
			return sqlerr.Unsupported("MariaDB's sql_mode %s", mode)
		}
	}
	return nil
}

// UnsupportedTable finds row histories and periods, which Shoal could neither move nor keep from overlapping.
func (mariaDB) UnsupportedTable(definition *lex.Text) string {
	for i := range definition.Tokens {
		if definition.Is(i, "SYSTEM", "VERSIONING") || definition.Is(i, "PERIOD", "FOR") {
			return "system versioning or a period"
		}
	}
	return ""
}

// UnsupportedStatement finds the statements that begin like one of MySQL's but do more. Shoal relies on the
// validator to reject such text, and MariaDB would run it on the validator's rows alone.
func (mariaDB) UnsupportedStatement(text *lex.Text) string {
	firstWords := func() string { return strings.ToUpper(string(text.Append(nil, 0, 2))) }
	switch {
	case text.Is(0, "ANALYZE") && !text.IsAny(1, "TABLE", "TABLES", "LOCAL", "NO_WRITE_TO_BINLOG"):
		return "ANALYZE of a statement"
	case text.Is(0, "CREATE", "OR", "REPLACE") && !createsView(text):
		return "CREATE OR REPLACE of anything but a view"
	case text.Is(0, "ALTER") && text.IsAny(1, "IGNORE", "ONLINE"):
		return firstWords()
	case text.IsAny(0, "ALTER", "RENAME") && text.IsAny(1, "TABLE", "TABLES"):
		for _, words := range [][]string{{"IF", "EXISTS"}, {"CONVERT", "TABLE"}, {"CONVERT", "PARTITION"}} {
			if text.Find(0, words...) >= 0 {
				return firstWords() + " with " + strings.Join(words, " ")
			}
		}
	case text.IsAny(0, "CREATE", "ALTER") && text.Find(0, "EXECUTE", "IMMEDIATE") >= 0:
		return "EXECUTE IMMEDIATE"
	}
	return ""
}

var objectKinds = []string{
	"VIEW", "TABLE", "DATABASE", "SCHEMA", "INDEX", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT", "USER", "ROLE",
}

func createsView(text *lex.Text) bool {
	for i := range text.Tokens {
		if text.IsAny(i, objectKinds...) && !text.IsAny(i-1, "=", ".", "@") {
			return text.Is(i, "VIEW")
		}
	}
	return false
}

// epochLock names the lock that tags a connection with its proxy's epoch, since other connections cannot see its
// user variables.
const epochLock = "CONCAT('shoal.epoch.', @shoal_epoch, '.', CONNECTION_ID())"

var mariaDBQueries = Queries{
	// DO would turn the subquery's error into a warning.
	FenceCheck: "BEGIN NOT ATOMIC DECLARE once INT; DO GET_LOCK(" + epochLock + ", 0); SET once = %s; END",
	ConnectionsOfEpoch: `SELECT id FROM information_schema.processlist
		WHERE IS_USED_LOCK(CONCAT('shoal.epoch.%d.', id))`,
	// All transactions that hold only shared locks have the id 0, so waits for them end by timeout.
	HasGTIDs: "FALSE",
	LockWaits: `SELECT requesting_trx_id waiter, blocking_trx_id holder
		FROM information_schema.innodb_lock_waits WHERE requesting_trx_id AND blocking_trx_id`,
	// MariaDB shows every default as SQL, and does not mark those that are expressions.
	ColumnExtraAndDefault: `CONCAT(extra, IF(column_default REGEXP '^(NULL|[bx]?''(?s:.)*''|[-0-9][-+0-9.e]*)$', '',
			IF(column_default IS NULL, '', ' DEFAULT_GENERATED'))),
		REPLACE(NULLIF(column_default, 'NULL'), CHAR(92), CHAR(92, 92))`,
	IndexVisibleAndExpression: "IF(ignored = 'NO', 'YES', 'NO'), NULL",
	CheckClauses: `SELECT constraint_schema table_schema, table_name, check_clause
		FROM information_schema.check_constraints`,
	TableChecks: `SELECT constraint_name, check_clause, 1
		FROM information_schema.table_constraints
		JOIN information_schema.check_constraints USING (constraint_schema, constraint_name, table_name)
		WHERE level = 'Table' AND constraint_type = 'CHECK' AND %s ORDER BY constraint_name`,
}
