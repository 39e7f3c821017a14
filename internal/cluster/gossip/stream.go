package gossip

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"net"
	"time"

	"github.com/hashicorp/memberlist"
)

// A stream is a lasting TLS connection between two proxies. It uses the gossip's port, so that operators open only one.
// Both ends prove that they have the cluster's key, by a certificate whose private key is derived from it.

// tlsHandshake is the first byte of a TLS connection. No message of memberlist's begins with it.
const tlsHandshake = 0x16

// firstByteTimeout is how long a new connection may stay silent.
const firstByteTimeout = 3 * time.Second

// streamConfig returns the TLS settings for both ends of a stream.
func streamConfig(key []byte) (*tls.Config, error) {
	seed, err := hkdf.Key(sha256.New, key, nil, "shoal proxy stream", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	// The dates are fixed and wide, so that a wrong clock cannot separate the proxies.
	template := &x509.Certificate{DNSNames: []string{streamName}, NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	template.SerialNumber = big.NewInt(1)
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private}},
		ServerName:   streamName, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: tls.VersionTLS13,
	}, nil
}

const streamName = "proxy.shoal"

// Dial opens a stream to another proxy.
func (r *Ring) Dial(ctx context.Context, peer Peer) (net.Conn, error) {
	return (&tls.Dialer{Config: r.streams}).DialContext(ctx, "tcp", peer.Address)
}

// sharedPort is memberlist's transport, less the connections that are streams.
type sharedPort struct {
	*memberlist.NetTransport
	ring     *Ring
	messages chan net.Conn
	closed   chan struct{}
}

func share(transport *memberlist.NetTransport, ring *Ring) *sharedPort {
	p := &sharedPort{transport, ring, make(chan net.Conn), make(chan struct{})}
	go func() {
		for {
			select {
			case conn := <-transport.StreamCh():
				go p.sort(conn)
			case <-p.closed:
				return
			}
		}
	}()
	return p
}

func (p *sharedPort) StreamCh() <-chan net.Conn { return p.messages }

func (p *sharedPort) Shutdown() error {
	defer close(p.closed)
	return p.NetTransport.Shutdown()
}

// sort passes a new connection on by its first byte.
func (p *sharedPort) sort(socket net.Conn) {
	conn := peekedConn{socket, bufio.NewReader(socket)}
	ctx, cancel := context.WithTimeout(context.Background(), firstByteTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	first, err := conn.reader.Peek(1)
	if err != nil {
		return
	}
	if first[0] == tlsHandshake {
		if stream := tls.Server(conn, p.ring.streams); stream.HandshakeContext(ctx) == nil && keep() {
			p.ring.config.Accept(stream)
		}
		return
	}
	select {
	case p.messages <- conn:
		keep()
	case <-ctx.Done():
	}
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }
