// Package dialect hides the differences between MySQL and MariaDB as nodes.
//
// The rest of Shoal writes MySQL 8's SQL and asks a [Dialect] wherever the two servers differ. The package does no I/O.
package dialect

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Dialect is one kind of server. Values are comparable.
type Dialect interface {
	// Name is "MySQL" or "MariaDB".
	Name() string
	// Greeting returns the version that such a server announces to its clients.
	Greeting(version string) string
	Features() Features
	Queries() *Queries

	// LexMode returns the mode in which such a server reads version comments.
	LexMode(mode lex.Mode) lex.Mode
	// Rewriter returns the function that adapts each statement to the server, or nil if none is needed.
	Rewriter(mode lex.Mode) func(sql []byte) []byte
	// Variable returns MySQL's name for a system variable.
	Variable(name string) string
	// HasCollation reports whether the server has a collation of MySQL 8's.
	HasCollation(name string) bool

	// UnsupportedStatement names the form of a statement that only this server accepts and that Shoal would
	// run wrongly, or returns "".
	UnsupportedStatement(text *lex.Text) string
	// UnsupportedTable names a feature in the output of SHOW CREATE TABLE that keeps the table on one node, or
	// returns "".
	UnsupportedTable(definition *lex.Text) string
	// OpaqueType reports whether Shoal cannot compare the values of a data type.
	OpaqueType(dataType string) bool
	// CheckSQLMode refuses a value of sql_mode that changes the language in ways that Shoal does not follow.
	CheckSQLMode(mode string) error
}

// The dialects.
var (
	MySQL   Dialect = mySQL{}
	MariaDB Dialect = mariaDB{}
)

// Features says what a kind of server can do.
type Features struct {
	// PerformanceSchema says that Shoal finds lock waits and connections in performance_schema.
	PerformanceSchema bool
	// XARecoverPrivilege says that XA RECOVER needs the privilege XA_RECOVER_ADMIN.
	XARecoverPrivilege bool
	// SystemUsers says that the privilege SYSTEM_USER exists.
	SystemUsers bool
	// Roles says that the server has MySQL's roles, of which several can be active at once.
	Roles bool
	// ChecksCallWhenPrepared says that preparing a CALL checks the privilege EXECUTE.
	ChecksCallWhenPrepared bool
	// ReadableBinlog says that Shoal's binlog reader understands the server's binary log.
	ReadableBinlog bool
	// OffsetLiterals says that a TIMESTAMP can be given as text that ends in an offset from UTC.
	OffsetLiterals bool
	// DefaultsToGeneralCI says that the default collation of utf8mb4 is utf8mb4_general_ci.
	DefaultsToGeneralCI bool
}

// Queries holds the SQL that differs by more than spelling. A text with a verb is a format for fmt.
type Queries struct {
	// HasGTIDs is the condition that a server gives its transactions GTIDs of MySQL's kind.
	HasGTIDs string
	// FenceCheck evaluates the scalar subquery %s, and makes the connection visible to ConnectionsOfEpoch.
	FenceCheck string
	// ConnectionsOfEpoch lists the ids of the connections whose @shoal_epoch is %d.
	ConnectionsOfEpoch string
	// XAConnections lists the connection id and the gtrid of each XA branch with the format id %s. It is empty
	// if the server does not tell.
	XAConnections string
	// LockWaits lists pairs of InnoDB transaction ids, named waiter and holder.
	LockWaits string
	// ColumnExtraAndDefault selects extra and column_default of information_schema.columns, as MySQL shows them.
	ColumnExtraAndDefault string
	// IndexVisibleAndExpression selects is_visible and expression of information_schema.statistics.
	IndexVisibleAndExpression string
	// CheckClauses selects table_schema, table_name and check_clause of all CHECK constraints.
	CheckClauses string
	// TableChecks lists the name, clause and enforcement of the CHECK constraints of the table that %s selects.
	TableChecks string
}

// The servers' numbers for one condition differ, but neither uses the other's number for a statement of Shoal's.
const (
	checkViolatedOnMySQL, checkViolatedOnMariaDB = 3819, 4025
	killedOnMySQL, killedOnMariaDB               = 3169, 1927
	idleTooLong                                  = 4031
)

// IsCheckViolation reports whether an error says that a row breaks a CHECK constraint.
func IsCheckViolation(err error) bool {
	return sqlerr.Is(err, checkViolatedOnMySQL) || sqlerr.Is(err, checkViolatedOnMariaDB)
}

// EndsConnection reports whether a server closes the connection after sending an error.
func EndsConnection(e *sqlerr.Error) bool {
	linkFailure := mysql.MySQLState[mysql.ER_NET_READ_ERROR]
	return e.State == linkFailure || e.Code == killedOnMySQL || e.Code == killedOnMariaDB || e.Code == idleTooLong
}
