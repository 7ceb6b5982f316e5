package hzclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
)

// recording is one connection to a real member; see testdata/README.md.
type recording struct {
	protocol            protocol
	requests, responses []byte
}

func recorded(t testing.TB, release string, speaks protocol) recording {
	path := "../testdata/hazelcast-" + release + "/two-killed/n3_client."
	requests, err1 := os.ReadFile(path + "request.bin")
	responses, err2 := os.ReadFile(path + "response.bin")
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	return recording{speaks, requests, responses}
}

// serve answers each request as the member did, if it is the one that the member was sent.
// It then sends the remaining events once finish is closed, and hangs up.
func (r recording) serve(t *testing.T, conn net.Conn, finish <-chan struct{}) {
	defer conn.Close()
	greeting := make([]byte, 3)
	if _, _ = io.ReadFull(conn, greeting); string(greeting) != r.protocol.greeting() {
		return
	}
	requests, responses := bytes.NewReader(r.requests[3:]), bytes.NewReader(r.responses)
	for requests.Len() > 0 {
		var got, want bytes.Buffer
		request, _ := r.protocol.read(io.TeeReader(requests, &want))
		_, _ = r.protocol.read(io.TeeReader(conn, &got))
		if request.kind == typeAuthenticate { // the client's UUID is random
			copy(got.Bytes()[frameHeader+eventHeader:], want.Bytes()[frameHeader+eventHeader:][:uuidSize])
		}
		if !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("sent %x\nwant %x", got.Bytes(), want.Bytes())
			return
		}
		for {
			if reply, err := r.protocol.read(io.TeeReader(responses, conn)); err != nil || !reply.event {
				break
			}
		}
	}
	<-finish
	_, _ = io.Copy(conn, responses)
}

func TestARecordedSession(t *testing.T) {
	for release, speaks := range map[string]protocol{"5.4.0": version2{}, "3.12.13": version1{}} {
		t.Run(release, func(t *testing.T) {
			member, finish := recorded(t, release, speaks), make(chan struct{})
			client := New(func(context.Context) (net.Conn, error) {
				ours, theirs := net.Pipe()
				go member.serve(t, theirs, finish)
				return ours, nil
			}, func() (Login, error) { return Login{Cluster: "dev"}, nil })
			ctx := t.Context()
			s, err := client.Session(ctx)
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(s.Ping(ctx), s.CallAll(ctx), s.ReadGroup(ctx, Group{Name: "METADATA"})); err != nil {
				t.Fatal(err)
			}
			if !s.Legacy() {
				checkManagement(t, s)
			}
			view := s.View()
			if len(view.Members) != 3 || view.Members[view.Index(view.Self)].Address != "192.0.2.3:5701" {
				t.Errorf("before: %+v", view)
			}
			close(finish)
			<-s.ended
			// The survivor owned 90 of the 271 partitions, and held the first backup of half the rest.
			view = s.View()
			if lost := view.CopiesLost; len(view.Members) != 1 || view.Departures != 2 || lost[0]+lost[1] != 181 || min(lost[0], lost[1]) != 90 {
				t.Errorf("after: %+v", view)
			}
			if !s.Legacy() && (view.Partitions != 271 || view.Owned[view.Self] != 271) {
				t.Errorf("it owns %v of %d", view.Owned, view.Partitions)
			}
		})
	}
}

func checkManagement(t *testing.T, s *Session) {
	if state, err := s.ClusterState(t.Context()); state != Active || err != nil {
		t.Errorf("the state is %v, %v", state, err)
	}
	if voters, err := s.CPMembers(t.Context()); voters != 3 || err != nil {
		t.Errorf("%d CP members, %v", voters, err)
	}
	if groups, err := s.Groups(t.Context()); len(groups) != 2 || groups[0] != (Group{Name: "METADATA"}) || groups[1].Name != "default" || err != nil {
		t.Errorf("the groups are %v, %v", groups, err)
	}
}

func TestAMemberThatHangsUpIsNotPestered(t *testing.T) {
	dials := 0
	client := New(func(context.Context) (net.Conn, error) {
		dials++
		ours, theirs := net.Pipe()
		return ours, theirs.Close()
	}, func() (Login, error) { return Login{}, nil })
	for range 20 {
		if _, err := client.Session(t.Context()); !errors.Is(err, ErrHungUp) {
			t.Fatal(err)
		}
	}
	if dials != 2*rejectionsAllowed {
		t.Errorf("%d connections", dials)
	}
}

func FuzzMessages(f *testing.F) {
	f.Add(recorded(f, "5.4.0", nil).responses[:4000])
	f.Add(recorded(f, "3.12.13", nil).responses[:1000])
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, speaks := range []protocol{version1{}, version2{}} {
			var view View
			in := bytes.NewReader(stream)
			for m, err := speaks.read(in); err == nil; m, err = speaks.read(in) {
				speaks.apply(m, &view)
				speaks.failure(m)
				_, _ = speaks.loggedIn(m)
			}
			if len(view.Members) > len(stream) {
				t.Errorf("%d members from %d bytes", len(view.Members), len(stream))
			}
		}
	})
}
