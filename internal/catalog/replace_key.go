package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/shards"
)

// replaceKey puts the catalog's secrets under a new key. They are either in the clear, as the first release stored
// them, or sealed with a key that no password opens any more. The secrets that Shoal has made itself are made anew.
//
// The catalog changes in one transaction, and all that precedes that can be repeated.
func (db Store) replaceKey(ctx context.Context, key secrets.Key, ring keyring) error {
	if err := db.awaitNoProxies(ctx); errors.Is(err, errOldProxies) {
		return errKeyIsClosed
	} else if err != nil {
		return err
	}
	nodes, err := db.sealNodes(ctx, key, ring.accounts)
	if err != nil {
		return err
	}
	jobs, err := db.sealJobs(ctx, key, ring.flags)
	if err != nil {
		return err
	}
	shadows, err := db.renewShadows(ctx, key)
	if err != nil {
		return err
	}
	deletions := []string{
		"DELETE FROM shoal.catalog_keys", "DELETE FROM shoal.catalog_gossip",
		"DELETE FROM shoal.catalog_password_forms",
	}
	return db.CommitSecrets(ctx, slices.Concat(deletions, ring.updateCopies(key, nil), nodes, jobs, shadows))
}

// sealNodes returns the statements that store the nodes' passwords. given has the nodes in the flags, by their ids.
func (db Store) sealNodes(
	ctx context.Context, key secrets.Key, given map[int]shards.Node,
) (statements []string, err error) {
	ids, nodes, err := db.storedNodes(ctx)
	for i, stored := range nodes {
		node := shards.Node(stored)
		if account, ok := given[ids[i]]; ok {
			node.User, node.Password = account.User, account.Password
		} else if secrets.IsSealed(stored.Password) {
			return nil, needsPasswordError(stored.Address)
		}
		statements = append(statements, "REPLACE INTO shoal.catalog_nodes VALUES "+nodeRow(ids[i], sealNode(key, node)))
	}
	return statements, err
}

// needsPasswordError is the address of a server whose password is sealed with a key that is lost.
type needsPasswordError string

func (address needsPasswordError) Error() string {
	return "none of the passwords in --node opens the key of the catalog's secrets: start once with --node for " +
		string(address) + " too, or with SHOAL_OLD_NODE_PASSWORD set to a node's earlier password"
}

// sealJobs returns the statements that seal the password of each server that an unfinished job adds or removes.
func (db Store) sealJobs(ctx context.Context, key secrets.Key, flags []shards.Node) (statements []string, err error) {
	rows, err := db.Query(ctx, "SELECT id, plan FROM shoal.catalog_jobs WHERE plan IS NOT NULL")
	for _, row := range rows {
		plan := json.RawMessage(row[1])
		for _, path := range [][]string{{"Joining", "Node"}, {"Rebalancing", "Left"}} {
			plan, err = sealNodeAt(key, flags, plan, path)
			if needed, ok := errors.AsType[needsPasswordError](err); ok {
				return nil, needed
			} else if err != nil {
				return nil, Damaged("the plan of job %s: %v", row[0], err)
			}
		}
		statements = append(statements,
			fmt.Sprintf("UPDATE shoal.catalog_jobs SET plan = X'%X' WHERE id = %s", []byte(plan), row[0]))
	}
	return statements, err
}

// sealNodeAt returns a JSON document in which the node at a path is sealed, if there is one.
func sealNodeAt(
	key secrets.Key, flags []shards.Node, document json.RawMessage, path []string,
) (_ json.RawMessage, err error) {
	if len(path) == 0 {
		var node shards.Node
		if err := json.Unmarshal(document, &node); err != nil {
			return nil, err
		}
		at := slices.IndexFunc(flags, func(given shards.Node) bool { return given.HasServerOf(node.Address) })
		if at >= 0 {
			node = flags[at]
		} else if secrets.IsSealed(node.Password) {
			return nil, needsPasswordError(node.Address)
		}
		return json.Marshal(sealNode(key, node))
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(document, &object); err != nil || object[path[0]] == nil {
		return document, err
	}
	object[path[0]], err = sealNodeAt(key, flags, object[path[0]], path[1:])
	if err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

// renewShadows gives every shadow a new password, and returns the statements that store those.
func (db Store) renewShadows(ctx context.Context, key secrets.Key) (statements []string, err error) {
	rows, err := db.Query(ctx, "SELECT user, host, "+shadowName+
		" FROM shoal.catalog_accounts WHERE shadow_password <> ''")
	for _, row := range rows {
		password := secrets.NewPassword()
		alter := fmt.Sprintf("ALTER USER IF EXISTS '%s'@'%%' IDENTIFIED BY '%s'", row[2], password)
		if _, err := db.conns.FetchSecret(ctx, shards.PrivilegeChecker, alter); err != nil {
			return nil, err
		}
		statements = append(statements, fmt.Sprintf(
			"UPDATE shoal.catalog_accounts SET shadow_password = '%s' WHERE user = X'%X' AND host = X'%X'",
			key.Seal(ShadowPurpose, password), row[0], row[1]))
	}
	return statements, err
}
