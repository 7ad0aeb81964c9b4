package zip

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"dsfs/internal/base/fault"
)

// Tags of extra fields.
const (
	zip64Tag       = 0x0001
	timestampTag   = 0x5455
	unicodePathTag = 0x7075
)

// Systems that a member can come from.
const (
	hostFAT   = 0
	hostUnix  = 3
	hostNTFS  = 11
	hostVFAT  = 14
	hostMacOS = 19
)

// Member is one entry of the central directory.
type Member struct {
	Name    string // a folder's ends with a slash
	Symlink bool   // its content is the target
	ModTime time.Time
	Content
	At   int64 // offset of the entry
	next int64
}

// Content says where a member's bytes are, and how they are stored.
type Content struct {
	Header    int64 // offset of the local header
	Stored    int64
	Size      int64 // or UnknownSize
	CRC       uint32
	Method    uint16
	Encrypted bool
}

// read parses the entry at off.
func (d Directory) read(in io.ReaderAt, off int64) (Member, error) {
	fixed := make([]byte, memberSize)
	if err := readAt(in, fixed, off); err != nil {
		return Member{}, err
	}
	nameSize := int(le.Uint16(fixed[28:]))
	extraSize := int(le.Uint16(fixed[30:]))
	commentSize := int(le.Uint16(fixed[32:]))
	next := off + int64(memberSize+nameSize+extraSize+commentSize)
	if !bytes.HasPrefix(fixed, []byte(memberMagic)) || next > d.End {
		return Member{}, errDirectory
	}
	rest := make([]byte, nameSize+extraSize)
	if err := readAt(in, rest, off+memberSize); err != nil {
		return Member{}, err
	}
	host := fixed[5]
	extra := rest[nameSize:]
	hasUnixMode := host == hostUnix || host == hostMacOS
	m := Member{
		Name:    memberName(rest[:nameSize], host, extra),
		Symlink: hasUnixMode && le.Uint16(fixed[40:])&0o170000 == 0o120000,
		ModTime: modTime(le.Uint16(fixed[14:]), le.Uint16(fixed[12:]), extra),
		Content: Content{
			Encrypted: fixed[8]&1 != 0,
			Method:    le.Uint16(fixed[10:]),
			CRC:       le.Uint32(fixed[16:]),
			Stored:    int64(le.Uint32(fixed[20:])),
			Size:      int64(le.Uint32(fixed[24:])),
			Header:    int64(le.Uint32(fixed[42:])),
		},
		At: off, next: next,
	}
	wide := extraField(extra, zip64Tag)
	for _, field := range []*int64{&m.Size, &m.Stored, &m.Header} {
		if *field == math.MaxUint32 && len(wide) >= 8 {
			*field = int64(le.Uint64(wide))
			wide = wide[8:]
		}
	}
	room := d.Start - d.base - localSize
	negative := m.Size < 0 || m.Stored < 0 || m.Header < 0
	if negative || m.Header > room || m.Stored > room-m.Header {
		return Member{}, errDirectory
	}
	m.Header += d.base
	byFinder := wide == nil && le.Uint16(fixed[4:]) == finderVersion
	if byFinder && m.Method == methodDeflate && m.Stored >= DoubtfulStored {
		m.Size = UnknownSize
	}
	return m, nil
}

// Data reads the local header, and gives the offset of the stored bytes.
func (c Content) Data(in io.ReaderAt) (int64, error) {
	header := make([]byte, localSize)
	if err := readAt(in, header, c.Header); err != nil {
		return 0, err
	}
	if !bytes.HasPrefix(header, []byte(localMagic)) {
		return 0, fmt.Errorf("%w: no zip member starts at byte %d", fault.ErrCorrupt, c.Header)
	}
	return c.Header + localSize + int64(le.Uint16(header[26:])) + int64(le.Uint16(header[28:])), nil
}

// memberName undoes the habits of DOS and Windows, as unzip does.
func memberName(stored []byte, host byte, extra []byte) string {
	windows := host == hostFAT || host == hostNTFS || host == hostVFAT
	field := extraField(extra, unicodePathTag)
	hasUnicodeName := len(field) > 5 && field[0] == 1 && le.Uint32(field[1:]) == crc32.ChecksumIEEE(stored)
	switch {
	case hasUnicodeName:
		stored = field[5:]
	case windows && !utf8.Valid(stored):
		stored, _ = charmap.CodePage437.NewDecoder().Bytes(stored) // every byte is a character
	}
	name := string(stored)
	if windows && !strings.Contains(name, "/") {
		return strings.ReplaceAll(name, `\`, "/")
	}
	return name
}

// modTime prefers the Unix time. DOS times have no zone, and are read as UTC.
func modTime(date, clock uint16, extra []byte) time.Time {
	if field := extraField(extra, timestampTag); len(field) >= 5 && field[0]&1 != 0 {
		return time.Unix(int64(le.Uint32(field[1:])), 0)
	}
	return time.Date(1980+int(date>>9), time.Month(date>>5&15), int(date&31), int(clock>>11), int(clock>>5&63), 2*int(clock&31), 0, time.UTC)
}

func extraField(extra []byte, tag uint16) []byte {
	for len(extra) >= 4 {
		end := 4 + int(le.Uint16(extra[2:]))
		if end > len(extra) {
			break
		}
		if le.Uint16(extra) == tag {
			return extra[4:end]
		}
		extra = extra[end:]
	}
	return nil
}
