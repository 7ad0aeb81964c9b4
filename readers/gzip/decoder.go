package gzip

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"dsfs/internal/base/fault"
	"dsfs/readers"
)

const (
	// windowSize is how far back a match can reach.
	windowSize = 32 << 10
	// chunkSize is the most that is decoded between writes. With the window,
	// the input and the tables, it fits a core's second-level cache.
	chunkSize = 128 << 10
	// outSlack is room for the symbols that cross the end of a chunk, and for
	// what the fast loop reads and writes past them.
	outSlack = 1 << 10
	// inSize holds the longest thing that is needed whole, a header's extra field.
	inSize = 64 << 10
	// inSlack lets a word be loaded from any offset up to the end of the input.
	inSlack = 8

	// replayMemory covers a decoder and an unpacked State.
	replayMemory = 384 << 10
	// scanMemory adds a draft and the compressor that packs State.
	scanMemory = replayMemory + 1280<<10
)

// decoder runs one job.
type decoder struct {
	cursor
	in      [inSize + inSlack]byte
	out     [windowSize + chunkSize + outSlack]byte
	dynamic codes // of the last block that brought its own
}

// cursor is the part of a decoder that each job starts afresh.
type cursor struct {
	job readers.Job

	source    io.Reader
	sourceErr error // what source returned last; not nil means that it is spent
	inBase    int64 // the offset of in[0]
	pos       int   // the next bit of in
	end       int   // how many bytes in holds

	outBase int64 // the decoded offset of out[0]
	head    int   // the next byte of out
	written int   // out[:written] has gone to job.Out
	summed  int   // out[:summed] is in crc
	pause   int   // when head gets here, it is time to rest

	deflate64   bool
	block       block
	memberStart int64 // the decoded offset at which the deflate stream began
	crc         uint32

	pacer *readers.Pacer
	draft *draft // the checkpoint whose window is being watched, if any
}

// decoders keeps the start of a replay down to microseconds.
var decoders = sync.Pool{New: func() any { return new(decoder) }}

// decode runs a job on input whose framing is read by format.
func decode(in io.Reader, job readers.Job, format func(*decoder) error) (err error) {
	defer fault.Recover(&err)
	memory := int64(replayMemory)
	if job.Mark != nil {
		memory = scanMemory
	}
	if err := job.Reserve(memory); err != nil {
		return err
	}
	d := decoders.Get().(*decoder)
	defer func() {
		d.cursor = cursor{}
		decoders.Put(d)
	}()
	return d.run(in, job, format)
}

func (d *decoder) run(in io.Reader, job readers.Job, format func(*decoder) error) error {
	if len(job.From.State) == 0 {
		d.start(in, job)
	} else if err := d.resume(in, job); err != nil {
		return err
	}
	d.schedule()
	if err := format(d); err != nil {
		return err
	}
	return d.flush()
}

func (d *decoder) start(in io.Reader, job readers.Job) {
	d.cursor = cursor{
		job:         job,
		source:      in,
		inBase:      job.From.In,
		outBase:     job.From.Out,
		memberStart: job.From.Out,
		pacer:       readers.NewPacer(job, spacing, stateShare),
	}
}

func (d *decoder) scanning() bool { return d.job.Mark != nil }

// consumed is the offset of the input byte that holds the next bit.
func (d *decoder) consumed() int64 { return d.inBase + int64(d.pos/8) }

// decoded is the offset of the next decoded byte.
func (d *decoder) decoded() int64 { return d.outBase + int64(d.head) }

// index returns where in out a decoded offset is, or 0 if it has slid away.
func (d *decoder) index(offset int64) int { return int(max(offset-d.outBase, 0)) }

func (d *decoder) corrupt(problem string) error {
	return fmt.Errorf("%w: %s, near compressed byte %d", fault.ErrCorrupt, problem, d.consumed())
}

// peek returns the next 57 bits or more. Those past the input are junk.
func (d *decoder) peek() uint64 {
	return binary.LittleEndian.Uint64(d.in[d.pos>>3:]) >> (d.pos & 7)
}

// has reports whether so many bits are buffered.
func (d *decoder) has(bits int) bool { return d.pos+bits <= 8*d.end }

// buffered returns the unread input, from a byte boundary.
func (d *decoder) buffered() []byte { return d.in[d.pos/8 : d.end] }

// align skips to a byte boundary.
func (d *decoder) align() { d.pos = (d.pos + 7) &^ 7 }

// need buffers so many bits, or fails.
func (d *decoder) need(bits int) error {
	for !d.has(bits) {
		if err := d.fill(); err != nil {
			return err
		}
	}
	return nil
}

// bits reads a number of n bits.
func (d *decoder) bits(n int) (int, error) {
	if err := d.need(n); err != nil {
		return 0, err
	}
	value := int(d.peek()) & (1<<n - 1)
	d.pos += n
	return value, nil
}

// take reads n bytes, which stay valid until the next read.
func (d *decoder) take(n int) ([]byte, error) {
	if err := d.need(8 * n); err != nil {
		return nil, err
	}
	p := d.buffered()[:n]
	d.pos += 8 * n
	return p, nil
}

// more reports whether another byte follows, where the input may rightly end.
func (d *decoder) more() (bool, error) {
	if d.has(8) {
		return true, nil
	}
	return d.read()
}

// fill buffers at least one more byte, where the input must not end.
func (d *decoder) fill() error {
	got, err := d.read()
	if !got && err == nil {
		return d.corrupt("cut short")
	}
	return err
}

// read writes what is decoded, since more input may be slow to come, and then
// reports whether it got any.
func (d *decoder) read() (bool, error) {
	if err := d.flush(); err != nil {
		return false, err
	}
	if used := d.pos / 8; used > 0 {
		d.end = copy(d.in[:], d.in[used:d.end])
		d.inBase += int64(used)
		d.pos %= 8
	}
	for d.sourceErr == nil {
		var n int
		n, d.sourceErr = d.source.Read(d.in[d.end:inSize])
		if n > 0 {
			d.end += n
			return true, nil
		}
	}
	if d.sourceErr == io.EOF { // A wrapped EOF is a broken connection, not the end.
		return false, nil
	}
	return false, d.sourceErr
}

func (d *decoder) flush() error {
	if d.written == d.head {
		return nil
	}
	_, err := d.job.Out.Write(d.out[d.written:d.head])
	d.written = d.head
	return err
}

// checksum returns the CRC-32 of the member so far. It is for scans alone.
func (d *decoder) checksum() uint32 {
	d.crc = crc32.Update(d.crc, crc32.IEEETable, d.out[d.summed:d.head])
	d.summed = d.head
	return d.crc
}

// rest does the work that comes between symbols: it makes room in out, and
// tends to checkpoints.
func (d *decoder) rest() error {
	if d.head >= windowSize+chunkSize {
		if d.scanning() {
			d.checksum()
		}
		if err := d.flush(); err != nil {
			return err
		}
		d.outBase += int64(d.head - windowSize)
		copy(d.out[:], d.out[d.head-windowSize:d.head])
		d.startAfterWindow()
	}
	d.schedule()
	return d.markInside()
}

// startAfterWindow makes out hold only a window, which has been written and summed.
func (d *decoder) startAfterWindow() {
	d.head = windowSize
	d.written = windowSize
	d.summed = windowSize
}
