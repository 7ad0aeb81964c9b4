package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock    = regexp.MustCompile("(?ms)^```.*?^```")
	markdownLink = regexp.MustCompile(`\]\(([^):]+)\)`) // with no colon, so not a URL
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
)

func readProse(t *testing.T, path string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(readPage(t, path), "")
}

// anchors lists the names by which links reach a page's headings.
func anchors(prose string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../docs/formats/*.md"} {
		pages, _ := filepath.Glob(pattern)
		if len(pages) == 0 {
			t.Errorf("no page matches %s", pattern)
		}
		for _, page := range pages {
			for _, link := range markdownLink.FindAllStringSubmatch(readProse(t, page), -1) {
				checkLink(t, page, link[1])
			}
		}
	}
}

func checkLink(t *testing.T, page, link string) {
	t.Helper()
	path, anchor, _ := strings.Cut(link, "#")
	target := page
	if path != "" {
		target = filepath.Join(filepath.Dir(page), path)
	}
	if _, err := os.Stat(target); err != nil {
		t.Errorf("%s: %v", page, err)
		return
	}
	if anchor != "" && !slices.Contains(anchors(readProse(t, target)), anchor) {
		t.Errorf("%s: %s names no heading", page, link)
	}
}

// The packages take their version from the changelog, so the program must agree with it.
func TestTheReleaseIsTheNewestInTheChangelog(t *testing.T) {
	newest := regexp.MustCompile(`(?m)^## (\d\S*)`).FindStringSubmatch(readPage(t, "../../CHANGELOG.md"))
	if newest == nil || newest[1] != release {
		t.Errorf("the program is release %s, but the changelog starts with %q", release, newest)
	}
}
