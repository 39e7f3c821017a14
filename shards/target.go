package shards

// Role is the reason for which a request goes to a node.
type Role uint8

// The roles. A request for data names its node. The other roles are served by the home node, except that another node
// stands in as the validator while that is down.
const (
	// RoleData reads or writes what one particular node holds.
	RoleData Role = iota
	// RoleMetadataStore keeps the catalog, and the definitions that information_schema and SHOW describe.
	RoleMetadataStore
	// RoleLockService grants named locks: Shoal's leases and the clients' GET_LOCK.
	RoleLockService
	// RoleValidator checks statements, describes their results and evaluates expressions. It needs no rows.
	RoleValidator
	// RolePrivilegeChecker has a MySQL user for each account, and decides what the account may do.
	RolePrivilegeChecker
	// RoleSingleTables holds the rows of single and temporary tables, and runs stored programs.
	RoleSingleTables
)

// homeNode is the index of the node that the cluster was created on.
const homeNode = 0

// Target is where a request goes: a role, and the node that serves it.
type Target struct {
	role Role
	// node is homeNode for a role, unless another node stands in.
	node int
}

// The targets of the roles that do not depend on a key.
var (
	MetadataStore    = Target{role: RoleMetadataStore}
	LockService      = Target{role: RoleLockService}
	Validator        = Target{role: RoleValidator}
	PrivilegeChecker = Target{role: RolePrivilegeChecker}
	SingleTables     = Target{role: RoleSingleTables}
)

// On returns the target for the data of the node with an index.
func On(node int) Target { return Target{role: RoleData, node: node} }

// Node returns the index of the node that serves the target while it is up.
func (t Target) Node() int { return t.node }
