package dataset

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"dsfs/internal/store"
)

// fromBrowser turns the address of a page of the Hugging Face Hub, or of Google's
// or Amazon's console, into the URL of the data that the page shows. It gives any
// other source back as it is, also a download link of those sites.
func fromBrowser(source string) (string, error) {
	if !store.IsWeb(source) {
		return source, nil
	}
	page, err := url.Parse(source)
	if err != nil || page.User != nil {
		return source, nil //nolint:nilerr // the caller has better words for a malformed URL
	}
	var data string
	switch host := strings.TrimPrefix(strings.ToLower(page.Host), "www."); {
	case host == "huggingface.co", host == "hf.co":
		data, err = fromHubPage(page)
	case host == "console.cloud.google.com":
		data, err = fromGoogleConsole(page)
	case host == "storage.cloud.google.com": // needs a browser's sign-in
		data = "gs:/" + page.Path
	case strings.HasSuffix("."+host, ".console.aws.amazon.com"):
		data, err = fromAmazonConsole(page)
	}
	if data == "" {
		return source, err
	}
	return data, err
}

// hubTabs are the pages of a dataset that show no folder or file.
var hubTabs = []string{"viewer", "embed", "discussions", "commit", "commits", "settings"}

// fromHubPage reads /datasets/ORG/NAME, and that followed by /tree/REVISION/FOLDER
// or /blob/REVISION/FILE.
func fromHubPage(page *url.URL) (string, error) {
	// Escaped, since a revision such as refs%2Fconvert%2Fparquet is one element.
	parts := strings.FieldsFunc(page.EscapedPath(), isSlash)
	if len(parts) == 0 || parts[0] != "datasets" {
		return "", nil
	}
	if len(parts) < 3 {
		return "", errNotData("hf://datasets/ORG/NAME")
	}
	repository := "hf://" + strings.Join(parts[:3], "/")
	if len(parts) == 3 {
		return repository + "/", nil
	}
	tab := parts[3]
	if slices.Contains(hubTabs, tab) {
		return "", errNotData(repository + "/, or that and a folder from the page's tab of files")
	}
	if tab != "tree" && tab != "blob" {
		return "", nil
	}
	if len(parts) == 4 {
		return repository + "/", nil
	}
	if revision := parts[4]; revision != "main" {
		repository += "@" + revision
	}
	data := repository + "/" + store.Unescape(strings.Join(parts[5:], "/"))
	if tab == "tree" {
		return asFolder(data), nil
	}
	return data, nil
}

// fromGoogleConsole reads /storage/browser/BUCKET/FOLDER and
// /storage/browser/_details/BUCKET/OBJECT. The page's state follows a semicolon.
func fromGoogleConsole(page *url.URL) (string, error) {
	escaped, _, _ := strings.Cut(page.EscapedPath(), ";")
	name, isStorage := strings.CutPrefix(store.Unescape(escaped), "/storage/browser/")
	if !isStorage || name == "" {
		return "", errNotData("gs://BUCKET/FOLDER/")
	}
	if object, isObject := strings.CutPrefix(name, "_details/"); isObject {
		return "gs://" + object, nil
	}
	return asFolder("gs://" + name), nil
}

// fromAmazonConsole reads /s3/buckets/BUCKET?prefix=FOLDER and /s3/object/BUCKET?prefix=OBJECT.
func fromAmazonConsole(page *url.URL) (string, error) {
	parts := strings.FieldsFunc(page.Path, isSlash)
	showsData := len(parts) == 3 && parts[0] == "s3" && slices.Contains([]string{"buckets", "object"}, parts[1])
	if !showsData {
		return "", errNotData("s3://BUCKET/FOLDER/")
	}
	return "s3://" + parts[2] + "/" + page.Query().Get("prefix"), nil
}

// asFolder leaves a pattern alone, since with a slash it would match only folders.
func asFolder(address string) string {
	if strings.ContainsAny(address, "*{") {
		return address
	}
	return strings.TrimSuffix(address, "/") + "/"
}

func errNotData(form string) error {
	return fmt.Errorf("this is a page for a browser, not the data; write %s", form)
}
