package stream

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz/lzma"

	"dsfs/internal/testkit/codectest"
)

// numbers is what `seq 9000` prints. testdata holds it as packed by
// `compress -b 10`, which clears its table, by `compress` and by `lzip`.
var numbers = func() (text []byte) {
	for i := range 9000 {
		text = fmt.Appendln(text, i+1)
	}
	return text
}()

func fixture(t testing.TB, name string) []byte {
	packed, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func pack(t testing.TB, plain []byte, open func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	w := open(&out)
	if _, err := w.Write(plain); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

type sample struct {
	codec Codec
	codectest.Sample
}

func samples(t testing.TB) map[string]sample {
	plain := codectest.Text(1, 3000)
	once := func(codec Codec, packed []byte, unchecked bool) sample {
		return sample{codec, codectest.Sample{Plain: plain, Packed: packed, Unchecked: unchecked}}
	}
	twice := func(s sample) sample {
		s.Plain, s.Packed, s.Ends = slices.Repeat(s.Plain, 2), slices.Repeat(s.Packed, 2), []int{len(s.Packed)}
		return s
	}
	viaLZMA := func(config lzma.WriterConfig) []byte {
		return pack(t, plain, func(w io.Writer) io.WriteCloser {
			out, _ := config.NewWriter(w)
			return out
		})
	}
	viaHadoop := func(encode func(chunk []byte) []byte) []byte {
		block := be.AppendUint32(nil, uint32(len(plain)))
		for chunk := range slices.Chunk(plain, 1000) {
			chunk = encode(chunk)
			block = append(be.AppendUint32(block, uint32(len(chunk))), chunk...)
		}
		return block
	}
	hadoop := viaHadoop(func(chunk []byte) []byte { return s2.EncodeSnappy(nil, chunk) })
	hadoopLZ4 := viaHadoop(func(chunk []byte) []byte {
		packed := make([]byte, lz4.CompressBlockBound(len(chunk)))
		n, _ := lz4.CompressBlock(chunk, packed, nil)
		return packed[:n]
	})
	framed := once(Snappy, pack(t, plain, func(w io.Writer) io.WriteCloser { return s2.NewWriter(w, s2.WriterSnappyCompat()) }), true)
	framed.Ends = []int{len(snappyMagic)}
	return map[string]sample{
		"zlib":        twice(once(Zlib, pack(t, plain, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }), false)),
		"brotli":      once(Brotli, pack(t, plain, func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }), true),
		"lzma":        once(LZMA, viaLZMA(lzma.WriterConfig{DictCap: 4096}), true),
		"lzma, sized": once(LZMA, viaLZMA(lzma.WriterConfig{DictCap: 4096, Size: int64(len(plain))}), true),
		"hadoop":      twice(once(HadoopSnappy, hadoop, true)),
		"hadoop lz4":  twice(once(HadoopLZ4, hadoopLZ4, true)),
		"snappy":      framed,
	}
}

func TestCodecs(t *testing.T) {
	for name, s := range samples(t) {
		t.Run(name, func(t *testing.T) {
			if !s.codec.Match(s.Packed) && name != "brotli" || s.codec.Match(s.Plain) {
				t.Error("Match is wrong")
			}
			codectest.RoundTrip(t, s.codec, s.Sample)
			codectest.Faults(t, s.codec, s.Sample)
		})
	}
}

func TestWhatTheToolsWrite(t *testing.T) {
	lzip := fixture(t, "seq.lz")
	codectest.RoundTrip(t, Lzip, codectest.Sample{Plain: slices.Repeat(numbers, 2), Packed: slices.Repeat(lzip, 2)})
	codectest.Faults(t, Lzip, codectest.Sample{Plain: numbers, Packed: lzip})
	for _, name := range []string{"b10.Z", "b16.Z"} {
		codectest.RoundTrip(t, Compress, codectest.Sample{Plain: numbers, Packed: fixture(t, name), OpenEnded: true})
	}
}

func FuzzCompress(f *testing.F) { codectest.FuzzInput(f, Compress, nil, fixture(f, "b10.Z")[:2000]) }
func FuzzLzip(f *testing.F)     { codectest.FuzzInput(f, Lzip, nil, fixture(f, "seq.lz")) }
func FuzzHadoop(f *testing.F)   { codectest.FuzzInput(f, HadoopSnappy, nil, samples(f)["hadoop"].Packed) }

func FuzzHadoopLZ4(f *testing.F) {
	codectest.FuzzInput(f, HadoopLZ4, nil, samples(f)["hadoop lz4"].Packed)
}

func TestWindowsArePageable(t *testing.T) {
	plain := codectest.Text(1, 300_000)
	viaLZMA := pack(t, plain, func(w io.Writer) io.WriteCloser {
		out, _ := lzma.WriterConfig{DictCap: 64 << 10}.NewWriter(w)
		return out
	})
	viaBrotli := pack(t, plain, func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 2) })
	codectest.Pageable(t, LZMA, codectest.Sample{Plain: plain, Packed: viaLZMA}, 64<<10)
	codectest.Pageable(t, Brotli, codectest.Sample{Plain: plain, Packed: viaBrotli}, 64<<10)
}
