package shards

import (
	"cmp"
	"errors"
	"net"
	"net/url"
)

// Node says how to reach one MySQL server.
type Node struct{ Address, User, Password string }

// ParseNode reads mysql://user:password@host:port. Its errors never repeat the password.
func ParseNode(text string) (Node, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || u.User.Username() == "" ||
		len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
		return Node{}, errors.New(
			"a node is written mysql://user:password@host:port, with special characters percent-encoded")
	}
	password, _ := u.User.Password()
	return Node{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), u.User.Username(), password}, nil
}
