//go:build !purego

#include "textflag.h"

// As scanVectors, with AVX-512. The probe stays in registers.

#define SPREAD(d, register) \
	CMPQ         R9, $d;             \
	JEQ          start;              \
	VPBROADCASTD (4*d)(R8), register

#define NEXT(d, register) \
	CMPQ    R9, $d;                 \
	JEQ     judge;                  \
	VPSUBSB (64*d)(SI), register, Z2; \
	VPMAXSB Z2, Z0, Z0;             \
	VPMINSB Z2, Z1, Z1

// func scanWideVectors(codes *byte, alive *uint64, blocks int, probe *uint32, dimensions int) (block int, hits uint64)
TEXT ·scanWideVectors(SB), NOSPLIT, $0-56
	MOVQ         codes+0(FP), SI
	MOVQ         alive+8(FP), DI
	MOVQ         blocks+16(FP), BX
	MOVQ         probe+24(FP), R8
	MOVQ         dimensions+32(FP), R9
	MOVQ         R9, R10
	SHLQ         $6, R10
	MOVQ         R10, AX
	IMULQ        BX, AX
	ADDQ         AX, SI
	VPXORQ       Z7, Z7, Z7
	VPBROADCASTD (R8), Z16
	SPREAD(1, Z17)
	SPREAD(2, Z18)
	SPREAD(3, Z19)
	SPREAD(4, Z20)
	SPREAD(5, Z21)
	SPREAD(6, Z22)
	SPREAD(7, Z23)
	SPREAD(8, Z24)
	SPREAD(9, Z25)
	SPREAD(10, Z26)
	SPREAD(11, Z27)
	SPREAD(12, Z28)
	SPREAD(13, Z29)
	SPREAD(14, Z30)
	SPREAD(15, Z31)

start:
	DECQ      BX
	JS        none
	SUBQ      R10, SI
	VPSUBSB   (SI), Z16, Z0
	VMOVDQA64 Z0, Z1
	NEXT(1, Z17)
	NEXT(2, Z18)
	NEXT(3, Z19)
	NEXT(4, Z20)
	NEXT(5, Z21)
	NEXT(6, Z22)
	NEXT(7, Z23)
	NEXT(8, Z24)
	NEXT(9, Z25)
	NEXT(10, Z26)
	NEXT(11, Z27)
	NEXT(12, Z28)
	NEXT(13, Z29)
	NEXT(14, Z30)
	NEXT(15, Z31)

judge:
	VPSUBSB  Z0, Z7, Z0
	VPANDQ   Z1, Z0, Z0 // the sign bit now says incomparable
	VPMOVB2M Z0, K1
	KMOVQ    K1, AX
	NOTQ     AX
	ANDQ     (DI)(BX*8), AX
	JZ       start

done:
	MOVQ BX, block+40(FP)
	MOVQ AX, hits+48(FP)
	VZEROUPPER
	RET

none:
	XORQ AX, AX
	JMP  done
