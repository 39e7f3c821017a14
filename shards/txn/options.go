package txn

import (
	"strings"

	"github.com/shoal-sql/shoal/shards"
)

// Isolation is a level as the variable transaction_isolation spells it.
type Isolation string

// The isolation levels.
const (
	ReadUncommitted Isolation = "READ-UNCOMMITTED"
	ReadCommitted   Isolation = "READ-COMMITTED"
	RepeatableRead  Isolation = "REPEATABLE-READ"
	Serializable    Isolation = "SERIALIZABLE"
)

// Options are the characteristics of a transaction.
type Options struct {
	Isolation Isolation
	ReadOnly  bool
	// LeftOutOfLog marks all its changes as copies, so that the cluster's binary log lacks them.
	LeftOutOfLog bool
}

// OptionsOf returns the characteristics that a connection with these settings gives a transaction.
func OptionsOf(settings *shards.Settings) Options {
	isolation, readOnly := settings.Transaction()
	return Options{Isolation(isolation), readOnly, settings.IsLeftOutOfLog()}
}

// Into returns settings that give a transaction these characteristics.
func (o Options) Into(settings *shards.Settings) *shards.Settings {
	readOnly := "0"
	if o.ReadOnly {
		readOnly = "1"
	}
	return settings.WithVariables(map[string]string{
		"transaction_isolation": "'" + string(o.Isolation) + "'", "transaction_read_only": readOnly,
	})
}

func (o Options) sql() string {
	access := ", READ WRITE"
	if o.ReadOnly {
		access = ", READ ONLY"
	}
	return "SET TRANSACTION ISOLATION LEVEL " + strings.ReplaceAll(string(o.Isolation), "-", " ") + access
}
