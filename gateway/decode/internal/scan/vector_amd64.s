//go:build !purego

#include "textflag.h"

// The labels follow objectPortable. No load reaches outside p. A window is 64
// bytes of p whose stops (see PLAIN) are kept as a bit mask.
//
//	SI  next byte       DI  end of p       R8   last place for a window
//	AX  current byte    BX  stack          R9   full
//	CX, DX  scratch     R10 space          R11  in string: 0 for a key, 1 for a value
//	R12 window's start  R13 its stops      X5-X7  constants for PLAIN

#define NEXT \
	CMPQ    SI, DI;   \
	JAE     fail;     \
	MOVBLZX (SI), AX; \
	INCQ    SI

// SPACE goes to again if AX is white space, and fails otherwise.
#define SPACE(again) \
	CMPB (R10)(AX*1), $0; \
	JNE  again;           \
	JMP  fail

// DIGIT sets the flags so that JB is taken if AX is a digit.
#define DIGIT \
	LEAL -48(AX), CX; \
	CMPL CX, $10

// PLAIN sets a bit for each of the 16 bytes at from that is no stop: no quote,
// backslash or control character, and ASCII. As in stopBytes, flipping bit 1
// moves the quote next to the control characters; the comparison is signed.
#define PLAIN(from, bits) \
	MOVOU    from, X0; \
	MOVO     X0, X1;   \
	PXOR     X5, X0;   \
	PCMPEQB  X7, X1;   \
	PCMPGTB  X6, X0;   \
	PANDN    X0, X1;   \
	PMOVMSKB X1, bits

// FIRST_STOP moves to the next stop in the window. One window serves several
// strings, so that each need not wait for a vector load of its own. Processors
// without TZCNT run it as BSF, which agrees for nonzero input.
#define FIRST_STOP(none) \
	MOVQ   SI, CX;  \
	SUBQ   R12, CX; \
	CMPQ   CX, $64; \
	JAE    none;    \
	MOVQ   R13, DX; \
	SHRQ   CX, DX;  \
	TESTQ  DX, DX;  \
	JZ     none;    \
	TZCNTQ DX, DX;  \
	ADDQ   DX, SI

// WINDOW starts a window at SI and moves to its first stop. The three bytes from
// any stop in a window are safe to load.
#define WINDOW(again, found, nearEnd) \
	CMPQ   SI, R8;          \
	JA     nearEnd;         \
	MOVQ   SI, R12;         \
	PLAIN(0(SI), R13);      \
	PLAIN(16(SI), DX);      \
	PLAIN(32(SI), CX);      \
	PLAIN(48(SI), AX);      \
	SHLL   $16, DX;         \
	SHLQ   $32, CX;         \
	SHLQ   $48, AX;         \
	ORQ    DX, R13;         \
	ORQ    CX, AX;          \
	ORQ    AX, R13;         \
	ADDQ   $64, SI;         \
	XORQ   $-1, R13;        \
	JZ     again;           \
	TZCNTQ R13, DX;         \
	LEAQ   (R12)(DX*1), SI; \
	JMP    found

#define HEX(offset) \
	MOVBLZX offset(SI), AX; \
	CMPB    (CX)(AX*1), $0; \
	JEQ     fail

#define SPREAD(bytes, register) \
	MOVL   $bytes, AX;   \
	MOVQ   AX, register; \
	PSHUFD $0, register, register

// func objectVector(p []byte, full uint64, space *[256]bool) int
TEXT ·objectVector(SB), NOSPLIT, $0-48
	MOVQ p_base+0(FP), SI
	MOVQ p_len+8(FP), DI
	MOVQ full+24(FP), R9
	MOVQ space+32(FP), R10
	ADDQ SI, DI
	LEAQ -66(DI), R8
	INCQ SI
	MOVL $2, BX
	XORL R12, R12
	SPREAD(0x02020202, X5)
	SPREAD(0x20202020, X6)
	SPREAD(0x5C5C5C5C, X7)

firstKey:
	NEXT
	CMPL AX, $'"'
	JEQ  keyText
	CMPL AX, $'}'
	JEQ  closed
	SPACE(firstKey)

	PCALIGN $32

comma:
	TESTL $1, BX
	JNZ   value

key:
	NEXT
	CMPL AX, $'"'
	JNE  keySpace

keyText:
	FIRST_STOP(keyWindow)

keyStop:
	CMPW    (SI), $0x3A22 // a quote and a colon
	JNE     keyOther
	MOVBLZX 2(SI), AX
	ADDQ    $3, SI
	CMPL    AX, $'"'
	JNE     notString

valueText:
	FIRST_STOP(valueWindow)

valueStop:
	CMPW    (SI), $0x2C22 // a quote and a comma
	JNE     valueEnd
	ADDQ    $2, SI
	TESTL   $1, BX
	JNZ     value
	MOVBLZX (SI), AX
	INCQ    SI
	CMPL    AX, $'"'
	JEQ     keyText

keySpace:
	SPACE(key)

valueEnd:
	CMPB (SI), $'"'
	JNE  valueOther
	INCQ SI

next:
	NEXT
	CMPL AX, $','
	JEQ  comma

notComma:
	// '}' is 32 above ']'.
	MOVL BX, CX
	ANDL $1, CX
	SHLL $5, CX
	ADDL AX, CX
	CMPL CX, $'}'
	JNE  nextSpace

closed:
	SHRQ $1, BX
	CMPQ BX, $1
	JNE  next
	SUBQ p_base+0(FP), SI
	MOVQ SI, ret+40(FP)
	RET

colon:
	NEXT
	CMPL AX, $':'
	JNE  colonSpace

value:
	NEXT
	CMPL AX, $'"'
	JEQ  valueText

