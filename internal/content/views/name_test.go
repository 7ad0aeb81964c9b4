package views

import (
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
	"dsfs/internal/content/concat"
	"dsfs/internal/content/rows"
)

var goodNames = map[string]view{
	"@lines=3-7":                       lineView{selection: lineRange{2, 7}},
	"@lines_3":                         lineView{selection: lineRange{2, 3}},
	"@lines=3-+header":                 lineView{selection: lineRange{2, tree.End}, header: rows.WithHeader},
	"@part=03of010":                    lineView{selection: part{3, 3, 10, false}},
	"@Part=1OF2,Header,EVEN":           lineView{selection: part{1, 1, 2, true}, header: rows.WithHeader},
	"@part_0-98of100":                  lineView{selection: part{0, 98, 100, false}},
	"@every=0of1":                      lineView{selection: every{0, 1}},
	"@skip=3":                          lineView{selection: skip{3, 1}},
	"@skip_3+parts_32":                 lineView{selection: skip{3, 32}},
	"@sample=0":                        lineView{selection: sample{}},
	"@sample_5+seed_9+header":          lineView{selection: sample{5, 9, false}, header: rows.WithHeader},
	"@sample=5,rest,seed=9":            lineView{selection: sample{5, 9, true}},
	"@sample=0.5%+seed_1":              lineView{selection: fractionSample{sample{seed: 1}, big.NewRat(1, 200)}},
	"@sample=010%25":                   lineView{selection: fractionSample{sample{}, big.NewRat(1, 10)}},
	"@shuffle=18446744073709551615":    lineView{selection: shuffle{math.MaxUint64}},
	"@shuffle=1,full":                  lineView{selection: fullShuffle{1}},
	"@rank_3of8+lanes_64+from_800":     lineView{selection: rank{3, 8, 64, 800}},
	"@CLEAN":                           lineView{selection: clean{}},
	"@Stream":                          streamView{},
	"@join":                            joinView{n: 1},
	"@JOIN_C4_en%2Fa%2cb=%+files_1of8": joinView{prefix: "C4_en/a,b=%", k: 1, n: 8},
	"@join+seed_0":                     joinView{seed: new(uint64), n: 1},
	"@join=seed_0":                     joinView{prefix: "seed_0", n: 1},
}

var badNames = map[string]string{
	"@":                          "nor one of the views",
	"@shufle=1":                  "@shuffle=",
	"@lines":                     "a number is missing",
	"@lines=-5":                  "a number is missing",
	"@lines=0-5":                 "counted from 1",
	"@lines=9-3":                 "reversed",
	"@lines=1,10":                "write @lines=A-B",
	"@lines=1-2-3":               `"2-3" is not`,
	"@lines=9223372036854775808": "is more than",
	"@lines=1\x1b[2J":            `\x1b`,
	"@part=8of8":                 "8 must be less than 8",
	"@part=0of0":                 "must be less than 0",
	"@part=of8":                  "a number is missing",
	"@part=1":                    "write @part=KofN",
	"@part=0of2,header,header":   "given twice",
	"@every=%2B1of2":             "plain digits",
	"@sample=1e6":                "plain digits",
	"@sample=1,000":              "plain digits",
	"@sample=5,seed=1,seed=2":    "given twice",
	"@sample=101%":               "more than all", "@sample=1e1%": "plain digits", "@sample=%": "plain digits",
	"@part=3-1of8": "reversed", "@part=1-8of8": "less than 8", "@part=0-1of8,even": "one part",
	"@skip=1,parts=0": "parts must be", "@shuffle=1,ful": "not an option", "@join,header,noheader": "contradict",
	"@join,files=2of2": "less than 2", "@join,seed": "not an option", "@raw=1": "no value", "@field": "field", "@jsonl,a": "no option",
	"@shuffle=":                     "a number is missing",
	"@shuffle=-1":                   "plain digits",
	"@rank=0of2":                    "lanes is missing",
	"@rank=0of1,lanes=0":            "at least 1",
	"@rank=0of3,lanes=64":           "3 does not divide 64",
	"@rank=0of8,lanes=8,from=100":   "8 does not divide 100",
	"@rank=0of1,lanes=2048":         "at most 1024 lanes",
	"@shuffle=18446744073709551616": "is more than",
	"@clean,header":                 "no option",
	"@clean=1":                      "no value",
}

func TestParse(t *testing.T) {
	for name, want := range goodNames {
		if line, ok := want.(lineView); ok && !line.isClean() {
			line.name = name
			want = line
		}
		if got, err := parse(name); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
	for name, reason := range badNames {
		if _, err := parse(name); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q: got %v, want an error with %q", name, err, reason)
		}
	}
}

func FuzzParse(f *testing.F) {
	for name := range goodNames {
		f.Add(name)
	}
	for name := range badNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		v, err := parse(name)
		if err != nil {
			if text := err.Error(); printable.String(text) != text {
				t.Fatalf("the reason is not printable: %q", text)
			}
			return
		}
		line, _ := v.(lineView)
		sound := true
		switch s := line.selection.(type) {
		case lineRange:
			sound = 0 <= s.First && s.First < s.End
		case part:
			r := concat.Split(tree.End, s.last, s.n)
			sound = 0 <= s.first && s.first <= s.last && r.Len() > 0 && concat.PartOf(tree.End, r.First, s.n) == s.last
		case every:
			sound = 0 <= s.k && s.k < s.n
		case skip:
			sound = s.count >= 0 && s.parts > 0
		case sample:
			sound = s.count >= 0
		case fractionSample:
			sound = s.fraction.Sign() >= 0 && s.fraction.Cmp(big.NewRat(1, 1)) <= 0
		case clean:
			sound = line.header != rows.WithHeader
		}
		if !sound {
			t.Fatalf("%q gave %#v", name, v)
		}
	})
}
