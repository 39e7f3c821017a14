// Package sysvars says what Shoal does about each of a node's system variables, so that nodes which are set up
// differently still answer as one server. It does no I/O.
//
// Package shards sets the session variables on its connections, session/vars gives clients their defaults, and
// internal/nodecheck refuses a node. docs/node-settings.md is the same table for users.
package sysvars

import "github.com/shoal-sql/shoal/shards/dialect"

// Rule is what Shoal does about a variable.
type Rule uint8

// The rules for session variables, and then those for global ones.
const (
	// Fixed gives every connection the value, whatever a client sets.
	Fixed Rule = iota
	// Pinned gives every connection the value, until a client sets another.
	Pinned
	// ForClients gives clients the home node's default on every node, and Shoal's own statements the value.
	ForClients
	// Followed gives every connection the home node's default.
	Followed
	// Required refuses a node that lacks the value. Without a value, the node must have the home node's.
	Required
	// Advised is like Required, but only logs a warning.
	Advised
)

// Trait is something that limits where a session variable can be set.
type Trait uint8

// The traits.
const (
	OnlyMySQL Trait = 1 << iota
	OnlyMariaDB
	// Privileged says that an ordinary account may not set the variable.
	Privileged
	// BetweenTransactions says that a transaction may not set it, even to the value that it has.
	BetweenTransactions
)

// Variable is one line of [Table].
type Variable struct {
	Name string
	Rule Rule
	// Value is SQL for a session variable. For a global one it is spelled as in SHOW VARIABLES.
	Value  string
	Traits Trait
	// Since is the first version of MySQL that has the variable, if that is later than the oldest that can be a node.
	Since int
	// Why ends the message about a global variable.
	Why string
}

var byName = func() map[string]Variable {
	variables := make(map[string]Variable, len(Table))
	for _, v := range Table {
		variables[v.Name] = v
	}
	return variables
}()

// Named returns the table's line for a name in lower case.
func Named(name string) (Variable, bool) {
	v, ok := byName[name]
	return v, ok
}

// IsSession reports whether connections have the variable set.
func (v Variable) IsSession() bool { return v.Rule < Required }

// Has reports whether the variable has a trait.
func (v Variable) Has(trait Trait) bool { return v.Traits&trait != 0 }

// ExistsOn reports whether a server has the session variable.
func (v Variable) ExistsOn(server dialect.Server) bool {
	if server.Dialect == dialect.MariaDB {
		return !v.Has(OnlyMySQL)
	}
	return !v.Has(OnlyMariaDB) && server.Version >= v.Since
}

// WithRule returns the variables of a server that have a rule.
func WithRule(rule Rule, server dialect.Server) []Variable {
	var variables []Variable
	for _, v := range Table {
		if v.Rule == rule && v.ExistsOn(server) {
			variables = append(variables, v)
		}
	}
	return variables
}
