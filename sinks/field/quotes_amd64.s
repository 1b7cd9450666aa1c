//go:build !purego

#include "textflag.h"

// MASK has a bit for each byte of Y2 and Y3 that equals those of wanted.
#define MASK(wanted, mask) \
	VPCMPEQB  Y2, wanted, Y4; \
	VPCMPEQB  Y3, wanted, Y5; \
	VPMOVMSKB Y4, mask;       \
	VPMOVMSKB Y5, R11;        \
	SHLQ      $32, R11;       \
	ORQ       R11, mask

// NEXT writes the place of the lowest bit of AX, or any if it has none, and clears that bit.
#define NEXT(offset) \
	TZCNTQ AX, R11;          \
	ADDQ   BX, R11;          \
	MOVW   R11, offset(R12); \
	BLSRQ  AX, AX

// func findQuotes(text []byte, list *quoteList) int
TEXT ·findQuotes(SB), NOSPLIT, $0-40
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), R8   // bytes left
	MOVQ list+24(FP), DI
	XORQ BX, BX               // the block's offset
	XORQ R9, R9               // quotes so far
	TESTQ R8, R8
	JZ   done

	MOVL         $0x22, AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVL         $0x5c, AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1

block:
	LEAQ (SI)(BX*1), R10
	XORQ CX, CX
	CMPQ R8, $64
	JAE  load

	// A short block at the end of a page is read from further back.
	MOVQ R10, AX
	ANDQ $4095, AX
	CMPQ AX, $(4096-64)
	JBE  load
	MOVQ $64, CX
	SUBQ R8, CX
	SUBQ CX, R10

load:
	VMOVDQU (R10), Y2
	VMOVDQU 32(R10), Y3
	MASK(Y0, AX)
	MASK(Y1, DX)
	SHRXQ   CX, AX, AX
	SHRXQ   CX, DX, DX
	MOVQ    $64, CX
	CMPQ    R8, CX
	CMOVQLT R8, CX
	BZHIQ   CX, AX, AX
	BZHIQ   CX, DX, DX
	BLSMSKQ DX, R11           // all bits up to the first backslash
	ANDQ    R11, AX
	LEAQ    (DI)(R9*2), R12
	POPCNTQ AX, R11
	ADDQ    R11, R9

	// Writing a fixed number at a time spares a branch that could not be predicted.
quotes:
	NEXT(0)
	NEXT(2)
	NEXT(4)
	NEXT(6)
	NEXT(8)
	NEXT(10)
	NEXT(12)
	NEXT(14)
	LEAQ 16(R12), R12
	JNZ  quotes

	TESTQ DX, DX
	JNZ   finish
	CMPQ  R9, $192
	JAE   finish
	ADDQ  $64, BX
	SUBQ  $64, R8
	JG    block

finish:
	VZEROUPPER

done:
	MOVQ R9, ret+32(FP)
	RET
