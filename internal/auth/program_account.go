package auth

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// AccountOfDefiner returns the account whose rights a program or a view has, given its definer on the node as
// user@host.
func (d *Directory) AccountOfDefiner(ctx context.Context, definer string) (accounts.Name, error) {
	at := max(strings.LastIndexByte(definer, '@'), 0)
	name, all := accounts.Name{User: definer[:at], Host: definer[at+1:]}, d.accounts.Current()
	var administrator *accounts.Account
	for _, account := range all.All() {
		if name.User == account.Shadow() {
			return account.Name, nil
		}
		if account.IsAdministrator() {
			administrator = account
		}
	}
	// An adopted server's programs have its own users as their definers.
	isAdministrator := name.User == d.cluster.Nodes()[shards.PrivilegeChecker.Node()].User
	if !isAdministrator && all.Named(name) != nil {
		return name, nil
	}
	var err error
	if !isAdministrator {
		isAdministrator, err = d.hasGlobally(ctx, "SUPER", name)
	}
	if err != nil {
		return name, err
	}
	if !isAdministrator || administrator == nil {
		return name, sqlerr.New(mysql.ER_NO_SUCH_USER, "The user specified as a definer (%s) does not exist", name)
	}
	return administrator.Name, nil
}