notString:
	LEAL -49(AX), CX
	CMPL CX, $9
	JAE  notPositive

integer:
	NEXT
	DIGIT
	JAE afterInteger
	NEXT
	DIGIT
	JB  integer

afterInteger:
	CMPL AX, $','
	JEQ  comma
	CMPL AX, $'.'
	JNE  exponent
	NEXT
	DIGIT
	JAE  fail

fraction:
	NEXT
	DIGIT
	JB   fraction
	CMPL AX, $','
	JEQ  comma

exponent:
	MOVL AX, CX
	ORL  $0x20, CX
	CMPL CX, $'e'
	JNE  notComma
	NEXT
	CMPL AX, $'+'
	JEQ  exponentSign
	CMPL AX, $'-'
	JNE  exponentStart

exponentSign:
	NEXT

exponentStart:
	DIGIT
	JAE fail

exponentDigits:
	NEXT
	DIGIT
	JB   exponentDigits
	CMPL AX, $','
	JEQ  comma
	JMP  notComma

notPositive:
	CMPL AX, $' '
	JEQ  value
	CMPL AX, $'{'
	JEQ  openObject
	CMPL AX, $'['
	JEQ  openArray
	JB   otherNumber

	// Even after a word of four letters, a valid object has one more byte.
	LEAQ 4(SI), CX
	CMPQ CX, DI
	JA   fail
	MOVL -1(SI), DX
	ADDQ $3, SI
	CMPL DX, $0x65757274 // "true"
	JEQ  next
	CMPL DX, $0x6C6C756E // "null"
	JEQ  next
	CMPL DX, $0x736C6166 // "fals"
	JNE  fail
	CMPB (SI), $'e'
	JNE  fail
	INCQ SI
	JMP  next

otherNumber:
	CMPL AX, $'0'
	JEQ  zero
	CMPL AX, $'-'
	JNE  valueSpace
	NEXT
	DIGIT
	JAE  fail
	CMPL AX, $'0'
	JNE  integer

zero:
	NEXT
	JMP afterInteger

openObject:
	CMPQ BX, R9
	JAE  fail
	ADDQ BX, BX
	JMP  firstKey

openArray:
	CMPQ BX, R9
	JAE  fail
	LEAQ 1(BX)(BX*1), BX

firstElement:
	NEXT
	CMPL AX, $']'
	JEQ  closed
	CMPB (R10)(AX*1), $0
	JNE  firstElement
	DECQ SI
	JMP  value

colonSpace:
	SPACE(colon)

valueSpace:
	SPACE(value)

nextSpace:
	SPACE(next)

keyWindow:
	WINDOW(keyWindow, keyStop, keyOther)

valueWindow:
	WINDOW(valueWindow, valueStop, valueOther)

keyOther:
	XORL R11, R11
	JMP  text

valueOther:
	MOVL $1, R11

	// From here on: strings with escapes or beyond ASCII, or near the end of p.
text:
	LEAQ -16(DI), AX
	CMPQ SI, AX
	JA   textTail
	PLAIN((SI), DX)
	XORL $0xFFFF, DX
	JNZ  stop
	ADDQ $16, SI
	JMP  text

textTail:
	// Load the last 16 bytes, and drop the bits of those already read.
	MOVQ  SI, CX
	SUBQ  AX, CX
	PLAIN((AX), DX)
	XORL  $0xFFFF, DX
	SHRL  CX, DX
	TESTL DX, DX
	JZ    fail

stop:
	TZCNTL  DX, DX
	ADDQ    DX, SI
	MOVBLZX (SI), AX
	CMPL    AX, $'"'
	JNE     notQuote
	INCQ    SI
	TESTL   R11, R11
	JNZ     next
	JMP     colon

notQuote:
	// An escape or a character, a quote and a brace take four bytes or more.
	LEAQ 4(SI), CX
	CMPQ CX, DI
	JA   fail
	CMPL AX, $0x5C // backslash
	JEQ  escape

character:
	// As in characterSize. A control character matches no pattern and fails.
	MOVL  (SI), AX
	MOVL  AX, DX
	ANDL  $0xC0E0, DX
	CMPL  DX, $0x80C0
	JNE   threeBytes
	TESTL $0x1E, AX
	JZ    fail
	ADDQ  $2, SI

afterCharacter:
	LEAQ 4(SI), CX
	CMPQ CX, DI
	JA   text
	CMPB (SI), $0
	JLT  character
	JMP  text

threeBytes:
	MOVL AX, DX
	ANDL $0xC0C0F0, DX
	CMPL DX, $0x8080E0
	JNE  fourBytes
	ANDL $0x200F, AX
	JZ   fail
	CMPL AX, $0x200D
	JEQ  fail
	ADDQ $3, SI
	JMP  afterCharacter

fourBytes:
	MOVL AX, DX
	ANDL $0xC0C0C0F8, DX
	CMPL DX, $0x808080F0
	JNE  fail
	MOVL AX, DX
	ANDL $7, AX
	SHRL $12, DX
	ANDL $3, DX
	LEAL -1(DX)(AX*4), DX
	CMPL DX, $16
	JAE  fail
	ADDQ $4, SI
	JMP  afterCharacter

escape:
	MOVBLZX 1(SI), AX
	ADDQ    $2, SI
	LEAQ    ·isShortEscape(SB), CX
	CMPB    (CX)(AX*1), $0
	JNE     text
	CMPL    AX, $'u'
	JNE     fail
	ADDQ    $4, SI
	CMPQ    SI, DI
	JA      fail
	LEAQ    ·isHex(SB), CX
	HEX(-4)
	HEX(-3)
	HEX(-2)
	HEX(-1)
	JMP     text

fail:
	MOVQ $0, ret+40(FP)
	RET
