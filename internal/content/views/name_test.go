package views

import (
	"math"
	"strings"
	"testing"

	"dsfs/internal/base/printable"
	"dsfs/internal/base/tree"
)

var goodNames = map[string]view{
	"@lines=3-7":                    {selection: lineRange{2, 7}},
	"@lines=3":                      {selection: lineRange{2, 3}},
	"@lines=3-,header":              {lineRange{2, tree.End}, true},
	"@part=03of010":                 {selection: part{3, 10}},
	"@Part=1OF2,Header":             {part{1, 2}, true},
	"@every=0of1":                   {selection: every{0, 1}},
	"@sample=0":                     {selection: sample{0, 0}},
	"@sample=5,seed=9,header":       {sample{5, 9}, true},
	"@sample=5,header,seed=9":       {sample{5, 9}, true},
	"@shuffle=18446744073709551615": {selection: shuffle{math.MaxUint64}},
	"@CLEAN":                        {selection: clean{}},
}

var badNames = map[string]string{
	"@":                             "nor one of the views",
	"@shufle=1":                     "@shuffle=",
	"@lines":                        "a number is missing",
	"@lines=-5":                     "a number is missing",
	"@lines=0-5":                    "counted from 1",
	"@lines=9-3":                    "reversed",
	"@lines=1,10":                   "write @lines=A-B",
	"@lines=1-2-3":                  `"2-3" is not`,
	"@lines=9223372036854775808":    "is more than",
	"@lines=1\x1b[2J":               `\x1b`,
	"@part=8of8":                    "8 must be less than 8",
	"@part=0of0":                    "must be less than 0",
	"@part=of8":                     "a number is missing",
	"@part=1":                       "write @part=KofN",
	"@part=0of2,header,header":      `"2,header" is not`,
	"@every=+1of2":                  "plain digits",
	"@sample=1e6":                   "plain digits",
	"@sample=1,000":                 "plain digits",
	"@sample=5,seed=1,seed=2":       "plain digits",
	"@shuffle=":                     "a number is missing",
	"@shuffle=-1":                   "plain digits",
	"@shuffle=18446744073709551616": "is more than",
	"@clean,header":                 "no option",
	"@clean=1":                      "no value",
}

func TestParse(t *testing.T) {
	for name, want := range goodNames {
		if got, err := parse(name); got != want || err != nil {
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
		var sound bool
		switch s := v.selection.(type) {
		case lineRange:
			sound = 0 <= s.first && s.first < s.end
		case part:
			r := share(tree.End, s.k, s.n)
			sound = 0 <= r.first && r.first < r.end && shareOf(tree.End, r.first, s.n) == s.k
		case every:
			sound = 0 <= s.k && s.k < s.n
		case sample:
			sound = s.count >= 0
		case shuffle:
			sound = true
		case clean:
			sound = !v.header
		}
		if !sound {
			t.Fatalf("%q gave %#v", name, v)
		}
	})
}
