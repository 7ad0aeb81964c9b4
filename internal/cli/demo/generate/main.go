// Generate writes the demo's sample shards into the folder that it is given. The
// records have the fields of C5 and the Pile, and sentences from a toy grammar.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const records = 1500

type grammar struct{ subjects, verbs, objects, endings string }

var (
	web = grammar{
		"This recipe|Our guide|The new library|A good map|The museum|Every gardener|The night train|Your first telescope",
		"needs|explains|replaces|rewards|deserves|brings back|makes room for|starts with",
		"a little patience|fresh basil|the old harbour|three simple steps|a clear sky|the long way round|local history|a spare battery",
		"in early spring|on a small budget|after the rain|for most beginners|at the weekend|without any fuss|once a year|before sunrise",
	}
	parliament = grammar{
		"The committee|This House|The rapporteur|The Council|My group|The delegation|The Presidency|The working party",
		"welcomes|rejects|has amended|will debate|calls for|takes note of|postpones|supports",
		"the draft budget|the report on fisheries|a common rail ticket|the second reading|clearer labels|the revised agenda|a roll-call vote|the compromise",
		"at this sitting|by a large majority|with one reservation|before the recess|in principle|without delay|next month|as it stands",
	}
)

func (g grammar) text(random *rand.Rand) string {
	pick := func(choices string) string {
		all := strings.Split(choices, "|")
		return all[random.IntN(len(all))]
	}
	sentences := make([]string, 2+random.IntN(8))
	for i := range sentences {
		sentences[i] = fmt.Sprintf("%s %s %s %s.", pick(g.subjects), pick(g.verbs), pick(g.objects), pick(g.endings))
	}
	return strings.Join(sentences, " ")
}

type page struct {
	Text      string `json:"text"`
	Timestamp string `json:"timestamp"`
	URL       string `json:"url"`
}

type speech struct {
	Text string            `json:"text"`
	Meta map[string]string `json:"meta"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	random := rand.New(rand.NewPCG(1, 2))
	write("c5/en/shard_3/subshard_7.jsonl.zst", func() page {
		return page{
			Text:      web.text(random),
			Timestamp: fmt.Sprintf("2019-04-%02dT%02d:%02d:00Z", 1+random.IntN(30), random.IntN(24), random.IntN(60)),
			URL:       fmt.Sprintf("https://example.org/%08x", random.Uint32()),
		}
	})
	write("pile/europarl/train.jsonl.zst", func() speech {
		return speech{Text: parliament.text(random), Meta: map[string]string{"pile_set_name": "EuroParl"}}
	})
}

func write[Record page | speech](name string, next func() Record) {
	var plain bytes.Buffer
	for range records {
		check(json.NewEncoder(&plain).Encode(next()))
	}
	encoder, err := zstd.NewWriter(nil)
	check(err)
	path := filepath.Join(os.Args[1], name)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, encoder.EncodeAll(plain.Bytes(), nil), 0o644))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
