package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/pires/go-proxyproto"

	"github.com/shoal-sql/shoal/internal/wire"
)

// ParseBalancers reads addresses and networks that are separated by commas or spaces.
func ParseBalancers(list string) (networks []netip.Prefix, err error) {
	for item := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		network, err := netip.ParsePrefix(item)
		if address, addressErr := netip.ParseAddr(item); addressErr == nil {
			network, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is neither an address nor a network", item)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// maxProxyHeader is the size of the longest header of version 2.
const maxProxyHeader = 16 + 1<<16

// readProxyHeader learns a client's address from a load balancer. A header from anyone else is not read here, and so is
// a bad handshake.
func (c *client) readProxyHeader() error {
	peer, _ := netip.ParseAddrPort(c.address.String())
	if !slices.ContainsFunc(c.server.Balancers, func(n netip.Prefix) bool { return n.Contains(peer.Addr().Unmap()) }) {
		return nil
	}
	reader := bufio.NewReader(io.LimitReader(c.socket, maxProxyHeader))
	header, err := proxyproto.Read(reader)
	// The server speaks first, so nothing may follow the header yet.
	if err != nil || reader.Buffered() > 0 {
		return wire.ErrMalformed
	}
	// A balancer's own health check names no client.
	if source, ok := header.SourceAddr.(*net.TCPAddr); ok && header.Command.IsProxy() {
		c.address = source
	}
	return nil
}
