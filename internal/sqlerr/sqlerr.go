// Package sqlerr holds errors and warnings in the form a MySQL client receives them.
//
// Any package may return an [Error]. Whatever else reaches a client is reported as error 1105.
package sqlerr

import (
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Error is a failure with MySQL's number and SQLSTATE.
type Error struct {
	Code    uint16
	State   string
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("ERROR %d (%s): %s", e.Code, e.State, e.Message)
}

// New returns an error with the SQLSTATE that MySQL pairs with code.
func New(code uint16, format string, args ...any) *Error {
	state, ok := mysql.MySQLState[code]
	if !ok {
		state = mysql.DEFAULT_MYSQL_STATE
	}
	return &Error{Code: code, State: state, Message: fmt.Sprintf(format, args...)}
}

// Unsupported returns error 1235, naming what Shoal cannot do.
func Unsupported(format string, args ...any) *Error {
	return New(mysql.ER_NOT_SUPPORTED_YET, "This version of Shoal doesn't yet support '%s'",
		fmt.Sprintf(format, args...))
}

// Interrupted returns the error of a killed statement.
func Interrupted() *Error {
	return New(mysql.ER_QUERY_INTERRUPTED, "Query execution was interrupted")
}

// From returns the Error in err's chain, or error 1105 with err's text.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return New(mysql.ER_UNKNOWN_ERROR, "%s", err.Error())
}

// Is reports whether err carries the given number.
func Is(err error, code uint16) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Warning is one row of SHOW WARNINGS.
type Warning struct {
	Level   string // Note, Warning or Error
	Code    uint16
	Message string
}

// AsWarning returns the error as a condition of the level Warning.
func (e *Error) AsWarning() Warning {
	return Warning{Level: "Warning", Code: e.Code, Message: e.Message}
}
