package hadooprpc

import (
	"context"
	"crypto/rand"
	"io"
	"net"

	"google.golang.org/protobuf/encoding/protowire"
)

// The protocols that clients speak to a NameNode and to a ResourceManager.
const (
	NameNodeProtocol        = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	ResourceManagerProtocol = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"
)

// Hadoop returns a client of a daemon of Hadoop 2.2 or later. It opens nothing.
func Hadoop(address, protocol string) *Client {
	return &Client{Address: address, dialect: hadoop{protocol, rand.Text()[:16]}}
}

// hadoop follows RpcHeader.proto, IpcConnectionContext.proto and ProtobufRpcEngine.proto.
type hadoop struct{ protocol, clientID string }

func (h hadoop) preamble() []byte {
	const contextCall = -3
	connection := Message{}.With(2, Message{}.WithText(1, user)).WithText(3, h.protocol)
	// Version 9, the default class of service, and no SASL.
	return append([]byte("hrpc\x09\x00\x00"), frame(h.header(contextCall), connection)...)
}

func (h hadoop) header(id int64) Message {
	const protocolBuffers, finalPacket = 2, 0
	return Message{}.WithUint(1, protocolBuffers).WithUint(2, finalPacket).WithUint(3, protowire.EncodeZigZag(id)).WithText(4, h.clientID)
}

func (h hadoop) request(id uint32, method string, param Message) []byte {
	const protocolVersion = 1
	return frame(h.header(int64(id)), Message{}.WithText(1, method).WithText(2, h.protocol).WithUint(3, protocolVersion), param)
}

func (hadoop) outcome(header Message) (id uint32, class string) {
	return uint32(header.Uint(1)), header.Text(4)
}

// Greet finds out whether the process behind any RPC port of Hadoop's runs, and is
// not just listening. Such a port answers the start of an HTTP request with a hint
// for lost browsers, before any authentication and without a line in its log.
// Greet returns the address that it reached, which saves looking the name up again.
func Greet(ctx context.Context, address string) (reached string, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline) // If it fails, so does the write.
	// The server reads seven bytes before it looks at them.
	if _, err = conn.Write([]byte("GET /\r\n")); err == nil {
		_, err = io.ReadFull(conn, make([]byte, 1))
	}
	if err != nil {
		return "", err
	}
	_, _ = io.CopyN(io.Discard, conn, 1024) // Closing on unread bytes would reset the connection.
	return conn.RemoteAddr().String(), nil
}
