package auth

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/shards"
)

// shadowSQL returns the full name of an account's shadow.
func shadowSQL(name accounts.Name) string { return "'" + name.Shadow() + "'@'%'" }

// createLockedUser returns the statement that gives a node a shadow that cannot log in, unless it has the shadow.
func createLockedUser(name accounts.Name) string {
	return "CREATE USER IF NOT EXISTS " + shadowSQL(name) + " IDENTIFIED BY '" + secrets.NewPassword() +
		"' ACCOUNT LOCK"
}

// Administrator returns the account that has no shadow, as user@host. If that was dropped, it has its first name.
func (d *Directory) Administrator() string {
	for _, account := range d.accounts.Current().All() {
		if account.IsAdministrator() {
			return account.User + "@" + account.Host
		}
	}
	return "root@%"
}

// ServiceAccount returns the user as which the privilege checker knows Shoal.
func (d *Directory) ServiceAccount(ctx context.Context) (accounts.Name, error) {
	rows, err := d.query(ctx, shards.PrivilegeChecker, "SELECT CURRENT_USER()")
	if err != nil {
		return accounts.Name{}, err
	}
	name := rows[0].Text(0)
	at := strings.LastIndexByte(name, '@')
	return accounts.Name{User: name[:at], Host: name[at+1:]}, nil
}

// shadowMention matches a shadow in a message. Its groups are the quote mark, the user, all that follows the user,
// and the host after an @.
var shadowMention = regexp.MustCompile(
	"(['`]?)(shoal_[0-9a-f]{24})['`]?(@['`]?([0-9A-Za-z%.:_-]*)['`]?| on host '%'|' on host '%')?")

// Unshadow returns a node's message or output with the names of accounts in place of their shadows'.
// Where MySQL names the host that a client came from, it becomes clientHost.
func (d *Directory) Unshadow(text, clientHost string, others ...accounts.Name) string {
	if !strings.Contains(text, "shoal_") {
		return text
	}
	names := slices.Clone(others)
	for _, account := range d.accounts.Current().All() {
		names = append(names, account.Name)
	}
	return shadowMention.ReplaceAllStringFunc(text, func(mention string) string {
		parts := shadowMention.FindStringSubmatch(mention)
		mark, user, suffix, host := parts[1], parts[2], parts[3], parts[4]
		at := slices.IndexFunc(names, func(name accounts.Name) bool { return name.Shadow() == user })
		if at < 0 {
			return mention
		}
		name := names[at]
		quote := func(s string) string {
			if mark == "`" {
				s = strings.ReplaceAll(s, mark, mark+mark)
			}
			return mark + s + mark
		}
		switch {
		case suffix == "":
			return quote(name.User)
		case suffix[0] != '@':
			return quote(name.User) + " on host " + quote(name.Host)
		case host != "%":
			name.Host = cmp.Or(clientHost, name.Host)
		}
		return quote(name.User) + "@" + quote(name.Host)
	})
}
