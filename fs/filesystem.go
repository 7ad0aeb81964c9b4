//go:build linux

package fs

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"dsfs/internal/base/tree"
	"dsfs/internal/vfs"
)

// fileSystem answers the kernel. The mount is read-only, so the kernel itself
// refuses writes, unless it was inherited; whatever else is not answered here
// gets ENOSYS, and is not asked again.
type fileSystem struct {
	fuse.RawFileSystem
	Options
	files *vfs.FS

	ctx     context.Context // ends with the mount
	stop    context.CancelFunc
	point   mountPoint
	owner   fuse.Owner
	mounted time.Time
	// entryTime is how long the kernel may keep a name.
	entryTime time.Duration
	// aliasPrefix starts the names by which the daemon reaches its own inodes.
	aliasPrefix string
	test        selfTest

	nodes      *table
	listings   sync.Map // of *listing, by handle
	threads    threads
	prefilling sync.Mutex
	callSites  *callSites

	lastHandle atomic.Uint64
}

func newFileSystem(dir string, files *vfs.FS, options Options) *fileSystem {
	ctx, stop := context.WithCancel(context.Background())
	return &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		Options:       options,
		files:         files,
		ctx:           ctx,
		stop:          stop,
		point:         mountPoint{dir: dir},
		owner:         fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())},
		mounted:       time.Now(),
		entryTime:     cacheTime,
		aliasPrefix:   ".dsfs-" + rand.Text() + "-",
		test:          selfTest{done: make(chan struct{})},
		nodes:         newTable(files.Root()),
		threads:       threads{jobs: make(chan func()), done: ctx.Done()},
		callSites:     newCallSites(),
	}
}

func (fs *fileSystem) Init(server *fuse.Server) {
	// Linux has offered this since 3.6. gVisor does not: it takes no notifications,
	// which can wedge its device, and need not look a name up again after ESTALE.
	if server.KernelSettings().Flags64()&fuse.CAP_AUTO_INVAL_DATA == 0 {
		fs.notify = func(uint64) fuse.Status { return fuse.ENOSYS }
		fs.entryTime = 0
		return
	}
	if fs.notify == nil {
		fs.notify = func(id uint64) fuse.Status { return server.InodeNotify(id, -1, 0) }
	}
	if server.KernelSettings().SupportsNotify(fuse.NOTIFY_PRUNE) {
		fs.nodes.prune = server.PruneNotify
	}
}

func (fs *fileSystem) OnUnmount() {
	for _, l := range fs.listings.Range {
		l.(*listing).close()
	}
}

func panicHandler(log *slog.Logger) func(any) fuse.Status {
	return func(cause any) fuse.Status {
		log.Error("a request panicked", "cause", cause, "stack", string(debug.Stack()))
		return fuse.EIO
	}
}

func (fs *fileSystem) Lookup(interrupt <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	parent := fs.nodes.get(in.NodeId)
	if parent == nil {
		return errStale
	}
	if fs.isTestName(name) {
		out.NodeId = testID
		out.SetEntryTimeout(cacheTime)
		fs.describeTest(&out.Attr)
		return fuse.OK
	}
	n := fs.retainAliased(name)
	if n == nil {
		n = fs.nodes.retainChild(parent, name)
	}
	if n == nil {
		var status fuse.Status
		n, status = fs.lookUpChild(interrupt, in, parent, name)
		if status != fuse.OK {
			return status
		}
		cold := n.Entry.Open != nil && !n.settled
		if cold && !fs.allowsColdFiles() {
			status = fs.measureFirst(interrupt, in, n)
			if status != fuse.OK {
				return status
			}
		}
		n = fs.nodes.add(n)
	}
	out.NodeId = n.id
	out.SetEntryTimeout(fs.entryTime)
	out.SetAttrTimeout(fs.describe(n, &out.Attr))
	return fuse.OK
}

func (fs *fileSystem) lookUpChild(interrupt <-chan struct{}, in *fuse.InHeader, parent *node, name string) (*node, fuse.Status) {
	c := fs.begin(interrupt, in, parent, vfs.NeedLookup)
	defer c.end()
	c.child = name
	child, err := parent.Lookup(c, name)
	if err != nil {
		return nil, fs.status(c, err)
	}
	return newNode(parent, child), fuse.OK
}

func (fs *fileSystem) Forget(id, lookups uint64) { fs.nodes.forget(id, lookups) }

func (fs *fileSystem) Readlink(_ <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	n := fs.nodes.get(in.NodeId)
	if n == nil {
		return nil, errStale
	}
	return []byte(n.Entry.Link), fuse.OK
}

// Access opens the file, so that `[ -r ]` is false for a missing object.
func (fs *fileSystem) Access(interrupt <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	n := fs.nodes.live(in.NodeId)
	switch {
	case n == nil:
		return errStale
	case in.Mask&unix.W_OK != 0:
		return fuse.EROFS
	case n.Entry.Open == nil:
		return fuse.OK
	case in.Mask&unix.X_OK != 0:
		return fuse.EACCES
	}
	c := fs.begin(interrupt, &in.InHeader, n, vfs.NeedLookup)
	defer c.end()
	if _, err := n.Pin(c, tree.Wait); err != nil {
		status := fs.status(c, err)
		broken := status != fuse.ENOENT && c.Err() == nil
		if broken && in.Mask == unix.F_OK {
			return fuse.OK // a broken file still exists
		}
		return status
	}
	return fuse.OK
}

func (fs *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	const block = 4096
	var used, limit int64
	if fs.Space != nil {
		used, limit = fs.Space()
	}
	free := uint64(max(limit-used, 0) / block)
	*out = fuse.StatfsOut{
		Bsize: block, Frsize: block, NameLen: maxName,
		Blocks: uint64(max(limit/block, 1)), // df hides a filesystem with none
		Bfree:  free, Bavail: free,
	}
	return fuse.OK
}

// Flush says ENOSYS, which spares every later close a round trip.
func (fs *fileSystem) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status { return fuse.ENOSYS }

// Ioctl answers as a local file does, which isatty and its kin expect.
func (fs *fileSystem) Ioctl(<-chan struct{}, *fuse.IoctlIn, []byte, *fuse.IoctlOut, []byte) fuse.Status {
	return fuse.Status(unix.ENOTTY)
}
