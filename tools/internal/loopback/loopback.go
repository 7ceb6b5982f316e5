// Package loopback finds ports for trying Ganglion beside whatever else runs here.
package loopback

import (
	"fmt"
	"net"
)

// Port returns the preferred port if it is free for TCP and UDP, or else
// another. If none is, it returns 0, which the daemons refuse with a message.
func Port(preferred int) int {
	for range 10 {
		if port, free := try(preferred); free {
			return port
		}
		preferred = 0
	}
	return 0
}

func try(port int) (chosen int, free bool) {
	tcp, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return 0, false
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp4", tcp.Addr().String())
	if err != nil {
		return 0, false
	}
	defer udp.Close()
	return tcp.Addr().(*net.TCPAddr).Port, true
}
