package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
)

const dsfsName = "dsfs"

// mounter is a program that mounts a URL.
type mounter struct{ name, program string }

// mounters returns those that are installed.
func (b *bench) mounters() []mounter {
	if b.ratarmount.program == "" {
		return []mounter{b.dsfs}
	}
	return []mounter{b.dsfs, b.ratarmount}
}

// daemon is a mounter at work.
type daemon struct {
	point  string
	cmd    *exec.Cmd
	log    strings.Builder
	cancel context.CancelFunc
	exited chan struct{}
}

// mount mounts an input from the origin, on an empty cache. index is
// the folder of its index, or "" for none. It returns the mount point.
func (t *trial) mount(m mounter, input, index string) (string, error) {
	d, err := t.start(m, input, index)
	if err != nil {
		return "", err
	}
	t.daemons = append(t.daemons, d)
	return d.point, nil
}

func (t *trial) start(m mounter, input, index string) (*daemon, error) {
	dir, err := os.MkdirTemp(t.dir, "")
	if err != nil {
		return nil, err
	}
	d := &daemon{point: filepath.Join(dir, "mount"), exited: make(chan struct{})}
	if err := os.Mkdir(d.point, 0o700); err != nil {
		return nil, err
	}
	args := []string{"mount", "--foreground", "--cache-dir", filepath.Join(dir, "cache")}
	if index != "" {
		args = append(args, "--index-store", index)
	}
	if m.name != dsfsName {
		args = []string{"--foreground", "--parallelization=0", "--index-file", filepath.Join(cmp.Or(index, dir), "index.sqlite")}
	}
	ctx, cancel := context.WithCancel(t.ctx)
	d.cmd = command(ctx, m.program, append(args, t.origin.url+"/"+t.inputs.source(input), d.point)...)
	d.cancel = cancel
	d.cmd.Stdout = &d.log
	d.cmd.Stderr = &d.log
	if err := d.cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	go func() {
		_ = d.cmd.Wait() // it is ended by a signal; a failure before that shows as a missing mount or a wrong answer
		close(d.exited)
	}()
	for {
		if mounted, _ := mountinfo.Mounted(d.point); mounted {
			return d, nil
		}
		select {
		case <-d.exited:
			return nil, fmt.Errorf("%s did not mount: %s", m.name, d.stop())
		case <-time.After(time.Millisecond):
		}
	}
}

// stop unmounts, and returns the end of the daemon's log.
func (d *daemon) stop() string {
	d.cancel()
	<-d.exited
	if mounted, err := mountinfo.Mounted(d.point); mounted || err != nil {
		_ = exec.Command("fusermount3", "-uz", d.point).Run() // the last resort, after a crash
	}
	return lastLines(d.log.String())
}

// index returns a folder with the mounter's index of an input, which is built once.
func (t *trial) index(m mounter, input string) (string, error) {
	folder := filepath.Join(t.scratch, m.name+"-index-"+input)
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		if err := t.buildIndex(m, input, folder); err != nil {
			return "", errors.Join(err, os.RemoveAll(folder))
		}
	}
	size, err := treeSize(folder)
	t.figures.Index = float64(size)
	return folder, err
}

func (t *trial) buildIndex(m mounter, input, folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	if m.name == dsfsName {
		cache := filepath.Join(t.dir, "indexing")
		_, err := output(command(t.ctx, m.program, "index", "--cache-dir", cache, "--index-store", folder, t.origin.url+"/"+t.inputs.source(input)))
		return errors.Join(err, os.RemoveAll(cache))
	}
	d, err := t.start(m, input, folder) // ratarmount indexes before it mounts
	if err == nil {
		d.stop()
	}
	return err
}

// mountIndexed mounts an input with its index.
func (t *trial) mountIndexed(m mounter, input string) (string, error) {
	index, err := t.index(m, input)
	if err != nil {
		return "", err
	}
	return t.mount(m, input, index)
}

// decodedName is what a mounted shard is called.
func decodedName(input string) string { return strings.TrimSuffix(input, filepath.Ext(input)) }

func treeSize(root string) (size int64, err error) {
	err = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}
