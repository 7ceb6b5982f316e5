package hzclient

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
)

// maxMessage bounds one message from the member.
const maxMessage = 32 << 20

// protocol is one version of the wire format. Its requests return whole messages
// but for the correlation id, which encode adds.
type protocol interface {
	greeting() string
	encode(request message, id uint64) []byte
	read(io.Reader) (message, error)
	// failure returns the Java class of the exception in a reply, if it has one.
	failure(reply message) (class string, failed bool)

	logIn(Login) message
	// loggedIn reads the reply to logIn.
	loggedIn(reply message) (View, error)
	// listeners ask for the events that apply puts into a view.
	listeners() []message
	apply(event message, to *View)

	ping() message
	callAll() message
	readLock(Group, string) message
}

// message is a request, reply or event. In version 1 all its fields are in fixed.
type message struct {
	kind   uint32
	id     uint64
	event  bool
	fixed  []byte
	frames []frame
}

// Member is one member of the cluster.
type Member struct {
	UUID    string
	Address string // host:port
	Lite    bool   // it holds no data
}

// View is what a member has last told of its cluster.
type View struct {
	Self    string   // its UUID
	Members []Member // oldest first
	// Partitions is their number, and Owned counts them by their owner's UUID. Version 1
	// tells neither, and none has an owner until the cluster first stores something.
	Partitions int
	Owned      map[string]int
	// Departures counts the members that have left.
	Departures int
	// CopiesLost[n] counts the partitions of which this member found n+1 copies gone at once.
	CopiesLost [7]int
}

// Index returns a member's place in Members, or -1.
func (v View) Index(uuid string) int {
	return slices.IndexFunc(v.Members, func(m Member) bool { return m.UUID == uuid })
}

func (v *View) setMembers(members []Member) {
	present := make(map[string]bool, len(members))
	for _, m := range members {
		present[m.UUID] = true
	}
	for _, m := range v.Members {
		if !present[m.UUID] {
			v.Departures++
		}
	}
	v.Members = members
}

func (v *View) notePartitionLost(backupsLost uint32) {
	v.CopiesLost[min(backupsLost, uint32(len(v.CopiesLost)-1))]++
}

// Group identifies a CP group. Seed is 0 until the CP Subsystem is first reset.
type Group struct {
	Name     string
	Seed, ID int64
}

// Session is a connection on which calls may overlap. A call that times out leaves it open.
type Session struct {
	conn     net.Conn
	protocol protocol
	ended    chan struct{}
	err      error // why, once ended is closed

	writing sync.Mutex
	calls   uint64

	mu      sync.Mutex
	waiting map[uint64]chan message
	view    View
}

func newSession(conn net.Conn, speaks protocol) *Session {
	s := &Session{conn: conn, protocol: speaks, ended: make(chan struct{}), waiting: map[uint64]chan message{}}
	go s.receive()
	return s
}

func (s *Session) begin(ctx context.Context, login Login) error {
	reply, err := s.call(ctx, s.protocol.logIn(login))
	if err != nil {
		return err
	}
	view, err := s.protocol.loggedIn(reply)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.view = view
	s.mu.Unlock()
	for _, listener := range s.protocol.listeners() {
		if _, err := s.call(ctx, listener); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) receive() {
	defer close(s.ended)
	defer s.conn.Close()
	for in := bufio.NewReader(s.conn); ; {
		m, err := s.protocol.read(in)
		if err != nil {
			if s.err = err; !errors.Is(err, ErrMalformed) {
				s.err = fmt.Errorf("%w: %w", ErrHungUp, err)
			}
			return
		}
		s.mu.Lock()
		if m.event {
			s.protocol.apply(m, &s.view)
		} else if caller := s.waiting[m.id]; caller != nil {
			caller <- m
			delete(s.waiting, m.id)
		}
		s.mu.Unlock()
	}
}

func (s *Session) open() bool {
	select {
	case <-s.ended:
		return false
	default:
		return true
	}
}

func (s *Session) close() {
	_ = s.conn.Close()
	<-s.ended
}

// send returns the call's correlation id.
func (s *Session) send(ctx context.Context, request message, replies chan message) (uint64, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	s.calls++
	s.mu.Lock()
	s.waiting[s.calls] = replies
	s.mu.Unlock()
	data := s.protocol.encode(request, s.calls)
	if s.calls == 1 {
		data = append([]byte(s.protocol.greeting()), data...)
	}
	deadline, _ := ctx.Deadline()
	_ = s.conn.SetWriteDeadline(deadline)
	if _, err := s.conn.Write(data); err != nil {
		s.close() // half a request may have gone
		return s.calls, fmt.Errorf("%w: %w", ErrHungUp, err)
	}
	return s.calls, nil
}

func (s *Session) call(ctx context.Context, request message) (reply message, err error) {
	replies := make(chan message, 1)
	id, err := s.send(ctx, request, replies)
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, id)
	}()
	if err != nil {
		return reply, err
	}
	select {
	case reply = <-replies:
	case <-s.ended:
		// A member hangs up straight after refusing a login.
		if len(replies) == 0 {
			return reply, s.err
		}
		reply = <-replies
	case <-ctx.Done():
		return reply, ctx.Err()
	}
	if class, failed := s.protocol.failure(reply); failed {
		return reply, exception(class)
	}
	return reply, nil
}

func exception(class string) error {
	switch class[strings.LastIndex(class, ".")+1:] {
	case "HazelcastInstanceNotActiveException":
		return ErrNotActive
	case "IllegalStateException":
		return ErrPassive
	case "UnsupportedOperationException":
		return ErrUnsupported
	case "OperationTimeoutException":
		return context.DeadlineExceeded
	}
	return ErrRefused
}

// Legacy says whether the member is older than Hazelcast 4.
func (s *Session) Legacy() bool { return s.protocol == version1{} }

// View returns what the member has last told of its cluster.
func (s *Session) View() View {
	s.mu.Lock()
	defer s.mu.Unlock()
	view := s.view
	view.Members, view.Owned = slices.Clone(view.Members), maps.Clone(view.Owned)
	return view
}

// Ping is answered by the member alone.
func (s *Session) Ping(ctx context.Context) error {
	_, err := s.call(ctx, s.protocol.ping())
	return err
}

// CallAll is answered once every member in this one's view has run an operation for
// it. The operation lists prepared XA transactions, which takes no lock and touches no partition.
func (s *Session) CallAll(ctx context.Context) error {
	_, err := s.call(ctx, s.protocol.callAll())
	return err
}

// ReadGroup makes a linearizable read, which only a group with a leader and a majority
// answers. It asks who holds a lock, since reading a counter would create the counter.
func (s *Session) ReadGroup(ctx context.Context, group Group) error {
	_, err := s.call(ctx, s.protocol.readLock(group, "ganglion"))
	return err
}
