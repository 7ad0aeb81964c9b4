package main

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// zippedMailbox has the members of mailbox, each compressed by itself.
const zippedMailbox = "mail.zip"

func (in *inputs) writeZippedMailbox(out io.Writer) error {
	archive := zip.NewWriter(out)
	err := in.eachMember(func(name string, content []byte) error {
		member, err := archive.Create(name)
		if err != nil {
			return err
		}
		_, err = member.Write(content)
		return err
	})
	return errors.Join(err, archive.Close())
}

// joinMembers prints all the members of a local zip, end to end.
func joinMembers(b *bench, input string) []entrant {
	path := b.inputs.path(input)
	entrants := []entrant{{dsfsName + " cat", func(t *trial) error {
		manifest := filepath.Join(t.dir, "members.yaml")
		text := fmt.Sprintf("{version: 1, files: {all.txt: {concat_members: %q}}}", path)
		if err := os.WriteFile(manifest, []byte(text), 0o600); err != nil {
			return err
		}
		return t.countMemberBytes(t.dsfsCommand("cat", manifest, "all.txt"))
	}}}
	if !installed("unzip") {
		return entrants
	}
	return append(entrants, entrant{"unzip", func(t *trial) error {
		return t.countMemberBytes(command(t.ctx, "unzip", "-p", path))
	}})
}

func (t *trial) countMemberBytes(cmd *exec.Cmd) error {
	want, err := t.answer(`head -n "$2" "$1" | wc -c`, t.inputs.path(corpus), strconv.Itoa(mailboxCount))
	if err != nil {
		return err
	}
	return t.timedAnswer(link{}, want, func() (string, error) {
		var size int64
		err := t.watch(cmd, func(printed io.Reader) (err error) {
			size, err = io.Copy(io.Discard, printed)
			return err
		})
		return fmt.Sprintln(size), err
	})
}
