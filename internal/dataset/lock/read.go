package lock

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"strings"
	"time"

	"dsfs/internal/base/fault"
)

// Limits, far above what a source gives.
const (
	maxLine          = 32 << 20 // a manifest on one line, quoted
	maxManifestBytes = 64 << 20
)

// Read calls add for each object of a lock, and gives the header. The objects are
// good only if the error is nil. Line endings, blank lines and a byte order mark
// do not matter.
func Read(in io.Reader, add func(Object) error) (Header, error) {
	r := &reader{lines: bufio.NewScanner(in), sum: sha256.New(), manifests: map[string][]string{}}
	r.lines.Buffer(nil, maxLine)
	if err := r.readVersion(); err != nil {
		return Header{}, err
	}
	for {
		sumBefore := r.sum.Sum(nil)
		line, err := r.next()
		if err == io.EOF {
			return Header{}, r.damaged(errors.New("it is cut short"))
		}
		if err != nil {
			return Header{}, err
		}
		fields, err := splitFields(line)
		if err != nil {
			return Header{}, r.damaged(err)
		}
		if fields[0] == endWord {
			return r.finish(fields, sumBefore)
		}
		if err := r.take(fields, add); err != nil {
			return Header{}, err
		}
	}
}

type reader struct {
	lines  *bufio.Scanner
	number int
	sum    hash.Hash

	header        Header
	manifests     map[string][]string // the lines of each
	manifest      string              // the one whose lines come next
	manifestBytes int
	revision      string // of the last object
}

func (r *reader) damaged(cause error) error {
	return fmt.Errorf("%w: the lock is damaged at line %d: %w; restore it, or make a new one with `dsfs lock`", fault.ErrCorrupt, r.number, cause)
}

// next gives the next line that is not blank, or io.EOF.
func (r *reader) next() (string, error) {
	for r.lines.Scan() {
		if r.lines.Err() != nil {
			break // the line is only what came before a failure to read
		}
		r.number++
		line := strings.TrimRight(r.lines.Text(), " \t\r")
		if r.number == 1 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		if line != "" {
			r.sum.Write([]byte(line + "\n"))
			return line, nil
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", r.damaged(errors.New("the next line is too long"))
	case err != nil:
		return "", err
	}
	return "", io.EOF
}

func (r *reader) readVersion() error {
	line, err := r.next()
	if err == io.EOF {
		return errors.New("the lock is empty; the `dsfs lock` that wrote it may have failed")
	}
	if err != nil {
		return err
	}
	if strings.HasPrefix(line, "\xff\xfe") || strings.HasPrefix(line, "\xfe\xff") {
		return errors.New("the lock was saved as UTF-16; convert it to UTF-8")
	}
	if strings.Contains(line, "\r") {
		return errors.New("the lock's lines end with CR alone; convert them to LF")
	}
	words := strings.Fields(line)
	if len(words) < 2 || words[0] != magicWord {
		return fmt.Errorf("this is not a lock of dsfs, or its start is damaged: the first line must be %q and a version", magicWord)
	}
	version, err := strconv.Atoi(words[1])
	if err != nil || version < 1 {
		return r.damaged(errors.New("its version is no number"))
	}
	if version > Version {
		return fmt.Errorf("%w: the lock has version %d, and comes from a newer release of dsfs; this one reads version %d", fault.ErrUnsupported, version, Version)
	}
	return nil
}

func splitFields(line string) ([]string, error) {
	fields := strings.Split(line, "\t")
	for i, field := range fields {
		plain, err := unquote(field)
		if err != nil {
			return nil, err
		}
		fields[i] = plain
	}
	return fields, nil
}

// take reads any line but the first and the last.
func (r *reader) take(fields []string, add func(Object) error) error {
	if !strings.Contains(fields[0], "/") {
		if err := r.takeHeaderLine(fields); err != nil {
			return r.damaged(err)
		}
		return nil
	}
	object, err := r.parseObject(fields)
	if err != nil {
		return r.damaged(err)
	}
	return add(object)
}

func (r *reader) takeHeaderLine(fields []string) error {
	word := fields[0]
	if len(fields) == 1 && word == lineWord {
		fields = append(fields, "")
	}
	if len(fields) != 2 {
		return errors.New("expected a word, a tab and a value")
	}
	value := fields[1]
	switch word {
	case string(URL), string(Pattern), string(Manifest):
		r.header.Kind = Kind(word)
		r.header.Source = value
	case baseWord:
		r.header.Base = value
	case underWord:
		r.header.Under = value
	case textWord:
		r.manifest = value
	case lineWord:
		const lineCost = 16
		r.manifestBytes += len(r.manifest) + len(value) + lineCost
		if r.manifestBytes > maxManifestBytes {
			return errors.New("its manifests are too long")
		}
		r.manifests[r.manifest] = append(r.manifests[r.manifest], value)
	default:
		return fmt.Errorf("%.40q is neither a URL nor a word of the format", word)
	}
	return nil
}

func (r *reader) parseObject(fields []string) (Object, error) {
	if len(fields) != 4 && len(fields) != 5 {
		return Object{}, errors.New("expected a URL, a size, a version and a time, with tabs between them")
	}
	size, err := strconv.ParseInt(fields[1], 10, 64)
	if err != nil || size < 0 {
		return Object{}, fmt.Errorf("%.40q is not a size", fields[1])
	}
	object := Object{URL: fields[0], Size: size}
	object.Store, object.Version, _ = strings.Cut(fields[2], ":")
	if object.Version == "" {
		return Object{}, fmt.Errorf("%.40q is not a version", fields[2])
	}
	if fields[3] != noTime {
		object.ModTime, err = time.Parse(time.RFC3339Nano, fields[3])
		if err != nil {
			return Object{}, fmt.Errorf("%.40q is not a time", fields[3])
		}
	}
	if len(fields) == 4 {
		r.revision = ""
	} else if fields[4] != sameRevision {
		r.revision = fields[4]
	}
	object.Revision = r.revision
	return object, nil
}

// finish checks the last line against the sum of those before it.
func (r *reader) finish(fields []string, sum []byte) (Header, error) {
	if len(fields) != 2 || fields[1] != hex.EncodeToString(sum) {
		return Header{}, r.damaged(errors.New("the checksum does not match, so a line was changed, added or lost"))
	}
	_, err := r.next()
	if err == nil {
		return Header{}, r.damaged(errors.New("there is more after its end"))
	}
	if err != io.EOF {
		return Header{}, err
	}
	r.header.Manifests = map[string]string{}
	for name, lines := range r.manifests {
		r.header.Manifests[name] = strings.Join(lines, "\n")
	}
	if r.header.Kind == "" {
		return Header{}, r.damaged(errors.New("it names no source"))
	}
	return r.header, nil
}
