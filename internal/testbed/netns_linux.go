package testbed

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Do runs f on a thread inside the node. Sockets that f itself opens belong to
// the node for life; goroutines that it starts are outside. Give f addresses,
// not names, and do not call t.Fatal in it.
func (n *Node) Do(f func()) {
	done := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		err := enter(n.name)
		if err == nil {
			f()
		}
		done <- err
	}()
	if err := <-done; err != nil {
		n.t.Fatalf("entering %s: %v", n.name, err)
	}
}

func enter(name string) error {
	namespace, err := os.Open("/run/netns/" + name)
	if err != nil {
		return err
	}
	defer namespace.Close()
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}
