package vars

import (
	"cmp"
	"slices"
)

// connectionBound are variables that last for one statement or belong to one server's connection.
var connectionBound = []string{
	"identity", "insert_id", "last_insert_id", "rand_seed1", "rand_seed2", "require_row_format", "resultset_metadata",
	"show_create_table_skip_secondary_engine", "transaction_allow_batching", "use_secondary_engine",
	"xa_detach_on_prepare",
}

// IsConnectionBound reports whether a system variable cannot be carried from connection to connection.
func IsConnectionBound(name string) bool { return slices.Contains(connectionBound, name) }

var storedAs = map[string]string{
	"character_set_connection": "collation_connection",
	"character_set_database":   "collation_database",
	"character_set_server":     "collation_server",
}

// StoredAs returns the system variable that holds all of the named one's effect.
func StoredAs(name string) string { return cmp.Or(storedAs[name], name) }
