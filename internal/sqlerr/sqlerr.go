// Package sqlerr holds errors and warnings in the form a MySQL client receives them.
//
// Any package may return an [Error]. Whatever else reaches a client is reported as error 1105.
package sqlerr

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Error is a failure with MySQL's number and SQLSTATE.
type Error struct {
	Code    uint16
	State   string
	Message string
	// Items is nil unless a SIGNAL has raised the error.
	Items *Items
}

// Items has the properties that a SIGNAL gives a condition, such as TABLE_NAME, by their names in upper case.
type Items map[string]string

func (e *Error) Error() string {
	return fmt.Sprintf("ERROR %d (%s): %s", e.Code, e.State, e.Message)
}

// New returns an error with the SQLSTATE that MySQL pairs with code.
func New(code uint16, format string, args ...any) *Error {
	return &Error{Code: code, State: stateOf(code), Message: fmt.Sprintf(format, args...)}
}

func stateOf(code uint16) string { return cmp.Or(mysql.MySQLState[code], mysql.DEFAULT_MYSQL_STATE) }

const unsupportedPrefix = "This version of Shoal doesn't yet support '"

// Unsupported returns error 1235, naming what Shoal cannot do.
func Unsupported(format string, args ...any) *Error {
	return New(mysql.ER_NOT_SUPPORTED_YET, "%s%s'", unsupportedPrefix, fmt.Sprintf(format, args...))
}

// IsUnsupported reports whether err comes from [Unsupported], and so is not an error that MySQL would give.
func IsUnsupported(err error) bool {
	return Is(err, mysql.ER_NOT_SUPPORTED_YET) && strings.HasPrefix(From(err).Message, unsupportedPrefix)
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
	// State is empty if it is the one that MySQL pairs with Code. Items is as in [Error].
	State string
	Items *Items
}

// SQLState returns the condition's SQLSTATE.
func (w Warning) SQLState() string { return cmp.Or(w.State, stateOf(w.Code)) }

// AsError returns the condition as an error.
func (w Warning) AsError() *Error {
	return &Error{Code: w.Code, State: w.SQLState(), Message: w.Message, Items: w.Items}
}

// AsCondition returns the error as it stands in the diagnostics area.
func (e *Error) AsCondition() Warning {
	return Warning{Level: "Error", Code: e.Code, Message: e.Message, State: e.State, Items: e.Items}
}

// AsWarning returns the error as a condition of the level Warning.
func (e *Error) AsWarning() Warning {
	return Warning{Level: "Warning", Code: e.Code, Message: e.Message}
}
