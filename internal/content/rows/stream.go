package rows

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"dsfs/readers/csv"
)

// StreamStateSize is the length of a Trimmer's state.
const StreamStateSize = 8

// The bits of its second byte.
const (
	hasHeaderBit = 1 << iota
	skipSpaceBit
	pastSecondBit
)

// Trimmer drops from streams what Join drops from files. It is for parts that are
// met one by one, and so it judges a header by the first part alone. Where the
// second shows that to be in doubt, it is an error.
type Trimmer struct {
	options JoinOptions
	top     *joinTop // nil until a part has had rows
	// pastSecond says that two parts have had rows.
	pastSecond bool
	// topText is the start of a later part, up to the end of its header. Most parts
	// start with the same bytes, and then need no closer look.
	topText []byte
}

// NewTrimmer starts with the first part if state is nil. Otherwise that is what
// AppendState added.
func NewTrimmer(options JoinOptions, state []byte) *Trimmer {
	t := &Trimmer{options: options}
	if len(state) != StreamStateSize {
		return t
	}
	t.pastSecond = state[1]&pastSecondBit != 0
	head := Head{Dialect: csv.Dialect{Delimiter: state[0], SkipSpace: state[1]&skipSpaceBit != 0}}
	head.Width = binary.LittleEndian.Uint16(state[2:])
	head.Digest = binary.LittleEndian.Uint32(state[4:])
	if !head.isEmpty() {
		t.top = &joinTop{head: head, hasHeader: state[1]&hasHeaderBit != 0}
	}
	return t
}

// AppendState adds StreamStateSize bytes, from which NewTrimmer goes on.
func (t *Trimmer) AppendState(state []byte) []byte {
	var top joinTop
	if t.top != nil {
		top = *t.top
	}
	var bits byte
	if top.hasHeader {
		bits |= hasHeaderBit
	}
	if top.head.SkipSpace {
		bits |= skipSpaceBit
	}
	if t.pastSecond {
		bits |= pastSecondBit
	}
	state = append(state, top.head.Delimiter, bits)
	state = binary.LittleEndian.AppendUint16(state, top.head.Width)
	return binary.LittleEndian.AppendUint32(state, top.head.Digest)
}

// Trim reads the start of a part. It gives what is left to copy, and how many bytes
// were dropped before that.
func (t *Trimmer) Trim(in *bufio.Reader) (rest io.Reader, dropped int64, err error) {
	delimiter := t.options.delimiter()
	if delimiter == 0 {
		return dropPrefix(in, []byte(bom))
	}
	if t.topText != nil {
		if rest, dropped, err := dropPrefix(in, t.topText); dropped > 0 || err != nil {
			return rest, dropped, err
		}
	}
	head, text, err := readHead(in, layoutFor(delimiter))
	if err != nil {
		return nil, 0, err
	}
	dropped, err = t.measure(head, int64(len(text)))
	if err != nil {
		return nil, 0, err
	}
	droppedHeader := dropped > 0 && dropped == int64(head.End)
	if droppedHeader && text[dropped-1] == '\n' && dropped <= int64(in.Size()) {
		t.topText = bytes.Clone(text[:dropped])
	}
	return io.MultiReader(bytes.NewReader(text[dropped:]), in), dropped, nil
}

// measure gives how many bytes to drop of a part that has this head in its first
// size bytes.
func (t *Trimmer) measure(head Head, size int64) (int64, error) {
	const topFile, laterFile = 0, 1
	if head.isEmpty() && t.options.Header == NoHeader {
		return head.bom().Size, nil
	}
	if head.isEmpty() {
		return size, nil
	}
	if t.top == nil {
		guessed := t.options.Header == GuessHeader && head.FirstRow != csv.Data
		t.top = &joinTop{file: topFile, head: head, hasHeader: guessed || t.options.Header == WithHeader}
		prefix, _ := t.top.dropped(topFile, head)
		return prefix.Size, nil
	}
	guessedData := t.options.Header == GuessHeader && !t.top.hasHeader
	if guessedData && !t.pastSecond && head.Digest == t.top.head.Digest {
		return 0, fmt.Errorf("%w: it starts with the same row as the first file, which looks like data; say `header: true` or `header: false`", ErrAmbiguous)
	}
	t.pastSecond = true
	prefix, _ := t.top.dropped(laterFile, head)
	return prefix.Size, t.top.admit(head, t.options.Header)
}

// dropPrefix drops the prefix if in starts with it.
func dropPrefix(in *bufio.Reader, prefix []byte) (io.Reader, int64, error) {
	first, err := in.Peek(len(prefix))
	if err != nil && err != io.EOF {
		return nil, 0, err
	}
	if !bytes.Equal(first, prefix) {
		return in, 0, nil
	}
	n, err := in.Discard(len(prefix))
	return in, int64(n), err
}
