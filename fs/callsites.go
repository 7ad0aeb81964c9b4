//go:build linux

package fs

import (
	"errors"
	"os"
	"sync"
	"time"

	"dsfs/fs/internal/callsite"
	"dsfs/internal/base/fault"
)

const (
	// searchTime bounds the wait for one search, which usually takes under a
	// millisecond. The caller's memory may be mapped from a filesystem that is stuck.
	searchTime = 5 * time.Second
	// maxSearches bounds the threads that search at once, or are stuck doing so.
	maxSearches = 8
)

// callSites is a mount's use of package callsite.
type callSites struct {
	reach     callsite.Reach
	finder    *callsite.Finder
	searches  chan struct{} // holds a token for each search
	explained sync.Once
}

func newCallSites() *callSites {
	return &callSites{
		reach:    callsite.CurrentReach(),
		finder:   callsite.NewFinder(),
		searches: make(chan struct{}, maxSearches),
	}
}

// roleByCallSite gives the role of a program that is not known by its name.
func (fs *fileSystem) roleByCallSite(c *call) role {
	switch fs.findCallSite(c) {
	case callsite.PythonOpen, callsite.Stdio:
		// The file is about to be read. Opening it now finds its index, if it has one.
		return dated
	case callsite.ZshCompletion:
		return harmless
	default:
		return exacting
	}
}

// findCallSite gives callsite.Other if the search takes too long.
//
// To read the caller's memory is to read the files that it has mapped. Those on
// this mount are left alone. But another filesystem may be stacked on this one, so
// the search counts as a call into the mount, and runs on one of fs.threads.
func (fs *fileSystem) findCallSite(c *call) callsite.Site {
	sites := fs.callSites
	// Until the self-test has passed, fs.point does not know this mount's device.
	if !fs.allowsColdFiles() || !c.process().visible() {
		return callsite.Other
	}
	if !sites.reach.Descendants {
		fs.explainSearch(os.ErrPermission)
		return callsite.Other
	}
	deadline := time.NewTimer(searchTime)
	defer deadline.Stop()
	select {
	case sites.searches <- struct{}{}:
	case <-deadline.C:
		return callsite.Other
	case <-c.Done():
		return callsite.Other
	}

	type result struct {
		site callsite.Site
		err  error
	}
	done := make(chan result, 1)
	thread := c.pid
	fs.threads.run(func() {
		site, err := fs.searchThread(thread)
		<-sites.searches
		done <- result{site, err}
	})
	select {
	case r := <-done:
		fs.explainSearch(r.err)
		return r.site
	case <-deadline.C:
		return callsite.Other
	case <-c.Done():
		return callsite.Other
	}
}

func (fs *fileSystem) searchThread(thread uint32) (site callsite.Site, err error) {
	defer fault.Recover(&err)
	return fs.callSites.finder.Find(thread, callsite.Device{Major: fs.point.major, Minor: fs.point.minor})
}

// explainSearch logs, once, that the daemon may not look at a program.
func (fs *fileSystem) explainSearch(err error) {
	fault.LogPanic(fs.files.Log(), err)
	if !errors.Is(err, os.ErrPermission) {
		return
	}
	fs.callSites.explained.Do(func() {
		because := fs.callSites.reach.Reason
		if because == "" {
			because = "the program is another user's, or a security module protects it"
		}
		if fs.callSites.reach.Descendants && !fs.callSites.reach.Others {
			because += "; start the program with `dsfs mount SOURCE DIR -- COMMAND`"
		}
		fs.files.Log().Info("cannot see which function asks for a size, so Python's open() and C's stdio wait for scans", "because", because)
	})
}

// CallSites says for whom the mount finds call sites.
func (s *Server) CallSites() CallSites {
	fs := s.fs
	reach := fs.callSites.reach
	switch {
	case !fs.allowsColdFiles():
		return CallSites{CallSitesOff, "this mount has exact sizes, and its log says why"}
	case fs.Sizes != SizesAuto:
		return CallSites{CallSitesOff, "--sizes is " + fs.Sizes.String()}
	case !ownProc():
		return CallSites{CallSitesOff, "/proc belongs to another PID namespace"}
	case reach.Others:
		return CallSites{State: CallSitesOn}
	case reach.Descendants:
		return CallSites{CallSitesChildren, reach.Reason}
	}
	return CallSites{CallSitesOff, reach.Reason}
}
