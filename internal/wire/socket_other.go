//go:build !linux || race || !(amd64 || arm64)

package wire

import "net"

// Quicken returns the socket in the form that is cheapest to use, which here is as it stands.
func Quicken(socket net.Conn) net.Conn { return socket }
