package shards

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Every node has the same tables, so another can stand in as the validator while the home node is down. It has no
// stored programs, no temporary tables and no users for the accounts.

// validatorChoice is the node that validates one statement. Its requests may build on each other, so it does not change
// once it has been reached.
type validatorChoice struct {
	// node is one more than the node's index, or 0 before the first request.
	node     atomic.Int32
	homeOnly bool
}

// Answers reports whether a node's latest check found a server to use.
func (c *Cluster) Answers(node int) bool {
	m, _, err := c.member(node)
	return err == nil && m.set.Endpoint().Err() == nil && m.set.Status().Failure == nil
}

// HomeAnswers is [Cluster.Answers] for the home node.
func (c *Cluster) HomeAnswers() bool { return c.Answers(homeNode) }

// WithoutStandIn keeps the validator's requests on the home node. It must come before the first request.
func (c *Conns) WithoutStandIn() *Conns {
	c.validator.homeOnly = true
	return c
}

// UsesStandIn reports whether the statement's requests for the validator have gone to another node than the home node.
func (c *Conns) UsesStandIn() bool { return c.validator.node.Load() > homeNode+1 }

// IsUnavailable reports whether an error says that a node cannot be used now.
func IsUnavailable(err error) bool {
	return err != nil && sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE)
}

// readyValidator tries the nodes that answer in order. If none can be used, it waits for the home node.
func (c *Conns) readyValidator(ctx context.Context) (*nodeSession, error) {
	if chosen := c.validator.node.Load(); chosen > 0 {
		return c.readyOn(ctx, Target{RoleValidator, int(chosen - 1)})
	}
	var first error
	for node := range c.cluster.Size() {
		if node != homeNode && !c.mayUseStandIn() {
			break
		}
		if !c.cluster.Answers(node) {
			continue
		}
		n, err := c.chooseValidator(ctx, node)
		if !IsUnavailable(err) {
			return n, err
		}
		first = cmp.Or(first, err)
	}
	if first != nil {
		return nil, first
	}
	return c.chooseValidator(ctx, homeNode)
}

func (c *Conns) chooseValidator(ctx context.Context, node int) (*nodeSession, error) {
	n, err := c.readyOn(ctx, Target{RoleValidator, node})
	if err == nil {
		c.validator.node.Store(int32(node + 1))
	}
	return n, err
}

// mayUseStandIn is false for an account's own connections, since other nodes would use Shoal's privileges in place of
// the account's. It is also false for a client that has temporary tables on the home node.
func (c *Conns) mayUseStandIn() bool {
	home := c.session(Validator)
	home.mu.Lock()
	defer home.mu.Unlock()
	return !c.validator.homeOnly && c.cluster.parent == nil && home.kept == 0
}

// replacedBy returns the home node's address if a target stands in for it.
func (c *Conns) replacedBy(to Target) string {
	if to.role != RoleValidator || to.node == homeNode {
		return ""
	}
	home, _, _ := c.cluster.member(homeNode) // a cluster with another node has this one too
	return home.Address
}

// mayExistOnHomeNode reports whether a node has missed something that only the home node need have.
func mayExistOnHomeNode(e *sqlerr.Error) bool {
	switch e.Code {
	case mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_FUNC_INEXISTENT_NAME_COLLISION, mysql.ER_NO_SUCH_TABLE,
		mysql.ER_VIEW_INVALID, mysql.ER_BAD_DB_ERROR:
		return true
	}
	return false
}
