//go:build !linux

package fs

import (
	"errors"
	"fmt"

	"dsfs/internal/vfs"
)

var errPlatform = fmt.Errorf("%w: mounting needs Linux; dsfs serve, cat, ls, count and index work without a mount", errors.ErrUnsupported)

// Server is a live mount, which this platform cannot have.
type Server struct{}

// Mount is unsupported on this platform.
func Mount(string, *vfs.FS, Options) (*Server, error) { return nil, errPlatform }

// CheckInherited is unsupported on this platform.
func CheckInherited(string) error { return errPlatform }

// Unmount is unsupported on this platform.
func Unmount(string) error { return errPlatform }

// Detach is unsupported on this platform.
func Detach(string) error { return errPlatform }

// MountPoints lists none.
func MountPoints() []string { return nil }

// Abandoned is never true.
func Abandoned(string) bool { return false }

// Dir gives the mount point.
func (*Server) Dir() string { return "" }

// Wait returns at once.
func (*Server) Wait() {}

// Unmount is unsupported on this platform.
func (*Server) Unmount() error { return errPlatform }

// CallSites describes nothing.
func (*Server) CallSites() CallSites { return CallSites{} }

// Stats describes nothing.
func (*Server) Stats() vfs.Stats { return vfs.Stats{} }
