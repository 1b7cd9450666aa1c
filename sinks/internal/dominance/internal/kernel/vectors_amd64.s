//go:build !purego

#include "textflag.h"

// For each point, keep the largest and the smallest of probe − code over the
// dimensions. It is incomparable if the one is above zero and the other below.

// func scanVectors(codes *byte, alive *uint64, blocks int, probe *uint32, dimensions int) (block int, hits uint64)
TEXT ·scanVectors(SB), NOSPLIT, $0-56
	MOVQ  codes+0(FP), SI
	MOVQ  alive+8(FP), DI
	MOVQ  blocks+16(FP), BX
	MOVQ  probe+24(FP), R8
	MOVQ  dimensions+32(FP), R9
	MOVQ  R9, AX
	IMULQ BX, AX
	SHLQ  $6, AX
	ADDQ  AX, SI // just past the last block; it only ever moves down
	VPXOR Y7, Y7, Y7

block:
	DECQ         BX
	JS           none
	LEAQ         -1(R9), CX
	SUBQ         $64, SI
	VPBROADCASTD (R8)(CX*4), Y4
	VPSUBSB      (SI), Y4, Y0
	VPSUBSB      32(SI), Y4, Y1
	VMOVDQA      Y0, Y2
	VMOVDQA      Y1, Y3
	DECQ         CX
	JS           judge

dimension:
	SUBQ         $64, SI
	VPBROADCASTD (R8)(CX*4), Y4
	VPSUBSB      (SI), Y4, Y5
	VPSUBSB      32(SI), Y4, Y6
	VPMAXSB      Y5, Y0, Y0
	VPMAXSB      Y6, Y1, Y1
	VPMINSB      Y5, Y2, Y2
	VPMINSB      Y6, Y3, Y3
	DECQ         CX
	JNS          dimension

judge:
	VPCMPGTB  Y7, Y0, Y0
	VPCMPGTB  Y7, Y1, Y1
	VPAND     Y2, Y0, Y0 // the sign bit now says incomparable
	VPAND     Y3, Y1, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, DX
	SHLQ      $32, DX
	ORQ       DX, AX
	NOTQ      AX
	ANDQ      (DI)(BX*8), AX
	JZ        block

done:
	MOVQ BX, block+40(FP)
	MOVQ AX, hits+48(FP)
	VZEROUPPER
	RET

none:
	XORQ AX, AX
	JMP  done

#define COMPARE(offset, above, below) \
	VMOVUPD offset(CX), Y9;       \
	VCMPPD  $0x1E, Y8, Y9, Y10;   \
	VCMPPD  $0x11, Y8, Y9, Y11;   \
	VORPD   Y10, above, above;    \
	VORPD   Y11, below, below

// GATHER shifts four bits into each result, and clears their vectors.
#define GATHER(above, below) \
	VMOVMSKPD above, CX;           \
	VMOVMSKPD below, R10;          \
	SHLQ      $4, AX;              \
	SHLQ      $4, DX;              \
	ORQ       CX, AX;              \
	ORQ       R10, DX;             \
	VXORPD    above, above, above; \
	VXORPD    below, below, below

// func compareVectors(block *Column, values *float64, dimensions int) (atMost, atLeast uint64)
TEXT ·compareVectors(SB), NOSPLIT, $0-40
	MOVQ block+0(FP), SI
	MOVQ values+8(FP), R8
	MOVQ dimensions+16(FP), R9
	MOVQ $384, BX              // sixteen points at a time, from the last
	VZEROALL

points:
	LEAQ (SI)(BX*1), CX
	XORL R10, R10

column:
	VBROADCASTSD (R8)(R10*8), Y8
	COMPARE(0, Y0, Y4)
	COMPARE(32, Y1, Y5)
	COMPARE(64, Y2, Y6)
	COMPARE(96, Y3, Y7)
	ADDQ         $512, CX
	INCQ         R10
	CMPQ         R10, R9
	JLT          column
	GATHER(Y3, Y7)
	GATHER(Y2, Y6)
	GATHER(Y1, Y5)
	GATHER(Y0, Y4)
	SUBQ         $128, BX
	JGE          points
	NOTQ         AX
	NOTQ         DX
	MOVQ         AX, atMost+24(FP)
	MOVQ         DX, atLeast+32(FP)
	VZEROUPPER
	RET
