package grid

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/outbound"
)

// etcdRPC calls etcd's API by gRPC, as its own clients do. The JSON gateway is for
// an address that speaks only HTTP/1. It will not do in general: a configuration
// file turns it off, and it cannot pass on the name in a client's certificate.
type etcdRPC struct {
	*endpoint
	grpc       *outbound.Client
	viaGateway atomic.Bool
	session    atomic.Value // the token that a login gave
}

// etcdRequest is one request in both of its forms.
type etcdRequest struct {
	method, path string
	proto, json  []byte
	needsLeader  bool // without one, it is refused at once
}

// etcdReply is decoded from JSON by its tags, and from protobuf field by field.
type etcdReply interface{ set(protoField) }

// etcdRefusal is the message of a call that etcd understood and refused. It is never shown.
type etcdRefusal string

func (etcdRefusal) Error() string { return "etcd refuses the request" }

func refusedFor(err error, reasons ...string) bool {
	message, _ := errors.AsType[etcdRefusal](err)
	for _, reason := range reasons {
		if strings.Contains(string(message), reason) {
			return true
		}
	}
	return false
}

func needsLogin(err error) bool {
	return refusedFor(err, "user name is empty", "invalid auth token", "revision of auth store is old")
}

func denied(err error) bool { return needsLogin(err) || refusedFor(err, "permission denied") }

func newEtcdRPC(e *endpoint) *etcdRPC {
	e.authorize = func(*http.Request) error { return nil } // The credentials are for the login.
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return e.dialFor(ctx, address, []string{"h2"})
	}
	return &etcdRPC{endpoint: e, grpc: outbound.NewClient(outbound.Options{Dial: dial, HTTP2Only: true})}
}

func (c *etcdRPC) close() { c.grpc.CloseIdle() }

func (c *etcdRPC) call(ctx context.Context, request etcdRequest, into etcdReply) error {
	if !c.viaGateway.Load() {
		err := c.callGRPC(ctx, request, into)
		if err == nil || wraps[etcdRefusal](err) {
			return err
		}
		if state, _ := diagnose(err); state == facts.Down || ctx.Err() != nil {
			return err
		}
	}
	err := c.callGateway(ctx, request, into)
	c.viaGateway.Store(err == nil || wraps[etcdRefusal](err))
	return err
}

func (c *etcdRPC) callGRPC(ctx context.Context, request etcdRequest, into etcdReply) error {
	const frameHeader = 5 // whether it is compressed, and its length
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(request.proto))), request.proto...)
	header := http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	c.addMetadata(header, request, "Token", "Hasleader")
	reply, err := c.post(ctx, c.grpc, "/etcdserverpb."+request.method, header, frame)
	if err != nil {
		return err
	}
	// A refusal has its status among the headers, and a reply among the trailers.
	outcome := func(name string) string { return cmp.Or(reply.header.Get(name), reply.trailer.Get(name)) }
	switch code := outcome("Grpc-Status"); {
	case code != "" && code != "0":
		message, _ := url.PathUnescape(outcome("Grpc-Message"))
		return etcdRefusal(message)
	case code == "" || len(reply.body) < frameHeader || !decodeProto(reply.body[frameHeader:], into):
		return unexpected("etcd's")
	}
	return nil
}

func (c *etcdRPC) callGateway(ctx context.Context, request etcdRequest, into etcdReply) error {
	header := http.Header{"Idempotency-Key": nil} // not sent; lets a POST be retried on a connection that went stale
	c.addMetadata(header, request, "Authorization", "Grpc-Metadata-Hasleader")
	reply, err := c.post(ctx, c.client, "/v3/"+request.path, header, request.json)
	var refusal struct{ Message string }
	switch {
	case err != nil:
		return err
	case reply.status == http.StatusOK && json.Unmarshal(reply.body, into) == nil:
		return nil
	case reply.status == http.StatusOK:
		return unexpected("etcd's")
	case json.Unmarshal(reply.body, &refusal) == nil && strings.HasPrefix(refusal.Message, "etcdserver: "):
		return etcdRefusal(refusal.Message)
	}
	return statusError(reply.status)
}

func (c *etcdRPC) addMetadata(header http.Header, request etcdRequest, tokenName, leaderName string) {
	if request.needsLeader {
		header.Set(leaderName, "true")
	}
	if token, _ := c.session.Load().(string); token != "" {
		header.Set(tokenName, token)
	}
}

// httpReply is a response that has been read to its end.
type httpReply struct {
	status          int
	header, trailer http.Header
	body            []byte
}

func (c *etcdRPC) post(ctx context.Context, client *outbound.Client, path string, header http.Header, body []byte) (httpReply, error) {
	request, err := outbound.NewRequest(ctx, http.MethodPost, c.base.String()+path, body)
	if err != nil {
		return httpReply{}, err
	}
	maps.Copy(request.Header, header)
	response, err := client.Do(request)
	if err != nil {
		return httpReply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return httpReply{response.StatusCode, response.Header, response.Trailer, content}, err
}

func (c *etcdRPC) status(ctx context.Context) (status etcdStatus, err error) {
	err = c.call(ctx, etcdRequest{method: "Maintenance/Status", path: "maintenance/status", json: []byte("{}")}, &status)
	if err == nil && status.Header.MemberID == 0 {
		err = unexpected("etcd's")
	}
	return status, err
}

func (c *etcdRPC) memberList(ctx context.Context) (list etcdMemberList, err error) {
	err = c.call(ctx, etcdRequest{method: "Cluster/MemberList", path: "cluster/member/list", json: []byte("{}")}, &list)
	if err == nil && len(list.Members) == 0 {
		err = unexpected("etcd's member list")
	}
	return list, err
}

// linearizableRead counts the keys called "health", which a majority must agree to.
func (c *etcdRPC) linearizableRead(ctx context.Context) error {
	const key, countOnly = 1, 9
	proto := protowire.AppendVarint(protowire.AppendTag(appendProtoText(nil, key, "health"), countOnly, protowire.VarintType), 1)
	return c.call(ctx, etcdRequest{
		method: "KV/Range", path: "kv/range", needsLeader: true,
		proto: proto, json: []byte(`{"key":"aGVhbHRo","count_only":true}`),
	}, &etcdIgnored{})
}

func (c *etcdRPC) logIn(ctx context.Context) error {
	password, err := c.password.Reveal()
	if err != nil {
		return err
	}
	c.session.Store("")
	request := etcdRequest{method: "Auth/Authenticate", path: "auth/authenticate", needsLeader: true}
	request.proto = appendProtoText(appendProtoText(nil, 1, c.username), 2, password)
	request.json, _ = json.Marshal(map[string]string{"name": c.username, "password": password})
	var login etcdLogin
	if err = c.call(ctx, request, &login); err == nil {
		c.session.Store(login.Token)
	}
	return err
}
