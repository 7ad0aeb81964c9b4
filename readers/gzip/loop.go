package gzip

import "encoding/binary"

// fastLoop takes steps (see tables) from bit pos of in, and writes from
// out[head] on. It stops once head reaches pause, when under a word of input is
// left, and before a step that needs care or that copies from below out[floor].
// It returns the new pos and head. out must have outSlack bytes after pause.
var fastLoop = portableLoop

func portableLoop(t *tables, in []byte, pos int, out []byte, head, pause, floor int) (int, int) {
	for head < pause && pos>>3+8 <= len(in) {
		bits := binary.LittleEndian.Uint64(in[pos>>3:]) >> (pos & 7)
		first := t.first[bits%(1<<firstBits)]
		bits >>= first & 63
		binary.LittleEndian.PutUint16(out[head:], uint16(first>>8))
		end := head + int(first>>24)

		if first&literalsOnly != 0 {
			second := t.literals[bits%(1<<secondBits)]
			out[end] = byte(second >> 16)
			head = end + int(second>>oneMoreBit&1)
			pos += int((first + second) & 63)
			continue
		}

		second := t.distances[bits%(1<<secondBits)]
		distance := int(second>>16) + int(bits&(1<<(second&63)-1)>>(second>>8&63))
		to := head + int(first>>6&1)
		from := to - distance
		if first>>24 == careful || distance == 0 || from < floor {
			break
		}
		if length := end - to; length <= 16 && length <= distance {
			*(*[16]byte)(out[to:]) = [16]byte(out[from:])
		} else {
			copyMatch(out, from, to, length)
		}
		head = end
		pos += int((first + second) & 63)
	}
	return pos, head
}
