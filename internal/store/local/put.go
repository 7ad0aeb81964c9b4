package local

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

const unfinishedPrefix = ".dsfs-put-"

// Put implements store.Store. Permissions follow the umask, because an index
// store is meant to be shared.
func (Store) Put(ctx context.Context, url string, content *io.SectionReader) error {
	path := pathOf(url)
	folder, _ := filepath.Split(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(folder+unfinishedPrefix+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return cause(err)
	}
	_, err = io.CopyN(file, io.NewSectionReader(content, 0, content.Size()), content.Size())
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	err = errors.Join(err, file.Sync(), file.Close(), ctx.Err())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return cause(err)
}
