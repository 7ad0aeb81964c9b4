//go:build !linux

package status

import (
	"errors"
	"net"
)

// peer is needed only where there can be mounts.
func peer(*net.UnixConn) (uid int, err error) { return 0, errors.ErrUnsupported }
