package derive

import (
	"math/rand/v2"
	"strings"
	"testing"

	"dsfs/internal/base/tree"
	"dsfs/internal/content/rows"
	"dsfs/readers"
)

func TestJoinerAgreesWithJoin(t *testing.T) {
	b, random := newBench(t), rand.New(rand.NewPCG(1, 1))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	for round := range 200 {
		options := rows.JoinOptions{Header: rows.WithHeader}
		if round%4 == 0 {
			options.Header = rows.NoHeader
		}
		parts := make([]string, 1+random.IntN(4))
		var streamed strings.Builder
		joiner, streamErr := NewJoiner(&streamed, options, readers.Checkpoint{})
		for i := range parts {
			parts[i] = pick("", "\uFEFF") + pick("", "", "\n", "\r", "\r\n\n")
			if random.IntN(5) > 0 {
				parts[i] += pick("h,i", "h,i", `"h",i`) + pick("", "\n", "\r", "\r\n", "\n\n", "\na", "\ra", "\rb\n", "\r\nc\n\nd", "\ne\n", ",other\n")
			}
			if streamErr == nil {
				streamErr = joiner.Append(strings.NewReader(parts[i]), 0, nil)
			}
		}
		open := join(b.Engine, b.put(parts...), options)
		joined, err := b.try(open)
		differs := err == nil && joined != streamed.String()
		if differs || (err == nil) != (streamErr == nil) {
			t.Fatalf("%q as %v: Join gives %q, %v; Joiner gives %q, %v", parts, options, joined, err, &streamed, streamErr)
		} else if err != nil {
			continue
		}
		file, err := open(t.Context(), tree.Wait)
		if err != nil {
			t.Fatal(err)
		}
		if newlines, err := file.Newlines(t.Context(), tree.End); err != nil || newlines != int64(strings.Count(joined, "\n")) {
			t.Fatalf("%q as %v: Join counts %d LFs in %q, %v", parts, options, newlines, joined, err)
		}
	}
}
