package pattern

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"dsfs/internal/base/fault"
)

// spell writes out a pattern that has no glob.
func spell(p Pattern) []string {
	if p.Branches == nil {
		return []string{p.Fixed}
	}
	var all []string
	for _, branch := range p.Branches {
		paths := []string{p.Fixed + "|"}
		for _, segment := range branch {
			var longer []string
			for _, path := range paths {
				for name := range segment.Names() {
					longer = append(longer, path+"/"+name)
				}
			}
			paths = longer
		}
		all = append(all, paths...)
	}
	return all
}

func TestBraces(t *testing.T) {
	for text, want := range map[string]string{
		"a/b/{08..10}.gz":   "a/b/|/08.gz a/b/|/09.gz a/b/|/10.gz",
		"x{9..10}/{b,a}":    "|/x9/b |/x9/a |/x10/b |/x10/a",
		"{2..0}":            "|/2 |/1 |/0",
		"{0..25..10}":       "|/0 |/10 |/20",
		"x{a..c}":           "|/xa |/xb |/xc",
		"a{,.1}":            "|/a |/a.1",
		"d/{t/{0..1},v}.gz": "d/|/t/0.gz d/|/t/1.gz d/|/v.gz",
		"{a,{b,c}d}":        "|/a |/bd |/cd",
		`a\{0..1\}\*/\b`:    `a{0..1}*/\b`,
		`{a\,b,c}`:          "|/a,b |/c",
		"{a}/{b/[c/{}":      "{a}/{b/[c/{}",
	} {
		parsed, err := Parse(text)
		if got := strings.Join(spell(parsed), " "); got != want || err != nil {
			t.Errorf("%s spells %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestGlobs(t *testing.T) {
	names := []string{".a.gz", "a.gz", "é.gz", "ab.gz", "b.zst", "s1.gz", "s01.gz", "s10-x.gz", "s13.gz"}
	for text, want := range map[string]string{
		"*.gz":       "a.gz é.gz ab.gz s1.gz s01.gz s10-x.gz s13.gz",
		".*":         ".a.gz",
		"?.{gz,zst}": "a.gz é.gz b.zst",
		"[a-b]*":     "a.gz ab.gz b.zst",
		"[!a-s].*":   "é.gz",
		"s{01..12}*": "s01.gz s10-x.gz",
		"*{1..2}.gz": "s1.gz s01.gz",
	} {
		parsed, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !parsed.Branches[0][0].Match(name) })
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s matches %s, want %s", text, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, text := range []string{"{0..x}", "{00...29}", "{0..9..0}", "*/../x", "{a,b}//x", "[a-]"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("pattern %s is accepted", text)
		}
	}
	for _, text := range []string{"{0..9}", "{n}", "{n=0..9", "{n=a/b}", "{n=0..1}/{n=0..1}", "{1=a,b}"} {
		if _, err := ParseTemplate(text); err == nil {
			t.Errorf("template %s is accepted", text)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, text := range []string{"{a=0..1000000}", "{a=0..999999999999999999}", "{a=0..1000}{b=0..1000}", "{a=0..999}/{b=0..999}/{c=0..999}"} {
		_, templateErr := ParseTemplate(text)
		_, patternErr := Parse(strings.NewReplacer("a=", "", "b=", "", "c=", "").Replace(text))
		if !errors.Is(templateErr, fault.ErrLimit) || !errors.Is(patternErr, fault.ErrLimit) {
			t.Errorf("%s: %v; %v", text, templateErr, patternErr)
		}
	}
	if _, err := Parse(strings.Repeat("{a/a,b}", 60)); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("2^60 branches: %v", err)
	}
}

func TestTemplate(t *testing.T) {
	template, err := ParseTemplate("./en/{split=train, test}-{n=08..10}.jsonl")
	if err != nil || len(template) != 2 || !template[0].Fixed() || template[1].Fixed() || template[1].Len() != 6 {
		t.Fatal(template, err)
	}
	variables := template[1].Bind(4, Variables{"outer": "x"})
	if name := template[1].Name(4); name != "test-09.jsonl" || !maps.Equal(variables, Variables{"outer": "x", "split": "test", "n": "09"}) {
		t.Errorf("name 4 is %s, with %v", name, variables)
	}
	if got := variables.Fill("{split}/{n}{n}/{other}{0..1}"); got != "test/0909/{other}{0..1}" {
		t.Errorf("filled: %s", got)
	}
}

// FuzzPattern holds a segment to matching the names that it spells.
func FuzzPattern(f *testing.F) {
	f.Add(`a/{00..29..3}x{a,b\,}/**/[!a]?{c/d,*}`, "name")
	f.Fuzz(func(t *testing.T, text, other string) {
		parsed, _ := Parse(text)
		parsed.Branches = parsed.Branches[:min(len(parsed.Branches), 4)]
		parsed.Matches(parsed.Fixed + other)
		for _, branch := range parsed.Branches {
			for _, segment := range branch {
				if segment.Match(other); segment.HasGlob() {
					continue
				}
				count := 0
				for name := range segment.Names() {
					if !segment.Match(name) || strings.Contains(name, "/") {
						t.Fatalf("%q spells %q", text, name)
					}
					if count++; count == 20 {
						break
					}
				}
			}
		}
	})
}

// FuzzTemplate holds a name to showing the values that it binds.
func FuzzTemplate(f *testing.F) {
	f.Add("a/{n=00..29}x{s=a, b}/{z=9..0..2}", uint(7))
	f.Fuzz(func(t *testing.T, text string, i uint) {
		template, _ := ParseTemplate(text)
		for _, level := range template {
			i := int(i % uint(level.Len()))
			name := level.Name(i)
			for _, value := range level.Bind(i, nil) {
				if !strings.Contains(name, value) || strings.Contains(name, "/") {
					t.Fatalf("%q spells %q with %q", text, name, value)
				}
			}
		}
	})
}

func TestMatchesWholePaths(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"a/b", "a/b", true}, {"a", "a/b", false}, {"*", ".hidden", true}, {"*", "a/b", false}, {"a/*.txt", "a/b/c.txt", false},
		{"**/*.txt", "c.txt", true}, {"**/*.txt", "a/.b/c.txt", true}, {"a/**", "a/b/c", true}, {"a/**", "b/c", false},
		{"{a,b/*}/[!x]?", "b/c/yz", true}, {"a/**/b/**/c", "a/b/b/x/c", true}, {"a/**/b/**/c", "a/x/c", false},
	} {
		if p, err := Parse(c.pattern); err != nil || p.Matches(c.path) != c.want {
			t.Errorf("%s on %s is not %t: %v", c.pattern, c.path, c.want, err)
		}
	}
}
