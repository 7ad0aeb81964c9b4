package format

import (
	"context"
	"fmt"
	"io"
	"slices"

	"dsfs/internal/base/fault"
	"dsfs/internal/base/filetype"
	"dsfs/internal/base/naming"
	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/engine"
	"dsfs/readers"
	"dsfs/readers/codecs"
	"dsfs/readers/stream"
)

const (
	// HeadSize is how many leading bytes decide what content is.
	HeadSize = 4 << 10
	// maxLayers is how many times one file may have been compressed.
	maxLayers = 4
)

var commonCodecs = codecs.All()

// rareCodecs are tried only where a name says that its file is compressed. A
// layout stores a place in this list, so new ones go at its end.
var rareCodecs = []readers.Codec{stream.Compress, stream.Lzip, stream.Snappy, stream.Zlib, stream.LZMA, stream.HadoopSnappy, stream.Brotli, stream.HadoopLZ4}

func commonCodec(head []byte) readers.Codec {
	for _, codec := range commonCodecs {
		if codec.Match(head[:min(len(head), readers.HeadSize)]) {
			return codec
		}
	}
	return nil
}

func readHead(ctx context.Context, b tree.Bytes) ([]byte, error) {
	head := make([]byte, HeadSize)
	n, err := b.ReadAt(ctx, head, 0, tree.Plan{Limit: HeadSize})
	if err != nil && err != io.EOF {
		return nil, err
	}
	return head[:n], nil
}

// layout is what the first bytes of a file showed. The zero value is text under
// at most one common codec.
type layout struct {
	rare   int   // the outermost codec's place in rareCodecs, from 1, or 0
	nested int   // common codecs beneath the outermost
	kind   *kind // of the decoded content; nil for text
}

// decoded gives the file's content if it has this layout.
func (f *file) decoded(l layout) tree.File {
	content := f.outer
	if l.rare > 0 {
		content = f.engine.DecodeAs(f.raw, rareCodecs[l.rare-1], tree.Unknown)
	}
	for range l.nested {
		content = f.engine.Decode(content)
	}
	return content
}

// inspect reads the first bytes under each codec. It refuses content that
// cannot be what the name promises.
func (f *file) inspect(ctx context.Context) (l layout, err error) {
	head, err := readHead(ctx, f.outer)
	if err != nil {
		return l, err
	}
	plain := f.asStored || f.outer.Info().Codec == plainCodec
	if plain && f.claim != naming.Plain {
		l.rare = f.rareCodec(head)
	}
	if l.rare > 0 {
		if head, err = readHead(ctx, f.decoded(l)); err != nil {
			return l, err
		}
		plain = false
	}
	for !plain && !f.showsPacked() && commonCodec(head) != nil {
		l.nested++
		if l.nested == maxLayers {
			return l, fmt.Errorf("%s: %w: a file may be compressed %d times over", f.source(), fault.ErrLimit, maxLayers)
		}
		if head, err = readHead(ctx, f.decoded(l)); err != nil {
			return l, err
		}
	}
	l.kind = filetype.ByContent(head)
	if what := f.errorPageOrPointer(head, plain); what != "" {
		engine.Forget(f.raw)
		return l, fmt.Errorf("%s: %w: it is %s", f.source(), fault.ErrCorrupt, what)
	}
	return l, f.checkClaim(head, l.kind, plain)
}

// rareCodec gives the place in rareCodecs, from 1, of the codec for stored bytes
// that start with head, or 0. Several of them have no magic, so they are guessed
// only once the content is not recognisably something else.
func (f *file) rareCodec(head []byte) int {
	k := filetype.ByContent(head)
	named := typeOf(f.Name)
	if len(head) == 0 || isCleanText(head) || k == filetype.Tar {
		return 0
	}
	// Hadoop's LZ4 can be told from its Snappy only by the name.
	if named == filetype.LZ4 && stream.HadoopLZ4.Match(head) {
		return placeOf(stream.HadoopLZ4)
	}
	isOtherFormat := k != nil && k != filetype.OtherBinary && k.Class != filetype.Compressed
	if isOtherFormat {
		return 0
	}
	if named == filetype.Brotli {
		return placeOf(stream.Brotli)
	}
	guessed := rareCodecs[:placeOf(stream.HadoopSnappy)]
	return 1 + slices.IndexFunc(guessed, func(codec readers.Codec) bool { return codec.Match(head) })
}

func placeOf(codec readers.Codec) int {
	return 1 + slices.IndexFunc(rareCodecs, func(c readers.Codec) bool { return c.Name() == codec.Name() })
}

// showsPacked reports whether the shown name promises compressed bytes, as that
// of "x.gz.gz" does.
func (f *file) showsPacked() bool {
	_, kind := naming.Split(f.shown)
	namedPacked := kind != naming.Plain && kind != naming.Tar
	return !f.claim.Archive() && (namedPacked || keepsCodec(f.shown))
}

func keepsCodec(name string) bool {
	return typeOf(name).Class == filetype.Sealed
}

// checkClaim lets content differ from its name only where it is recognisably
// something else. Anything else may be damage.
func (f *file) checkClaim(head []byte, k *kind, plain bool) error {
	// The first volume of a compressed file is not plain, and fails where it ends.
	if f.whole != "" && plain {
		_, whole := naming.Split(f.whole)
		if whole == naming.Tar || whole == naming.Zip || !isCleanText(head) {
			return fmt.Errorf("%s: %w", f.source(), fault.ErrCorrupt)
		}
	}
	lacksCodec := f.claim == naming.Compressed && plain && len(head) > 0
	isText := k == nil && isCleanText(head)
	switch {
	case !lacksCodec || isText:
		return nil
	case isPacked(k):
		return unsupported(k, f.source())
	case k == nil || k == filetype.OtherBinary:
		engine.Forget(f.raw)
		return fmt.Errorf("%s: %w: its name says that it is compressed, but it is in no known format (it starts with %q)",
			f.source(), fault.ErrCorrupt, head[:min(len(head), 16)])
	case naming.Text(f.shown) && k != filetype.WideText:
		return fmt.Errorf("%s: %w: its name says that it is compressed text, but it is %s; say so with `as:` in a manifest", f.source(), fault.ErrCorrupt, k.Name)
	}
	return nil
}

func unsupported(k *kind, source string) error {
	return fmt.Errorf("%s: %w: it is %s; %s", printable.String(source), fault.ErrUnsupported, k.Name, k.Advice)
}
