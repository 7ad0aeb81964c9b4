#include "go_asm.h"
#include "textflag.h"

// tables.go describes the entries, and loop.go has the same steps in Go.
//
// The time of a step is that of its two dependent look-ups. All else is kept
// off that path: the index of the next step comes from the bits left by this
// one, before they are topped up. A step changes COUNT and OUT only at its end,
// so that it can be abandoned at any check.

#define FIRST  AX  // the entry of the first table
#define BITS   BX  // input, next bit lowest
#define COUNT  CX  // how many of BITS lie before IN; only the low 6 bits count
#define SECOND DX  // the entry of the second table
#define IN     SI
#define OUT    DI
#define TABLES R8
#define INDEX  R9  // into the first table
#define SIZE   R10 // bytes given by FIRST
#define TO     R11
#define DIST   R12
#define TMP    R13
#define BASE   R14 // the top half of SECOND
#define FROM   R15

// func avx2Loop(t *tables, in []byte, pos int, out []byte, head, pause, floor int) (newPos, newHead int)
TEXT ·avx2Loop(SB), NOSPLIT, $32-104
	MOVQ t+0(FP), TABLES
	LEAQ tables_literals(TABLES), TMP
	SUBQ $tables_distances, TMP
	MOVQ TMP, literals-32(SP)

	MOVQ out_base+40(FP), OUT
	MOVQ pause+72(FP), TMP
	ADDQ OUT, TMP
	MOVQ TMP, outLimit-8(SP)
	MOVQ floor+80(FP), TMP
	ADDQ OUT, TMP
	MOVQ TMP, outFloor-16(SP)
	ADDQ head+64(FP), OUT

	// A word can be loaded from any address up to inLimit.
	MOVQ in_base+8(FP), IN
	MOVQ in_len+16(FP), TMP
	LEAQ -8(IN)(TMP*1), TMP
	MOVQ TMP, inLimit-24(SP)

	// Start with seven bytes, less the bits already used.
	MOVQ  pos+32(FP), DX
	MOVQ  DX, AX
	SHRQ  $3, AX
	LEAQ  7(IN)(AX*1), IN
	ANDL  $7, DX
	MOVL  $56, COUNT
	SUBL  DX, COUNT
	CMPQ  IN, TMP
	JHI   done
	SHRXQ DX, -7(IN), BITS
	MOVL  BITS, INDEX
	ANDL  $((1<<const_firstBits)-1), INDEX
	CMPQ  OUT, outLimit-8(SP)
	JCC   done

	PCALIGN $64

step:
	MOVL tables_first(TABLES)(INDEX*4), FIRST

	// Top up to at least 56 bits.
	SHLXQ COUNT, (IN), TMP
	ORQ   TMP, BITS
	MOVL  $56, TMP
	ANDNL TMP, COUNT, TMP
	SHRL  $3, TMP
	ADDQ  TMP, IN
	ORL   $56, COUNT

	SHRXQ   FIRST, BITS, DIST
	MOVQ    TABLES, TMP
	TESTB   $const_literalsOnly, FIRST
	CMOVQNE literals-32(SP), TMP
	MOVL    DIST, SECOND
	ANDL    $((1<<const_secondBits)-1), SECOND
	MOVL    tables_distances(TMP)(SECOND*4), SECOND

	SHRXQ SECOND, DIST, BITS
	MOVL  BITS, INDEX
	ANDL  $((1<<const_firstBits)-1), INDEX

	RORXL   $8, FIRST, TMP
	MOVW    TMP, (OUT)
	MOVBLZX FIRST, TO
	SHRL    $6, TO
	ADDQ    OUT, TO
	MOVL    FIRST, SIZE
	SHRL    $24, SIZE

	BZHIQ   SECOND, DIST, DIST
	RORXL   $8, SECOND, TMP
	SHRXQ   TMP, DIST, DIST
	MOVLQSX SECOND, BASE
	SARQ    $16, BASE
	ADDQ    BASE, DIST

	MOVQ TO, FROM
	SUBQ DIST, FROM
	CMPQ FROM, outFloor-16(SP)
	JCS  done
	CMPL SIZE, $32
	JHI  long
	CMPQ DIST, SIZE
	JCS  long

	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (TO)

copied:
	MOVB BASE, (OUT)(SIZE*1)
	BTL  $const_oneMoreBit, SECOND
	ADCQ SIZE, OUT
	SUBL FIRST, COUNT
	SUBL SECOND, COUNT

	CMPQ OUT, outLimit-8(SP)
	JCC  done
	CMPQ IN, inLimit-24(SP)
	JLS  step

done:
	VZEROUPPER
	SUBQ in_base+8(FP), IN
	SHLQ $3, IN
	ANDL $63, COUNT
	SUBQ COUNT, IN
	MOVQ IN, newPos+88(FP)
	SUBQ out_base+40(FP), OUT
	MOVQ OUT, newHead+96(FP)
	RET

// A match that is longer than one copy or that overlaps itself, or a case for
// the careful loop.
long:
	CMPL  SIZE, $const_careful
	JEQ   done
	TESTQ DIST, DIST
	JEQ   done
	LEAQ  (OUT)(SIZE*1), TMP
	CMPQ  DIST, $32
	JCC   apart

// Only the first DIST bytes of a copy are right, and then the pattern is twice as long.
double:
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (TO)
	ADDQ    DIST, TO
	CMPQ    TO, TMP
	JCC     copied
	ADDQ    DIST, DIST
	CMPQ    DIST, $32
	JCS     double

apart:
	VMOVDQU (FROM), Y0
	VMOVDQU Y0, (TO)
	ADDQ    $32, FROM
	ADDQ    $32, TO
	CMPQ    TO, TMP
	JCS     apart
	JMP     copied
