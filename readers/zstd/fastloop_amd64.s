#include "go_asm.h"
#include "textflag.h"

#define TABLES DI
#define STREAM SI
#define LEFT   BX
#define OUT    DX
#define BITS   AX

// Each field's state, and a field of the cell that it selects.
#define LITERAL R8
#define OFFSET  R9
#define MATCH   R10
#define TABLE_SIZE (cell__size<<const_maxTableLog)
#define LITERAL_CELL(field) (const_literalField*TABLE_SIZE+field)(TABLES)(LITERAL*8)
#define OFFSET_CELL(field)  (const_offsetField*TABLE_SIZE+field)(TABLES)(OFFSET*8)
#define MATCH_CELL(field)   (const_matchField*TABLE_SIZE+field)(TABLES)(MATCH*8)

// TAKE moves the lowest n bits of BITS to a register.
#define TAKE(n, to) \
	BZHIQ n, BITS, to \
	SHRXQ n, BITS, BITS

// func bmi2FastLoop(tables *[3]table, in *backward, at *states, out []sequence) int
TEXT ·bmi2FastLoop(SB), NOSPLIT, $8-56
	MOVQ tables+0(FP), TABLES
	MOVQ in+8(FP), AX
	MOVQ backward_stream(AX), STREAM
	MOVQ backward_left(AX), LEFT
	MOVQ at+16(FP), AX
	MOVQ (8*const_literalField)(AX), LITERAL
	MOVQ (8*const_offsetField)(AX), OFFSET
	MOVQ (8*const_matchField)(AX), MATCH
	MOVQ out_base+24(FP), OUT
	MOVQ out_len+32(FP), AX
	MOVQ AX, todo-8(SP)
	TESTQ AX, AX
	JZ   done

loop:
	CMPQ LEFT, $56
	JLT  done
	MOVQ LEFT, AX
	SHRQ $3, AX
	MOVQ -7(STREAM)(AX*1), BITS

	// R14 = the sequence's width.
	MOVBLZX OFFSET_CELL(cell_stateBits), R11
	MOVBLZX MATCH_CELL(cell_stateBits), R12
	MOVBLZX LITERAL_CELL(cell_stateBits), R13
	MOVBLZX LITERAL_CELL(cell_extraBits), R14
	MOVBLZX MATCH_CELL(cell_extraBits), R15
	MOVBLZX OFFSET_CELL(cell_extraBits), CX
	ADDL    R15, R14
	ADDL    R13, CX
	LEAL    (R11)(R12*1), R15
	ADDL    CX, R14
	ADDL    R15, R14
	CMPL    R14, $56
	JHI     done

	// BITS has 56 + LEFT%8 unread bits. Drop those below the sequence.
	MOVL  LEFT, CX
	ORL   $56, CX
	SUBL  R14, CX
	SUBQ  R14, LEFT
	SHRXQ CX, BITS, BITS

	TAKE(R11, R14)
	TAKE(R12, R15)
	TAKE(R13, CX)

	MOVBLZX LITERAL_CELL(cell_extraBits), R11
	TAKE(R11, R12)
	ADDL    LITERAL_CELL(cell_base), R12
	MOVL    R12, sequence_literals(OUT)
	MOVBLZX MATCH_CELL(cell_extraBits), R11
	TAKE(R11, R12)
	ADDL    MATCH_CELL(cell_base), R12
	MOVL    R12, sequence_match(OUT)
	MOVBLZX OFFSET_CELL(cell_extraBits), R11
	BZHIQ   R11, BITS, R12
	ADDL    OFFSET_CELL(cell_base), R12
	MOVL    R12, sequence_offset(OUT)

	MOVWLZX OFFSET_CELL(cell_next), OFFSET
	MOVWLZX MATCH_CELL(cell_next), MATCH
	MOVWLZX LITERAL_CELL(cell_next), LITERAL
	ADDL    R14, OFFSET
	ADDL    R15, MATCH
	ADDL    CX, LITERAL

	ADDQ $sequence__size, OUT
	DECQ todo-8(SP)
	JNZ  loop

done:
	MOVQ in+8(FP), AX
	MOVQ LEFT, backward_left(AX)
	MOVQ at+16(FP), AX
	MOVQ LITERAL, (8*const_literalField)(AX)
	MOVQ OFFSET, (8*const_offsetField)(AX)
	MOVQ MATCH, (8*const_matchField)(AX)
	MOVQ out_len+32(FP), AX
	SUBQ todo-8(SP), AX
	MOVQ AX, ret+48(FP)
	RET
