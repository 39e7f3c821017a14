//go:build !linux || race || !(amd64 || arm64)

package wire

import "net"

// Quicken returns the socket unchanged, because this build has no faster path.
func Quicken(socket net.Conn) net.Conn { return socket }
