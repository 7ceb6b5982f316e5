//go:build linux

package main

import (
	"os"
	"path/filepath"

	"github.com/ganglion/ganglion/internal/testbed"
)

// authority returns the path of the lab's CA certificate. Its key lies beside it.
func authority(l *Lab) string {
	path := filepath.Join(l.Dir, "ca.pem")
	if _, err := os.Stat(path); err != nil {
		makeCertificate(l, "lab-ca", path, path+".key")
	}
	return path
}

// issueCertificate returns the path of a file with a key and a certificate for a host or a user.
func issueCertificate(l *Lab, name string) string {
	path := filepath.Join(l.Dir, name+".pem")
	if _, err := os.Stat(path); err != nil {
		makeCertificate(l, name, path, path, "-CA", authority(l), "-CAkey", authority(l)+".key",
			"-addext", "subjectAltName=DNS:"+name, "-addext", "basicConstraints=CA:FALSE")
	}
	return path
}

func makeCertificate(l *Lab, name, path, keyPath string, more ...string) {
	testbed.Run(l.T, testbed.Tool(l.T, "openssl", append([]string{
		"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-days", "2",
		"-subj", "/CN=" + name, "-out", path, "-keyout", keyPath,
	}, more...)...))
}
