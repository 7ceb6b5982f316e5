package browser

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"github.com/ganglion/ganglion/internal/testbed"
)

// Firefox is one tab of a running Firefox, driven by WebDriver BiDi. An error that its page logs fails the test.
type Firefox struct {
	t      testing.TB
	socket *websocket.Conn
	tab    string
	lastID int
}

// StartFirefox runs Firefox without a window, in a node, where it can reach nothing else.
func StartFirefox(t testing.TB, node *testbed.Node) *Firefox {
	t.Helper()
	const address, origin = "127.0.0.1:9222", "http://127.0.0.1"
	home := t.TempDir()
	cmd := testbed.Tool(t, "firefox-esr", "--headless", "--profile", home, "--remote-debugging-port", "9222", "--remote-allow-origins", origin)
	cmd.Env = append(cmd.Environ(), "HOME="+home, "TZ=UTC")
	testbed.Start(t, node.Command(cmd))
	config, err := websocket.NewConfig("ws://"+address+"/session", origin)
	if err != nil {
		t.Fatal(err)
	}
	f := &Firefox{t: t}
	testbed.Eventually(t, 2*patience, func() (err error) {
		var conn net.Conn
		if node.Do(func() { conn, err = net.Dial("tcp", address) }); err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			f.socket, err = websocket.NewClient(config, conn)
		}
		return err
	})
	f.call("session.new", object{"capabilities": object{}}, nil)
	t.Cleanup(func() { f.call("browser.close", object{}, nil) })
	f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil)
	var tab struct{ Context string }
	f.call("browsingContext.create", object{"type": "tab"}, &tab)
	f.tab = tab.Context
	f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": 1440, "height": 900}}, nil)
	return f
}

type object = map[string]any

func (f *Firefox) call(method string, params object, result any) {
	f.t.Helper()
	f.lastID++
	_ = f.socket.SetDeadline(time.Now().Add(2 * patience))
	err := websocket.JSON.Send(f.socket, object{"id": f.lastID, "method": method, "params": params})
	for err == nil {
		var reply struct {
			ID      int
			Message string
			Result  json.RawMessage
			Params  struct {
				Level, Text string
				Source      struct{ Context string }
			}
		}
		switch err = websocket.JSON.Receive(f.socket, &reply); {
		case reply.Params.Level == "error" && reply.Params.Source.Context == f.tab:
			f.t.Errorf("the page logged: %s", reply.Params.Text)
		case reply.Message != "":
			f.t.Fatalf("%s: %s", method, reply.Message)
		case reply.ID == f.lastID && result != nil:
			if err = json.Unmarshal(reply.Result, result); err == nil {
				return
			}
		case reply.ID == f.lastID:
			return
		}
	}
	f.t.Fatalf("%s: %v", method, err)
}

// Go loads an address.
func (f *Firefox) Go(address string) {
	f.t.Helper()
	f.call("browsingContext.navigate", object{"context": f.tab, "url": address, "wait": "complete"}, nil)
}

// Eval returns the value of a JavaScript expression as a string.
func (f *Firefox) Eval(expression string) string {
	f.t.Helper()
	var answer struct{ Result struct{ Value string } }
	f.call("script.evaluate", object{"expression": "String(" + expression + ")", "target": object{"context": f.tab}, "awaitPromise": false}, &answer)
	return answer.Result.Value
}

// WaitFor waits until a JavaScript expression is truthy.
func (f *Firefox) WaitFor(expression string) {
	f.t.Helper()
	testbed.Eventually(f.t, patience, func() error {
		if f.Eval("Boolean("+expression+")") != "true" {
			return fmt.Errorf("not true at %s: %s; the page says %.500q", f.Eval("location.search"), expression, f.Eval("document.body.innerText"))
		}
		return nil
	})
}

// Drag drags across an element, from one share of its width to another.
func (f *Firefox) Drag(selector string, from, to float64) {
	f.t.Helper()
	f.WaitFor(Call(`s => document.querySelector(s)?.getBoundingClientRect().width`, selector))
	var b box
	if err := json.NewDecoder(strings.NewReader(f.Eval(Call(`s => JSON.stringify(document.querySelector(s).getBoundingClientRect())`, selector)))).Decode(&b); err != nil {
		f.t.Fatalf("no %s: %v", selector, err)
	}
	move := func(across float64) object {
		return object{"type": "pointerMove", "x": int(b.X + across*b.Width), "y": int(b.Y + b.Height/2)}
	}
	steps := []object{move(from), {"type": "pointerDown", "button": 0}, move(to), {"type": "pointerUp", "button": 0}}
	f.call("input.performActions", object{"context": f.tab, "actions": []object{{"type": "pointer", "id": "mouse", "actions": steps}}}, nil)
}
