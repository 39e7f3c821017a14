package main

import (
	"flag"
	"fmt"
	"net"
	"net/netip"
)

// gossipConfig holds the flags about how proxies reach each other, and the resolved addresses.
type gossipConfig struct {
	bindFlag, advertiseFlag string
	bind, advertise         netip.AddrPort
}

func (c *gossipConfig) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.bindFlag, "gossip", "",
		"`address` for other proxies, TCP and UDP; without it a free port on the host of --listen")
	flags.StringVar(&c.advertiseFlag, "gossip-advertise", "",
		"`address` at which other proxies reach that one, if it is another")
}

// resolve fills in the addresses. A proxy that listens on all interfaces is reached on the one that leads
// to the home node.
func (c *gossipConfig) resolve(clients net.Addr, home []string) (err error) {
	c.bind, err = addressOr("--gossip", c.bindFlag, netip.AddrPortFrom(addressOf(clients).Addr(), 0))
	if err != nil {
		return err
	}
	c.advertise, err = addressOr("--gossip-advertise", c.advertiseFlag, c.bind)
	if err != nil || !c.advertise.Addr().IsUnspecified() {
		return err
	}
	for _, server := range home { // one that is down may have lost its name
		var route net.Conn
		route, err = net.Dial("udp", server) // sends nothing
		if err == nil {
			c.advertise = netip.AddrPortFrom(addressOf(route.LocalAddr()).Addr(), c.advertise.Port())
			return route.Close()
		}
	}
	return fmt.Errorf("finding the way to the home node: %w", err)
}

// reachable names a listener as other machines would.
func (c *gossipConfig) reachable(listener net.Listener) string {
	address := addressOf(listener.Addr())
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(c.advertise.Addr(), address.Port())
	}
	return address.String()
}

func addressOr(flag, text string, otherwise netip.AddrPort) (netip.AddrPort, error) {
	if text == "" {
		return otherwise, nil
	}
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return otherwise, fmt.Errorf("%s: %w", flag, err)
	}
	if address.IP == nil {
		address.IP = net.IPv4zero
	}
	return addressOf(address), nil
}

func addressOf(socket net.Addr) netip.AddrPort {
	address := socket.(interface{ AddrPort() netip.AddrPort }).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
