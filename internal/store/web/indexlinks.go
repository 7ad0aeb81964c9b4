package web

import (
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"dsfs/internal/store"
	"dsfs/internal/store/wire"
)

const severalPages = "its listing has several pages"

// indexPage is what a folder's page says. Its links are the folder's entries only
// if the server wrote it as a listing, and put them all on it. So the signs of
// anything else are kept too.
type indexPage struct {
	folder  *url.URL
	entries []store.Entry
	listed  map[store.Entry]bool
	queried []store.Entry // the files that have a link with a query

	headed    bool // a title or a heading calls it a listing
	hasProse  bool // it has text outside its links
	hasScript bool
	hasStray  bool // a link leads neither into the folder, nor to it, nor above it
	continues bool // on another page
	closed    bool // its body has ended
}

// doubt says why the entries may not be all that the folder has, or is empty.
func (p *indexPage) doubt() string {
	// Go's file server writes nothing but the links.
	isBareList := !p.hasProse && !p.hasScript && len(p.entries) > 0
	switch {
	case !p.headed && !isBareList:
		return "its page is not a listing, and so may leave files out"
	case p.continues:
		return severalPages
	}
	for _, file := range p.queried {
		if !p.listed[file] {
			return fmt.Sprintf("its link to %.80q has a query", file.Name)
		}
	}
	// A script may fetch the entries, or a proxy may have moved the folder but not its links.
	mayHideEntries := p.hasScript || p.hasStray
	if len(p.entries) == 0 && mayHideEntries {
		return "its page has no link to anything in the folder"
	}
	return ""
}

// parseIndexPage reads the page that was found at the URL of a folder.
func parseIndexPage(body io.Reader, folder *url.URL) (*indexPage, error) {
	page := &indexPage{folder: folder, listed: map[store.Entry]bool{}}
	base := folder
	var inside atom.Atom // the element that the latest tag has opened
	tokens := html.NewTokenizer(body)
	tokens.SetMaxBuf(maxToken)
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch token.Type {
		case html.TextToken:
			page.addText(token.Data, inside)
		case html.EndTagToken:
			inside = 0
			if token.DataAtom == atom.Body || token.DataAtom == atom.Html {
				page.closed = true
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			inside = token.DataAtom
			link := linkOf(token, base)
			if inside == atom.Base && link != nil {
				base = link
			}
			page.addTag(token, link)
		}
	}
	if err := tokens.Err(); err != io.EOF {
		return page, err
	}
	return page, nil
}

func (p *indexPage) addText(text string, inside atom.Atom) {
	text = strings.Trim(text, " \t\r\n\ufeff")
	if text == "" || inside == atom.A {
		return
	}
	p.hasProse = true
	isHeading := inside == atom.Title || inside == atom.H1
	if isHeading && headsListing(text) {
		p.headed = true
	}
}

// headsListing knows the usual words, and the folder's path with which Caddy and IIS end.
func headsListing(heading string) bool {
	heading = strings.ToLower(heading)
	hasUsualWords := strings.HasPrefix(heading, "index of ") || strings.HasPrefix(heading, "directory listing ")
	lastWord := heading[strings.LastIndex(heading, " ")+1:]
	endsWithPath := strings.HasSuffix(heading, "/") && (heading[0] == '/' || lastWord[0] == '/')
	return hasUsualWords || endsWithPath
}

func (p *indexPage) addTag(tag html.Token, link *url.URL) {
	if tag.DataAtom == atom.Script {
		p.hasScript = true
	}
	if slices.Contains(strings.Fields(strings.ToLower(attribute(tag, "rel"))), "next") {
		p.continues = true
	}
	if tag.DataAtom == atom.A && link != nil {
		p.closed = false // Apache puts a whole HEADER.html above the links
		p.addLink(link)
	}
}

// pagingQuery matches a query that asks for a part of a listing. Others sort it.
var pagingQuery = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[&;])(p|[\w-]*(page|offset|start|skip|marker|after|cursor|continu|next)[\w-]*)=`)
})

func (p *indexPage) addLink(link *url.URL) {
	folderPath := "/" + strings.TrimPrefix(p.folder.Path, "/")
	rest, beneath := strings.CutPrefix("/"+strings.TrimPrefix(link.Path, "/"), folderPath)
	name, _, isFolder := strings.Cut(rest, "/")
	file := store.Entry{Name: name, Object: store.Object{Size: store.UnknownSize}}
	hasOwnQuery := link.RawQuery != "" && link.RawQuery != p.folder.RawQuery
	switch {
	case !beneath:
		above := strings.HasPrefix(folderPath, strings.TrimSuffix(path.Clean(link.Path), "/")+"/")
		if !above && link.Path != "" {
			p.hasStray = true
		}
	case name == "", name == ".", name == "..":
		if hasOwnQuery && pagingQuery().MatchString(link.RawQuery) {
			p.continues = true
		}
	case wire.Origin(link) != wire.Origin(p.folder):
		p.hasStray = true
	case isFolder:
		p.addEntry(store.Entry{Name: name, Folder: true})
	case hasOwnQuery:
		p.queried = append(p.queried, file)
	default:
		p.addEntry(file)
	}
}

func (p *indexPage) addEntry(entry store.Entry) {
	if !p.listed[entry] {
		p.listed[entry] = true
		p.entries = append(p.entries, entry)
	}
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}

// linkOf gives the URL that a tag leads to, or nil.
func linkOf(tag html.Token, base *url.URL) *url.URL {
	href := attribute(tag, "href")
	if href == "" {
		return nil
	}
	target, err := base.Parse(href)
	if err != nil {
		// Browsers take a percent sign that starts no escape for itself.
		target, _ = base.Parse(strings.ReplaceAll(href, "%", "%25"))
	}
	return target
}
