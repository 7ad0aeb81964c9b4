package index

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"dsfs/readers"
)

const (
	// saveEvery is how much work a killed scan loses, beyond its last span.
	saveEvery = 500 * time.Millisecond
	// smallIndex is how much stays in memory before a file is worth opening.
	smallIndex = 16 << 10
	// maxBuffered is how much stays in memory when no disk will take it.
	maxBuffered = 8 << 20
)

// ErrNoRoom means that a checkpoint was dropped because its state could not be
// stored. The index stays right without it.
var ErrNoRoom = errors.New("no room for a checkpoint")

// Writer builds an index, which can be read meanwhile. It is safe for
// concurrent use.
type Writer struct {
	*Index
	spool *spool

	writing sync.Mutex // taken before Index.mu
	saved   time.Time
}

// Create starts an index that Finish will put at path, or nowhere if path is
// empty. scratch makes a temporary file, for when the partial file cannot be had.
func Create(path string, id Identity, codec string, scratch func() (*os.File, error)) *Writer {
	s := &spool{path: path, scratch: scratch, charge: func(int64) {}}
	s.append(encodeHeader(id, codec))
	return &Writer{
		Index: &Index{codec: codec, source: s.readAt, open: &page{checkpoints: []Checkpoint{{}}}},
		spool: s, saved: time.Now(),
	}
}

// Resume is Create, but goes on from the sound part of an earlier attempt.
func Resume(path string, id Identity, codec string, scratch func() (*os.File, error)) *Writer {
	w := Create(path, id, codec, scratch)
	claimed := w.spool.claim(0)
	if !claimed {
		return w
	}
	end := w.recover(id)
	if end > 0 {
		w.spool.written = end
		w.spool.tail = nil
	}
	if err := w.spool.file.Truncate(w.spool.written); err != nil {
		w.Discard()
		return Create("", id, codec, scratch)
	}
	return w
}

// MakeEvictable has Finish mark the index as Evictable, unless it replaces one
// that is not. charge is told of the disk that the index is about to take at its
// path. Call it before anything is added.
func (w *Writer) MakeEvictable(charge func(bytes int64)) {
	w.spool.evictable = true
	w.spool.charge = charge
}

// Path returns where Finish will put the index, or "" for nowhere.
func (w *Writer) Path() string {
	w.writing.Lock()
	defer w.writing.Unlock()
	return w.spool.path
}

// Detach deletes the partial file, and makes Finish put the index nowhere.
func (w *Writer) Detach() {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.spool.detach()
}

// recover takes in the partial file's pages, and returns where the last one ends.
func (w *Writer) recover(id Identity) (end int64) {
	file := w.spool.file
	header := make([]byte, headerSize)
	head := make([]byte, recordHead)
	if _, err := file.ReadAt(header, 0); err != nil {
		return 0
	}
	if codec, err := decodeHeader(header, id); err != nil || codec != w.codec {
		return 0
	}
	for offset := int64(headerSize); ; {
		if _, err := file.ReadAt(head, offset); err != nil {
			return end
		}
		kind, at := decodeRecordHead(head, offset)
		offset = at.offset + at.length
		if kind == kindState {
			continue
		}
		if kind != kindPage || at.length > maxPage {
			return end
		}
		data := make([]byte, at.length)
		if _, err := file.ReadAt(data, at.offset); err != nil || Checksum(data) != at.sum {
			return end
		}
		p, err := decodePage(data, w.open.firstBlock, w.open.newlinesBefore)
		if err != nil || p.checkpoints[0] != w.open.checkpoints[0] {
			return end
		}
		w.pages = append(w.pages, p.describe(at))
		w.open = p.following()
		end = offset
		w.totals = w.open.totals()
	}
}

func (w *Writer) record(kind byte, payload []byte) ref {
	sum := Checksum(payload)
	head := binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(payload)))
	head = binary.LittleEndian.AppendUint32(head, sum)
	start := w.spool.append(head, payload)
	return ref{offset: start + recordHead, length: int64(len(payload)), sum: sum}
}

// AddBlock appends a block of BlockSize bytes.
func (w *Writer) AddBlock(checksum uint32, newlines int) {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.mu.Lock()
	w.open.add(checksum, newlines)
	w.totals = w.open.totals()
	w.mu.Unlock()
	w.saveIfDue()
}

// AddCheckpoint appends a checkpoint. One that is not past all the others, as
// when a resumed scan marks a place again, is ignored.
func (w *Writer) AddCheckpoint(c readers.Checkpoint) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.open == nil {
		return nil
	}
	last := w.open.checkpoints[len(w.open.checkpoints)-1]
	// Every index begins with an empty checkpoint at 0, which a real one may follow.
	firstAtZero := c.Out == 0 && last == Checkpoint{}
	if c.Out <= last.Out && !firstAtZero {
		return nil
	}
	if len(c.State) > maxState {
		return ErrNoRoom
	}
	if w.spool.buffered() > maxBuffered {
		if err := w.spool.flush(); err != nil {
			return fmt.Errorf("%w: %s", ErrNoRoom, err.Error())
		}
	}
	entry := Checkpoint{Out: c.Out, In: c.In}
	if len(c.State) > 0 {
		entry.state = w.record(kindState, c.State)
	}
	w.mu.Lock()
	w.open.checkpoints = append(w.open.checkpoints, entry)
	w.mu.Unlock()
	w.saveIfDue()
	return nil
}

func (w *Writer) saveIfDue() {
	full := max(len(w.open.blocks), len(w.open.checkpoints)) == pageEntries
	overdue := len(w.open.checkpoints) > 1 && time.Since(w.saved) > saveEvery
	if full || overdue {
		w.closePage()
		_ = w.spool.flush() // what is not written stays in memory
		return
	}
	// Past maxBuffered the disk is failing, and is not tried again for every block.
	buffered := w.spool.buffered()
	if smallIndex <= buffered && buffered <= maxBuffered {
		_ = w.spool.flush()
	}
}

func (w *Writer) closePage() {
	at := w.record(kindPage, w.open.encode())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pages = append(w.pages, w.open.describe(at))
	w.open = w.open.following()
	w.saved = time.Now()
}

// Save writes out what a later scan could resume from.
func (w *Writer) Save() {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.open != nil && len(w.open.checkpoints) > 1 && w.spool.path != "" {
		w.closePage()
		_ = w.spool.flush() // the price of failure is a longer scan
	}
}

// Finish appends the last block and completes the index. That block is empty
// only if the file is, as its last byte decides Lines. An error means only that
// the index could not be put at its path.
func (w *Writer) Finish(last []byte, newlines int) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.mu.Lock()
	if len(last) > 0 {
		w.open.add(Checksum(last), newlines)
	}
	w.totals = w.totals.With(last, newlines)
	lastPage := w.record(kindLastPage, w.open.encode())
	w.pages = append(w.pages, w.open.describe(lastPage))
	directory := w.record(kindDirectory, encodeDirectory(w.totals, w.pages))
	w.appendTrailer(directory)
	w.open = nil
	w.fingerprint = directory.sum
	w.mu.Unlock()
	return w.spool.publish()
}

func (w *Writer) appendTrailer(directory ref) {
	start := binary.LittleEndian.AppendUint64(nil, uint64(directory.offset-recordHead))
	w.length = w.spool.append(start, []byte(magic)) + int64(trailerSize)
}

// Close saves an unfinished index, and leaves it for another process to resume.
func (w *Writer) Close() {
	w.Save()
	w.spool.close(false)
}

// Discard deletes an unfinished index.
func (w *Writer) Discard() { w.spool.close(true) }
