//go:build !linux

package status

import (
	"net"
	"os"
)

// peer relies on the socket's folder, which only this user can enter.
func peer(*net.UnixConn) (uid int, err error) { return os.Geteuid(), nil }
