package localnodes

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// reservePort picks a free TCP port below the range that the kernel gives to outgoing connections.
//
// The port is unbound until its server has started, and again whenever the server is down. To keep other sets from
// picking it meanwhile, in this process or another, the reservation holds the UDP port of the same number.
func reservePort(taken map[string]bool) (port string, reservation io.Closer, err error) {
	for range 100 {
		port = strconv.Itoa(20000 + rand.IntN(10000))
		if taken[port] {
			continue
		}
		reservation, err = net.ListenPacket("udp", net.JoinHostPort(loopback, port))
		if err != nil {
			continue
		}
		err = checkFree(port)
		if err == nil {
			return port, reservation, nil
		}
		_ = reservation.Close()
	}
	return "", nil, errors.Join(errors.New("found no free port for a node"), err)
}

func checkFree(port string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, port))
	if err != nil {
		return err
	}
	return listener.Close()
}
