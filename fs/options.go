package fs

import (
	"fmt"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// Options configures a mount.
type Options struct {
	Sizes Sizes
	// AllowOther lets other users of the machine in.
	AllowOther bool
	// Source is the first column of df and findmnt. Every user can read it, so
	// it must be free of secrets.
	Source string
	// Space, if not nil, gives the figures that df shows: those of the cache.
	Space func() (used, limit int64)

	// notify stands in for the kernel's invalidation of an inode, in tests.
	notify func(id uint64) fuse.Status
}

// Sizes says who waits for the size of a cold file. A *Sizes is a flag value.
type Sizes int

const (
	// SizesAuto makes every program wait that might act on the size.
	SizesAuto Sizes = iota
	// SizesExact makes every stat wait.
	SizesExact
	// SizesStream makes no stat wait: a cold file shows size 0.
	SizesStream
)

var sizesNames = [...]string{SizesAuto: "auto", SizesExact: "exact", SizesStream: "stream"}

// ParseSizes reads the value of --sizes.
func ParseSizes(text string) (Sizes, error) {
	for sizes, name := range sizesNames {
		if strings.EqualFold(strings.TrimSpace(text), name) {
			return Sizes(sizes), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size policy: choose auto, exact or stream", text)
}

func (s Sizes) String() string { return sizesNames[s] }

// Set parses a flag's value.
func (s *Sizes) Set(text string) (err error) {
	*s, err = ParseSizes(text)
	return err
}

// Type names the flag's value in help.
func (*Sizes) Type() string { return "auto|exact|stream" }

// CallSites says for whom a mount can tell which function asks for a size, and so
// spare Python's open(), C's stdio and zsh's completion the wait for it.
type CallSites struct {
	State CallSiteState `json:"state"`
	// Reason says why the state is not CallSitesOn.
	Reason string `json:"reason,omitempty"`
}

// CallSiteState is for whom call sites are found.
type CallSiteState string

// The states, as status shows them.
const (
	CallSitesOn       CallSiteState = "on"
	CallSitesChildren CallSiteState = "children" // only for programs that the daemon started
	CallSitesOff      CallSiteState = "off"
)
