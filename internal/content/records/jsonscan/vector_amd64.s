#include "textflag.h"

// Source code and many books have an escape every few dozen bytes, and a branch
// for each would be mispredicted. So both functions take 32 bytes a step, with a
// bit for each byte, and branch only at the end of a string or at a rare escape.

#define IN      SI
#define LAST    R8  // the last place from which 33 bytes can be read
#define CARRY   R9  // 1 if the first byte of the step is an escape's letter
#define STARTS  AX  // the backslashes that start an escape
#define LETTERS BX  // the bytes after those
#define STOP    CX  // the bytes at which the function must return
#define OUT     DI

#define BYTES     Y0
#define NEXT      Y1 // the byte after each of BYTES
#define SLASHES   Y2 // which of BYTES are backslashes
#define IS_R      Y3 // which of NEXT are the letter r
#define BACKSLASH Y8
#define LETTER_R  Y9
#define USUAL     Y10

// usual has the letters " t f \ n / at their low four bits. r would share a place
// with the quote, and is tested apart.
DATA usual<>+0(SB)/8, $0xff66ff74ff22ffff
DATA usual<>+8(SB)/8, $0x2f6eff5cffffffff
GLOBL usual<>(SB), RODATA|NOPTR, $16

// meanings has what those letters stand for, but for n.
DATA meanings<>+0(SB)/8, $0x000c000900220000
DATA meanings<>+8(SB)/8, $0x2f00005c00000000
GLOBL meanings<>(SB), RODATA|NOPTR, $16

#define BROADCAST(byte, x, y) \
	MOVL         byte, DX \
	VMOVD        DX, x    \
	VPBROADCASTB x, y

#define BEGIN \
	LEAQ           -33(IN)(LAST*1), LAST \
	XORL           CARRY, CARRY          \
	BROADCAST($0x5c, X8, BACKSLASH)      \
	BROADCAST($0x72, X9, LETTER_R)       \
	VBROADCASTI128 usual<>(SB), USUAL

// ESCAPES sets STARTS, LETTERS and CARRY, and STOP to the rare escapes. In a run
// of backslashes, every other one starts an escape. Subtracting the run from
// alternating bits tells which, whether it begins at an odd or an even place.
#define ESCAPES \
	VMOVDQU   (IN), BYTES               \
	VMOVDQU   1(IN), NEXT               \
	VPCMPEQB  BYTES, BACKSLASH, SLASHES \
	VPMOVMSKB SLASHES, DX               \
	ANDNL     DX, CARRY, DX             \
	LEAL      (DX)(DX*1), STARTS        \
	ORL       $0xaaaaaaaa, STARTS       \
	SUBL      DX, STARTS                \
	XORL      $0xaaaaaaaa, STARTS       \
	ANDL      DX, STARTS                \
	LEAL      (CARRY)(STARTS*2), LETTERS \
	MOVL      STARTS, CARRY             \
	SHRL      $31, CARRY                \
	VPSHUFB   NEXT, USUAL, Y4           \
	VPCMPEQB  NEXT, Y4, Y4              \
	VPCMPEQB  NEXT, LETTER_R, IS_R      \
	VPOR      IS_R, Y4, Y4              \
	VPMOVMSKB Y4, STOP                  \
	ANDNL     STARTS, STOP, STOP

// func skipVectors(text []byte) int
TEXT ·skipVectors(SB), NOSPLIT, $0-32
	MOVQ text_base+0(FP), IN
	MOVQ text_len+8(FP), LAST
	BEGIN
	BROADCAST($0x22, X11, Y11)
	BROADCAST($0x1f, X12, Y12)

step:
	CMPQ IN, LAST
	JGT  short
	ESCAPES

	// Stop at a quote or a control character too, unless it is a letter.
	VPCMPEQB  BYTES, Y11, Y4
	VPMINUB   BYTES, Y12, Y5
	VPCMPEQB  BYTES, Y5, Y5
	VPOR      Y4, Y5, Y4
	VPMOVMSKB Y4, DX
	ANDNL     DX, LETTERS, DX
	ORL       DX, STOP
	JNZ       stop
	ADDQ      $32, IN
	JMP       step

stop:
	TZCNTL STOP, CARRY

short:
	ADDQ CARRY, IN
	SUBQ text_base+0(FP), IN
	MOVQ IN, ret+24(FP)
	VZEROUPPER
	RET

// PACK writes those of the low eight bytes of x that the low byte of LETTERS marks.
#define PACK(x) \
	MOVBLZX LETTERS, DX      \
	VMOVQ   (R11)(DX*8), X6  \
	VPSHUFB X6, x, X6        \
	VMOVQ   X6, (OUT)        \
	POPCNTL DX, DX           \
	ADDQ    DX, OUT          \
	SHRL    $8, LETTERS

// func unescapeVectors(dst, src []byte, lf, cr byte) (written, read int)
TEXT ·unescapeVectors(SB), NOSPLIT, $0-72
	MOVQ        dst_base+0(FP), OUT
	MOVQ        dst_len+8(FP), R10
	LEAQ        -32(OUT)(R10*1), R10       // the last place at which 32 bytes can be written
	MOVQ        src_base+24(FP), IN
	MOVQ        src_len+32(FP), LAST
	LEAQ        ·packing(SB), R11
	BEGIN
	MOVBLZX     lf+48(FP), DX
	VMOVDQU     meanings<>(SB), X11
	VPINSRB     $14, DX, X11, X11
	VINSERTI128 $1, X11, Y11, Y11
	MOVBLZX     cr+49(FP), AX
	BROADCAST(AX, X12, Y12)

step:
	CMPQ IN, LAST
	JGT  short
	CMPQ OUT, R10
	JGT  short
	ESCAPES

	// Put each escape's meaning in place of its backslash.
	VPSHUFB   NEXT, Y11, Y4
	VPBLENDVB IS_R, Y12, Y4, Y4
	VPBLENDVB SLASHES, Y4, BYTES, BYTES

	// Keep what lies before the first stop and is no letter.
	LEAL         -1(STOP), DX
	ANDNL        DX, STOP, DX
	ANDNL        DX, LETTERS, LETTERS
	VEXTRACTI128 $1, BYTES, X4
	PACK(X0)
	VPSRLDQ      $8, X0, X0
	PACK(X0)
	PACK(X4)
	VPSRLDQ      $8, X4, X4
	PACK(X4)
	TESTL        STOP, STOP
	JNZ          stop
	ADDQ         $32, IN
	JMP          step

stop:
	TZCNTL STOP, CARRY

short:
	ADDQ CARRY, IN
	SUBQ dst_base+0(FP), OUT
	SUBQ src_base+24(FP), IN
	MOVQ OUT, written+56(FP)
	MOVQ IN, read+64(FP)
	VZEROUPPER
	RET
