package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// byteSize is a flag's value such as 10GiB, 10G or 512mb.
type byteSize struct {
	bytes    int64
	given    bool // not the default
	optional bool // it may be "none"
}

func (b *byteSize) Set(text string) error {
	text = strings.TrimSpace(text)
	if b.optional && strings.EqualFold(text, "none") {
		b.bytes = 0
		b.given = false
		return nil
	}
	// The library drops commas, which would turn 1,5G into 15G.
	if strings.Contains(text, ",") {
		return errors.New("a comma is ambiguous: write 1.5GiB or 1500MiB")
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64 {
		return errors.New("write a size such as 512MiB or 10G")
	}
	b.bytes = int64(bytes)
	b.given = true
	return nil
}

func (b *byteSize) String() string {
	if b.optional && !b.given {
		return ""
	}
	return strings.ReplaceAll(sizeText(b.bytes), " ", "")
}

func (b *byteSize) Type() string { return "size" }

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// maxCount keeps a slip of the finger from starting a million goroutines.
const maxCount = 4096

// count is a flag's value that is at least 1, or 0 while it is not given.
type count int

func (c *count) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 || n > maxCount {
		return errors.New("write a number from 1 to " + strconv.Itoa(maxCount))
	}
	*c = count(n)
	return nil
}

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "count" }
