// Package lines finds lines in bytes that arrive in chunks.
//
// Only LF ends a line, and it belongs to the line that it ends. Bytes after
// the last LF are a line too. CR, a byte order mark and the Unicode line
// separators are content like any other.
//
// Count and Start work on one chunk and keep no state: they are all that a line
// index needs. A Splitter walks a whole stream, and gives the same lines
// wherever the chunks happen to end.
package lines

import "bytes"

// Count returns the number of LF bytes in p.
func Count(p []byte) int {
	return bytes.Count(p, []byte{'\n'})
}

// Start returns the offset just after the n-th LF of p, for n >= 1, or -1 if p
// has fewer.
func Start(p []byte, n int) int {
	end, found := advance(p, int64(n))
	if found < int64(n) {
		return -1
	}
	return end
}

// advance passes over up to n LFs. It returns how many it found, and the offset
// just after the n-th, or len(p) if there are fewer.
func advance(p []byte, n int64) (end int, found int64) {
	// Counting a stride is one vector loop, while finding LFs costs a call for
	// each. So strides narrow down the place, and only the last few are found.
	const few = 4
	for _, stride := range [...]int{4096, 256} {
		for n-found > few && end < len(p) {
			next := min(end+stride, len(p))
			count := int64(Count(p[end:next]))
			if found+count >= n {
				break
			}
			end = next
			found += count
		}
	}
	for ; found < n; found++ {
		i := bytes.IndexByte(p[end:], '\n')
		if i < 0 {
			return len(p), found
		}
		end += i + 1
	}
	return end, found
}
