//go:build !purego

#include "textflag.h"

//	SI  next byte     DI  last place for a step     BX  the step     R8  the first step
//	R9  line's start  R10 lines so far              R11 maxBytes + 1
//	R12 next mark     R13 their stride in bytes     R14 minus the start of p

#define SPREAD(bytes, register) \
	MOVL   $bytes, AX;   \
	MOVQ   AX, register; \
	PSHUFD $0, register, register

// RUN moves over the bytes that have their bit in AX, and goes to again if all 16 do. It adds the last line's
// length, where that is the same, so that the processor need not wait for the vector's result to go on.
#define RUN(again, over, last, whole, other) \
	NOTL    AX;       \
	TZCNTL  AX, AX;   \
	MOVBLZX last, DX; \
	CMPL    AX, DX;   \
	JNE     other;    \
	ADDQ    DX, SI;   \
	JMP     over;     \
other:                \
	CMPL    AX, $16;  \
	JEQ     whole;    \
	MOVB    AX, last; \
	ADDQ    AX, SI;   \
	JMP     over;     \
whole:                \
	ADDQ    $16, SI;  \
	CMPQ    SI, DI;   \
	JBE     again;    \
	JMP     done

// DIGITS sets a bit for each digit: the addition makes them the ten lowest signed bytes.
#define DIGITS \
	MOVOU    (SI), X0; \
	PADDB    X8, X0;   \
	MOVO     X9, X1;   \
	PCMPGTB  X0, X1;   \
	PMOVMSKB X1, AX

// func followVector(p []byte, s *[MaxSteps]step, maxBytes, maxLines int, marks []uint32, stride int) (length, count int)
TEXT ·followVector(SB), NOSPLIT, $0-96
	MOVQ p_base+0(FP), SI
	MOVQ p_len+8(FP), DI
	MOVQ s+24(FP), R8
	MOVQ maxBytes+32(FP), R11
	INCQ R11
	MOVQ SI, R9
	XORL R10, R10
	MOVQ marks_base+48(FP), R12
	MOVQ stride+72(FP), R13
	SHLQ $2, R13
	MOVQ SI, R14
	NEGQ R14
	SUBQ $40, DI
	JLT  done
	ADDQ SI, DI
	SPREAD(0x02020202, X5)
	SPREAD(0x20202020, X6)
	SPREAD(0x5C5C5C5C, X7)
	SPREAD(0x50505050, X8)
	SPREAD(0x8A8A8A8A, X9)
	SPREAD(0x0A0A0A0A, X10)

line:
	CMPQ R10, maxLines+40(FP)
	JGE  done
	MOVQ R8, BX

step:
	CMPQ     SI, DI
	JA       done
	MOVOU    (SI), X0
	MOVOU    (BX), X1
	PCMPEQB  X1, X0
	PMOVMSKB X0, AX
	NOTL     AX
	TESTL    AX, 16(BX)
	JNZ      done
	LEAL     (SI)(R14*1), AX
	MOVL     AX, (R12)
	ADDQ     R13, R12
	MOVBLZX  20(BX), AX
	MOVBLZX  21(BX), CX
	ADDQ     AX, SI
	ADDQ     $24, BX
	CMPL     CX, $1
	JNE      notText

text:
	// Flipping bit 1 moves the quote next to the control characters; the comparison is signed.
	MOVOU    (SI), X0
	MOVO     X0, X1
	PXOR     X5, X0
	PCMPEQB  X7, X1
	PCMPGTB  X6, X0
	PANDN    X0, X1
	PMOVMSKB X1, AX
	RUN(text, step, -2(BX), wholeText, otherText)

notText:
	JB   step
	CMPL CX, $3
	JA   last
	JEQ  word
	CMPB (SI), $'-'
	JNE  first
	INCQ SI

first:
	MOVBLZX (SI), AX
	INCQ    SI
	SUBL    $48, AX
	JEQ     point
	CMPL    AX, $9
	JA      done

integer:
	DIGITS
	RUN(integer, point, -2(BX), wholeInteger, otherInteger)

point:
	CMPB    (SI), $'.'
	JNE     step
	CMPQ    SI, DI
	JA      done
	MOVBLZX 1(SI), AX
	ADDQ    $2, SI
	SUBL    $48, AX
	CMPL    AX, $9
	JA      done

fraction:
	DIGITS
	RUN(fraction, step, -1(BX), wholeFraction, otherFraction)

word:
	MOVL (SI), AX
	ADDQ $4, SI
	CMPL AX, $0x65757274 // "true"
	JEQ  step
	CMPL AX, $0x6C6C756E // "null"
	JEQ  step
	CMPL AX, $0x736C6166 // "fals"
	JNE  done
	CMPB (SI), $'e'
	JNE  done
	INCQ SI
	JMP  step

last:
	CMPL CX, $4
	JEQ  lineEnd

rest:
	CMPQ     SI, DI
	JA       done
	MOVOU    (SI), X0
	MOVOU    16(SI), X1
	ADDQ     $32, SI
	PCMPEQB  X10, X0
	PCMPEQB  X10, X1
	PMOVMSKB X0, AX
	PMOVMSKB X1, DX
	SHLL     $16, DX
	ORL      DX, AX
	JZ       rest
	TZCNTL   AX, AX
	MOVBLZX  -2(BX), DX // a guess, as in RUN
	CMPL     AX, DX
	JNE      otherRest
	LEAQ     -31(SI)(DX*1), SI

lineEnd:
	MOVQ SI, AX
	SUBQ R9, AX
	CMPQ AX, R11
	JA   done
	MOVQ SI, R9
	INCQ R10
	JMP  line

otherRest:
	MOVB AX, -2(BX)
	LEAQ -31(SI)(AX*1), SI
	JMP  lineEnd

done:
	SUBQ p_base+0(FP), R9
	MOVQ R9, length+80(FP)
	MOVQ R10, count+88(FP)
	RET
