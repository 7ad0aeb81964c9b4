// Package fs shows a vfs.FS to the kernel through FUSE.
//
// # Sizes
//
// A cold file's size costs a whole scan, yet `ls` and `head` must be instant
// and no program may act on a false size. So the kernel and programs are told
// different things. The kernel believes that a cold file is enormous, which
// makes it ask for every byte and never invent an end of file. A program that
// asks for the size waits for it, unless it is known to be harmless
// (programs.go) or the function that asked is (callsites.go); then it gets a
// placeholder that the kernel is kept from adopting (attr.go).
//
// Before any reply that depends on the true size, the inode is settled: the
// kernel is made to adopt that size (settle.go).
//
// Take a cold shard of 15 GB. `ls -l` is on the list of programs, and is told 0 at
// once. Python is not, but its open() is a known call site, so it is told 0 too and
// reads its first line. If the same Python calls os.path.getsize, it waits for the
// scan, the inode is settled, and from then on every program is told 15 GB.
//
// All that rests on details of the kernel, which each mount tests (selftest.go).
// Where one is missing, a lookup waits for the true size.
//
// # Inodes
//
// A node is one kernel inode, and one vfs.Node, so its page cache never mixes
// versions. Once that is dead it answers ESTALE, upon which the kernel drops the
// dentry and looks the name up again, getting a new node.
//
// # Deadlocks
//
// The daemon never invalidates a dentry or a page. Both take kernel locks that
// a waiting program may hold, which would stall other files and could leave a
// killed daemon stuck for ever. Its own calls into the mount run on threads
// that do not hold the FUSE device open (threads.go). No lock on a node or on
// the table of nodes is held across a call into the tree.
package fs
