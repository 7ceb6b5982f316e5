package xdrproto_test

import (
	"fmt"
	"log"
	"net"

	"github.com/ganglion/ganglion/xdrproto"
)

// A service reports a metric to gmond. Here a listener stands in for gmond,
// which is usually at localhost:8649.
func Example() {
	gmond, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer gmond.Close()

	conn, err := net.Dial("udp", gmond.LocalAddr().String())
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	depth := xdrproto.Gauge("queue_depth", "jobs").With("GROUP", "billing")
	if err := depth.Send(conn, 42); err != nil {
		log.Print(err)
	}

	var packet xdrproto.Packet
	datagram := make([]byte, xdrproto.MaxSize)
	for !packet.Kind.IsValue() {
		size, _, err := gmond.ReadFrom(datagram)
		if err != nil || packet.Decode(datagram[:size]) != nil {
			return
		}
	}
	fmt.Printf("%s = %s\n", packet.Name, packet.AppendValue(nil))
	// Output: queue_depth = 42
}

// gmond sends numbers in binary, with a format for the receiver to apply.
func ExamplePacket_Append() {
	packet := xdrproto.Packet{
		Kind: xdrproto.KindFloat, Host: []byte("n1"), Name: []byte("load_one"),
		Format: []byte("%.2f"), Number: 0.5,
	}
	fmt.Printf("%x\n%s\n", packet.Append(nil), packet.AppendValue(nil))
	// Output:
	// 00000086000000026e310000000000086c6f61645f6f6e650000000000000004252e32663f000000
	// 0.50
}

// A spoofed metric belongs to another host, such as a switch that runs no gmond.
func ExampleMetric_spoof() {
	octets := xdrproto.Counter("port1_in", "bytes")
	octets.Host, octets.Spoof = "192.0.2.7:switch7.example", true
	metadata := octets.Packet(xdrproto.KindMetadata)
	fmt.Printf("%s of %s is a %s\n", metadata.Name, metadata.Host, metadata.Type)
	// Output: port1_in of 192.0.2.7:switch7.example is a double
}
