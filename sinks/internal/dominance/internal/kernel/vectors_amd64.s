//go:build !purego

#include "textflag.h"

// For each point, keep the largest and the smallest of probe − code over the
// dimensions. It is incomparable if the one is above zero and the other below.

// func hitsByVectors(codes *byte, probe *uint32, dimensions int) uint64
TEXT ·hitsByVectors(SB), NOSPLIT, $0-32
	MOVQ  codes+0(FP), SI
	MOVQ  probe+8(FP), R8
	MOVQ  dimensions+16(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	VPXOR Y7, Y7, Y7

dimension:
	VPBROADCASTD (R8), Y4
	VPSUBSB      (SI), Y4, Y5
	VPSUBSB      32(SI), Y4, Y6
	VPMAXSB      Y5, Y0, Y0
	VPMAXSB      Y6, Y1, Y1
	VPMINSB      Y5, Y2, Y2
	VPMINSB      Y6, Y3, Y3
	ADDQ         $4, R8
	ADDQ         $64, SI
	DECQ         CX
	JNZ          dimension

	VPCMPGTB  Y7, Y0, Y0
	VPCMPGTB  Y7, Y1, Y1
	VPAND     Y2, Y0, Y0 // the sign bit now says incomparable
	VPAND     Y3, Y1, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, DX
	SHLQ      $32, DX
	ORQ       DX, AX
	NOTQ      AX
	MOVQ      AX, ret+24(FP)
	VZEROUPPER
	RET

#define LADDER_BYTES 1088

// func siftByVectors(ladders *ladder, alive *uint64, groups int, probe *uint32, dimensions int) (group int, blocks uint8)
TEXT ·siftByVectors(SB), NOSPLIT, $0-49
	MOVQ   ladders+0(FP), SI
	MOVQ   alive+8(FP), DI
	MOVQ   groups+16(FP), BX
	MOVQ   probe+24(FP), R8
	MOVQ   dimensions+32(FP), R9
	IMUL3Q $LADDER_BYTES, R9, AX
	IMULQ  BX, AX
	ADDQ   AX, SI // just past the last group, as DI will be; both only ever move down
	IMUL3Q $64, BX, AX
	ADDQ   AX, DI
	VPXOR  Y7, Y7, Y7
	XORL   AX, AX

group:
	DECQ     BX
	JS       done
	MOVQ     R9, CX
	VPCMPEQB Y0, Y0, Y0
	VPCMPEQB Y1, Y1, Y1
	VPXOR    Y2, Y2, Y2
	VPXOR    Y3, Y3, Y3

ladder:
	SUBQ    $LADDER_BYTES, SI
	MOVBLZX -4(R8)(CX*4), DX
	XORL    $0x80, DX
	ANDL    $0xF0, DX // the level, times 16
	VPAND   (SI)(DX*4), Y0, Y0
	VPAND   32(SI)(DX*4), Y1, Y1
	VPOR    64(SI)(DX*4), Y2, Y2
	VPOR    96(SI)(DX*4), Y3, Y3
	DECQ    CX
	JNZ     ladder

	SUBQ      $64, DI
	VPANDN    Y2, Y0, Y0 // incomparable
	VPANDN    Y3, Y1, Y1
	VPANDN    (DI), Y0, Y0
	VPANDN    32(DI), Y1, Y1
	VPCMPEQQ  Y7, Y0, Y0
	VPCMPEQQ  Y7, Y1, Y1
	VMOVMSKPD Y0, AX
	VMOVMSKPD Y1, DX
	SHLL      $4, DX
	ORL       DX, AX
	XORL      $0xFF, AX
	JZ        group

done:
	MOVQ BX, group+40(FP)
	MOVB AX, blocks+48(FP)
	VZEROUPPER
	RET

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
