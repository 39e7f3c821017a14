package shards

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
)

// Node says how to reach a node. Address is the host:port of its server, or those of its replica set with commas
// between them.
type Node struct{ Address, User, Password string }

// MaxAddress is the length of the longest address that the catalog stores.
const MaxAddress = 2000

var errNodeSyntax = errors.New("a node is written mysql://user:password@host:port, with special characters " +
	"percent-encoded and with commas between the servers of a replica set")

// ParseNode reads mysql://user:password@host:port,host:port,... Its errors never repeat the password.
func ParseNode(text string) (node Node, err error) {
	at := strings.LastIndexByte(text, '@') + 1
	var servers []string
	for server := range strings.SplitSeq(text[at:], ",") {
		u, err := url.Parse(text[:at] + server)
		if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || u.User.Username() == "" ||
			len(u.Path) > 1 || u.RawQuery != "" || u.Fragment != "" {
			return Node{}, errNodeSyntax
		}
		address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
		if slices.Contains(servers, address) {
			return Node{}, errors.New("a node's URL names " + address + " twice")
		}
		node.User, servers = u.User.Username(), append(servers, address)
		node.Password, _ = u.User.Password()
	}
	node.Address = strings.Join(servers, ",")
	if len(node.Address) > MaxAddress {
		return Node{}, errors.New("a node's URL lists too many servers")
	}
	return node, nil
}

// Servers returns the addresses of the node's servers.
func (n Node) Servers() []string { return strings.Split(n.Address, ",") }

// HasServerOf reports whether the node has any of the servers in another node's address.
func (n Node) HasServerOf(address string) bool {
	others := strings.Split(address, ",")
	return slices.ContainsFunc(n.Servers(), func(server string) bool { return slices.Contains(others, server) })
}
