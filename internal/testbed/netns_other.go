//go:build !linux

package testbed

// Do needs Linux.
func (n *Node) Do(func()) { n.t.Skip("network namespaces need Linux") }
