package runs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/format"
	"dsfs/internal/engine"
	"dsfs/readers"
)

const (
	// smallPart is the stored size up to which the engine scans a file for a Stat.
	smallPart = 1 << 20
	// maxMeasured is for how many such files one join lets it.
	maxMeasured = 4
)

// prefix measures the bytes that joining drops from the start of a part.
type prefix struct {
	size, newlines int64
}

// headTotals is what totals alone say about the start of a part.
type headTotals struct {
	lead, whole prefix // what comes before the header, and that with the header
	fingerprint prefix
}

// Prefixes gives the files that describe what joining may drop from f: all that
// comes before its header and, if it has one, that with the header, and the
// header's fingerprint. They are empty or tiny. With their totals in a summary
// beside f's, the size of a join needs no data.
func Prefixes(w engine.Workspace, f tree.File, options JoinOptions) []tree.File {
	files := []tree.File{leadFile(w, f, options)}
	if options.Header {
		files = append(files,
			headFile(w, f, options, "prefix/1 %v true", func(h Head) []byte { return h.Text[:h.End] }),
			headFile(w, f, options, "fingerprint/1 %v", fingerprint))
	}
	return files
}

func leadFile(w engine.Workspace, f tree.File, options JoinOptions) tree.File {
	return headFile(w, f, options, "prefix/1 %v false", func(h Head) []byte { return h.Text[:h.Start] })
}

// fingerprint is text whose size and number of LFs hold 22 bits of a header's
// digest, since a summary stores nothing but totals.
func fingerprint(h Head) []byte {
	const bits = 11
	const mask = 1<<bits - 1
	return append(bytes.Repeat([]byte{'\n'}, int(h.Digest&mask)), bytes.Repeat([]byte{' '}, int(h.Digest>>bits&mask))...)
}

// headFile is the text that content makes of f's head. step is a format for the options.
func headFile(w engine.Workspace, f tree.File, options JoinOptions, step string, content func(Head) []byte) tree.File {
	info := f.Info()
	return w.Produce(engine.Producer{
		ID:     f.ID().Then(fmt.Sprintf(step, options)),
		Info:   tree.Info{Source: info.Source, Codec: "prefix", ModTime: info.ModTime},
		Inputs: tree.AsInputs(f),
		Run: func(ctx context.Context, job readers.Job) error {
			head, err := headOf(ctx, f, options)
			// A header that is too long is refused by a join that reads it, not by `dsfs index`.
			if err != nil && !errors.Is(err, errLongHeader) {
				return err
			}
			text := content(head)
			_, err = job.Out.Write(text[min(job.From.Out, int64(len(text))):])
			return err
		},
	})
}

// Headed is a file that can give its header without reading any row.
type Headed interface {
	Header() tree.File
}

func headOf(ctx context.Context, f tree.File, options JoinOptions) (Head, error) {
	if table, ok := f.(Headed); ok {
		f = table.Header()
	}
	return ReadHead(bufio.NewReaderSize(tree.NewReader(ctx, f, 0, tree.End), 16), options)
}

// measureHead gives the totals of a part's Prefixes. If that takes its data, it
// says so.
func (l *list) measureHead(ctx context.Context, effort tree.Effort, p *part) (h headTotals, read bool, err error) {
	var measured [3]prefix
	for i, f := range Prefixes(l.join.workspace, p.content, l.join.JoinOptions) {
		totals, err := f.Totals(ctx, min(effort, tree.MetadataOnly), tree.WantAll)
		if err == nil && (totals.Size == tree.Unknown || totals.Lines == tree.Unknown) {
			read = true
			if totals.Size, err = tree.SizeOf(ctx, f, effort); err == nil {
				_, totals.Newlines, err = tree.LinesOf(ctx, f, effort)
			}
		}
		if err != nil {
			return h, read, err
		}
		measured[i] = prefix{totals.Size, totals.Newlines}
	}
	if !l.join.Header {
		measured[1] = measured[0]
	}
	return headTotals{measured[0], measured[1], measured[2]}, read, nil
}

// header is the one that a list shows: that of the first part that has any.
type header struct {
	part        int
	fingerprint prefix
	digest      *uint64 // once it has been read
}

