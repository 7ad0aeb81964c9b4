package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"syscall"

	"dsfs"
)

// Queries give a client what plain HTTP cannot: a description that waits for no
// size, a read from any offset to an unknown end, and the cause of a cut reply.
// The Python package is built on them, and docs/formats/http.md describes them.

// maxFailures is how many causes of cut replies are remembered.
const maxFailures = 1024

var (
	errBadNumber    = errors.New("from and count take a number of bytes")
	errOtherVersion = fmt.Errorf("%w since it was opened: open it again", dsfs.ErrChanged)
)

func isQuery(query url.Values) bool {
	return query.Has("info") || query.Has("list") || query.Has("from")
}

func (s *Server) answerQuery(w *reply, r *http.Request, name string, file *dsfs.File, about dsfs.Description) error {
	query := r.URL.Query()
	if query.Has("version") && query.Get("version") != about.Version {
		return fmt.Errorf("%s: %w", name, errOtherVersion)
	}
	switch {
	case query.Has("info"):
		return sendInfo(w, file, about, query.Get("info"))
	case query.Has("list"):
		return s.sendNames(w, r, file, name)
	}
	return sendFrom(w, r, file)
}

// info is the reply to ?info.
type info struct {
	Folder   bool   `json:"folder"`
	Size     *int64 `json:"size"` // nil if it is not known yet
	Modified int64  `json:"modified"`
	Version  string `json:"version"`
	ID       string `json:"id"` // of the corpus, if that is wanted
}

func sendInfo(w *reply, file *dsfs.File, about dsfs.Description, wanted string) (err error) {
	if wanted == "size" && !about.IsDir {
		about.Size, err = file.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
	}
	answer := info{Folder: about.IsDir, Modified: about.ModTime.Unix(), Version: about.Version}
	if about.Size >= 0 {
		answer.Size = &about.Size
	}
	if wanted == "id" && !about.IsDir {
		answer.ID, err = file.CorpusID()
		if err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(answer)
}

// sendNames sends a line for each entry: its name, escaped as in a URL, and a
// slash if it is a folder. JSON could not hold a name that is not UTF-8.
func (s *Server) sendNames(w *reply, r *http.Request, folder *dsfs.File, name string) error {
	w.Header().Set("Content-Type", "text/plain")
	for {
		entries, err := folder.ReadDir(listingBatch)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		var lines []byte
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink && !s.linksToFile(r.Context(), path.Join(name, entry.Name())) {
				continue
			}
			lines = append(lines, url.PathEscape(entry.Name())...)
			if entry.IsDir() {
				lines = append(lines, '/')
			}
			lines = append(lines, '\n')
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
	}
}

// sendFrom sends count bytes at an offset, or fewer only if the file ends sooner.
func sendFrom(w *reply, r *http.Request, file *dsfs.File) error {
	query := r.URL.Query()
	from, err := strconv.ParseUint(query.Get("from"), 10, 63)
	count := uint64(math.MaxInt64)
	if err == nil && query.Has("count") {
		count, err = strconv.ParseUint(query.Get("count"), 10, 63)
	}
	if err != nil {
		return errBadNumber
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if r.Method == http.MethodHead {
		return nil
	}
	_, err = w.ReadFrom(io.NewSectionReader(file, int64(from), int64(count)))
	return err
}

// errnoOf names the errno that fits an error, for the header Dsfs-Errno.
func errnoOf(err error) string {
	switch {
	case errors.Is(err, dsfs.ErrChanged), errors.Is(err, errReplaced):
		return "ESTALE"
	case errors.Is(err, dsfs.ErrCorrupt):
		return "EIO"
	case errors.Is(err, syscall.ENOTDIR):
		return "ENOTDIR"
	case errors.Is(err, syscall.EISDIR):
		return "EISDIR"
	case errors.Is(err, syscall.ELOOP):
		return "ELOOP"
	case errors.Is(err, fs.ErrNotExist):
		return "ENOENT"
	case errors.Is(err, fs.ErrPermission):
		return "EACCES"
	case statusOf(err) == http.StatusBadRequest:
		return "EINVAL"
	}
	return "EIO"
}
