package grid

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"
)

// ZooKeeper's operations.
const (
	zkGetData      = 4
	zkSync         = 9
	zkCloseSession = -11
)

// zkSessionTimeout is how long ZooKeeper keeps a session whose connection was lost.
const zkSessionTimeout = 10 * time.Second

var errZKSession = errors.New("ZooKeeper refuses a session")

// zkSession is a client's session with one server. It owns no node and sets no watch.
// The server ends it whenever its own role changes.
type zkSession struct {
	conn     net.Conn
	serverID int // the myid of the server
	xid      uint32
}

func openZKSession(ctx context.Context, e *endpoint) (*zkSession, error) {
	conn, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	// The protocol version, last zxid seen, timeout, session ID, password, and "not read-only".
	request := binary.BigEndian.AppendUint32(make([]byte, 4+8), uint32(zkSessionTimeout.Milliseconds()))
	request = append(appendZKText(append(request, make([]byte, 8)...), string(make([]byte, 16))), 0)
	s := &zkSession{conn: conn}
	reply, err := s.exchange(ctx, request)
	if err == nil && (len(reply) < 16 || binary.BigEndian.Uint32(reply[4:]) == 0) { // a timeout of 0 refuses
		err = errZKSession
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	s.serverID = int(reply[8]) // A session's ID starts with that of the server that made it.
	return s, nil
}

// sync returns when the server has heard from its leader.
func (s *zkSession) sync(ctx context.Context) error {
	_, code, err := s.call(ctx, zkSync, appendZKText(nil, "/"))
	if err == nil && code != 0 {
		return errZKSession
	}
	return err
}

// config returns the ensemble's membership, or "" if it is not to be had.
func (s *zkSession) config(ctx context.Context) (string, error) {
	reply, code, err := s.call(ctx, zkGetData, append(appendZKText(nil, "/zookeeper/config"), 0))
	if err != nil || code != 0 || len(reply) < 4 {
		return "", err
	}
	if size := int64(binary.BigEndian.Uint32(reply)); size <= int64(len(reply)-4) {
		return string(reply[4 : 4+size]), nil
	}
	return "", nil
}

// end closes the session in good order, which spares the server a warning in its log.
func (s *zkSession) end() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second/2)
	defer cancel()
	_, _, _ = s.call(ctx, zkCloseSession, nil)
	_ = s.conn.Close()
}

func (s *zkSession) call(ctx context.Context, operation int32, body []byte) (reply []byte, code int32, err error) {
	const replyHeader = 4 + 8 + 4 // xid, zxid, error code
	s.xid++
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, s.xid), uint32(operation))
	if reply, err = s.exchange(ctx, append(header, body...)); err != nil {
		return nil, 0, err
	}
	if len(reply) < replyHeader || binary.BigEndian.Uint32(reply) != s.xid {
		return nil, 0, unexpected("ZooKeeper's")
	}
	return reply[replyHeader:], int32(binary.BigEndian.Uint32(reply[12:])), nil
}

func (s *zkSession) exchange(ctx context.Context, request []byte) ([]byte, error) {
	defer bind(ctx, s.conn)()
	if _, err := s.conn.Write(appendZKText(nil, string(request))); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(s.conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxZooKeeperReply {
		return nil, unexpected("ZooKeeper's")
	}
	reply := make([]byte, size)
	_, err := io.ReadFull(s.conn, reply)
	return reply, err
}

func appendZKText(message []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint32(message, uint32(len(text))), text...)
}

// bind makes a connection's reads and writes end with ctx, until release is called.
func bind(ctx context.Context, conn net.Conn) (release func() bool) {
	return context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
}
