//go:build !purego

#include "textflag.h"

// SPLAT fills a register with one byte, given eight times.
#define SPLAT(bytes, X) \
	MOVQ       $bytes, AX \
	MOVQ       AX, X      \
	PUNPCKLQDQ X, X

// FIND adds the bits of 16 bytes to AX. Flipping bit 1 of a byte puts the quote
// just above the control characters.
#define FIND(offset) \
	MOVOU    offset(SI), X0 \
	MOVO     X0, X1         \
	PCMPEQB  X5, X0         \
	PXOR     X3, X1         \
	PMAXUB   X4, X1         \
	PCMPEQB  X4, X1         \
	POR      X1, X0         \
	PMOVMSKB X0, DX         \
	SHLQ     $offset, DX    \
	ORQ      DX, AX

// func findEscapes(s *[64]byte) (found uint64)
TEXT ·findEscapes(SB), NOSPLIT, $0-16
	MOVQ s+0(FP), SI
	SPLAT(0x0202020202020202, X3)
	SPLAT(0x2020202020202020, X4)
	SPLAT(0x5c5c5c5c5c5c5c5c, X5)
	XORQ AX, AX
	FIND(0)
	FIND(16)
	FIND(32)
	FIND(48)
	MOVQ AX, found+8(FP)
	RET
