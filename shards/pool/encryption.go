package pool

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// chooseTLS returns the configuration with which to log in on a new socket, or nil to go on in the clear. It may have
// to read the server's greeting, so the login must use the returned socket.
func (p *Pool) chooseTLS(socket net.Conn, address string) (*tls.Config, net.Conn, error) {
	if p.config.TLS != nil {
		config := p.config.TLS.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
		return config, socket, nil
	}
	peer, _ := socket.RemoteAddr().(*net.TCPAddr)
	if p.config.NoTLS || peer != nil && peer.IP.IsLoopback() && !p.demandsTLS.Load() {
		return nil, socket, nil
	}
	const headerSize = 4
	var header [headerSize]byte
	if _, err := io.ReadFull(socket, header[:]); err != nil {
		return nil, nil, err
	}
	greeting := make([]byte, headerSize+int(binary.LittleEndian.Uint16(header[:])))
	copy(greeting, header[:])
	if _, err := io.ReadFull(socket, greeting[headerSize:]); err != nil {
		return nil, nil, err
	}
	socket = &greetedConn{socket, greeting}
	if !offersTLS(greeting[headerSize:]) {
		return nil, socket, nil
	}
	// As with MySQL's own clients, this keeps out eavesdroppers but does not prove who the server is.
	return &tls.Config{InsecureSkipVerify: true}, socket, nil
}

// offersTLS reads the capabilities in a greeting, which follow the version, the connection's id and part of the salt.
func offersTLS(greeting []byte) bool {
	const protocolVersion, capabilitiesAt = 10, 4 + 8 + 1
	version, rest, _ := bytes.Cut(greeting, []byte{0})
	return len(version) > 0 && version[0] == protocolVersion && len(rest) >= capabilitiesAt+2 &&
		uint32(binary.LittleEndian.Uint16(rest[capabilitiesAt:]))&mysql.CLIENT_SSL != 0
}

// greetedConn first returns a greeting that has been read from its socket.
type greetedConn struct {
	net.Conn
	unread []byte
}

func (c *greetedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