func (l *list) shownHeader(ctx context.Context, effort tree.Effort) (header, error) {
	if h := l.header.Load(); h != nil {
		return *h, nil
	}
	var h header
	for ; h.part < l.counts.count; h.part++ {
		p, err := l.part(ctx, effort, h.part)
		if err != nil {
			return h, err
		}
		head, _, err := l.measureHead(ctx, effort, p)
		if err != nil {
			return h, l.failed(p, err)
		}
		if h.fingerprint = head.fingerprint; head.whole != head.lead {
			break
		}
	}
	l.header.CompareAndSwap(nil, &h)
	return h, nil
}

// prefix measures what the list drops from a part.
func (l *list) prefix(ctx context.Context, effort tree.Effort, p *part) (prefix, error) {
	if l.join == nil {
		return prefix{}, nil
	}
	if known := p.prefix.Load(); known != nil {
		return *known, nil
	}
	head, read, err := l.measureHead(ctx, effort, p)
	dropped, shown := head.whole, header{fingerprint: head.fingerprint}
	if err == nil && head.whole != head.lead {
		shown, err = l.shownHeader(ctx, effort)
	}
	// Only the headers themselves can say how they differ.
	if err == nil && (read && effort == tree.Wait || head.fingerprint != shown.fingerprint) {
		err = l.checkWithin(ctx, effort, p)
	}
	if err != nil {
		return prefix{}, err
	}
	if shown.part == p.number {
		dropped = head.lead
	}
	p.prefix.Store(&dropped)
	return dropped, nil
}

// check refuses a part that is not text, or has another header than the others.
// It may read the start of the part.
func (l *list) check(ctx context.Context, p *part) error {
	if l.join == nil || p.checked.Load() {
		return nil
	}
	err := l.checkText(ctx, p)
	if err == nil && l.join.Header {
		err = l.checkHeader(ctx, p)
	}
	p.checked.Store(err == nil)
	return err
}

func (l *list) checkText(ctx context.Context, p *part) error {
	if l.join.text {
		return nil
	}
	return CheckText(ctx, p.name, p.opened)
}

// CheckText is format.CheckText, but for a join, which checks each of its files
// when it first reads it.
func CheckText(ctx context.Context, name string, f tree.File) error {
	if IsJoin(f) {
		return nil
	}
	return format.CheckText(ctx, name, f)
}

func (l *list) checkHeader(ctx context.Context, p *part) error {
	head, err := headOf(ctx, p.content, l.join.JoinOptions)
	if err != nil || head.End == head.Start {
		return err
	}
	shown, err := l.shownHeader(ctx, tree.Wait)
	if err != nil || shown.part == p.number {
		return err
	}
	if shown.digest == nil {
		first, err := l.part(ctx, tree.Wait, shown.part)
		if err != nil {
			return err
		}
		wanted, err := headOf(ctx, first.content, l.join.JoinOptions)
		if err != nil {
			return l.failed(first, err)
		}
		shown.digest = &wanted.Digest
		l.header.Store(&shown)
	}
	return head.Match(*shown.digest)
}

func (l *list) checkWithin(ctx context.Context, effort tree.Effort, p *part) error {
	if effort != tree.Wait && !p.checked.Load() {
		return fault.ErrWouldWait
	}
	return l.check(ctx, p)
}

// checkEmpty checks a part that shows nothing, and so will never be read. What
// was dropped as its header may be its only row.
func (l *list) checkEmpty(ctx context.Context, effort tree.Effort, p *part) error {
	if dropped := p.prefix.Load(); dropped == nil || dropped.size == 0 || !l.join.Header {
		return nil
	}
	return l.checkWithin(ctx, effort, p)
}

// beforeCounting refuses a part that is not text, before a scan would count its lines.
func (l *list) beforeCounting(ctx context.Context, effort tree.Effort, p *part) error {
	if l.join == nil || effort != tree.Wait {
		return nil
	}
	if _, _, err := tree.LinesOf(ctx, p.content, tree.MetadataOnly); !errors.Is(err, fault.ErrWouldWait) {
		return err
	}
	return l.checkText(ctx, p)
}

// storedSize is the size of the object that f comes from, or 0.
func storedSize(f tree.File) int64 {
	if IsJoin(f) {
		return 0
	}
	for input := range tree.Closure(f) {
		if stored := input.Info().Stored; stored > 0 {
			return stored
		}
	}
	return 0
}
