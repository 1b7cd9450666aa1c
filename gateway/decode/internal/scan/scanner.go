package scan

import "unicode/utf8"

// Status says why [Scanner.Scan] stopped.
type Status uint8

const (
	// More means that all bytes were taken and the object goes on.
	More Status = iota
	// LineBreak means that the last byte taken was a '\n' or '\r' between tokens.
	LineBreak
	// Done means that the last byte taken closed the object.
	Done
	// Broken means that the next byte is wrong; [Scanner.Problem] says why.
	Broken
	// TooDeep means that the next byte opens one level too many.
	TooDeep
)

type state uint8

const (
	// White space may come in the states up to afterValue.
	beforeValue state = iota
	beforeFirstElement
	beforeFirstKey
	beforeKey
	beforeColon
	afterValue

	inString
	inEscape
	inHexEscape
	inCharacter
	inLiteral

	afterMinus
	afterZero
	inInteger
	afterPoint
	inFraction
	afterE
	afterExponentSign
	inExponent
)

// Scanner validates one object that arrives in pieces, reading each byte once.
type Scanner struct {
	arrays   []uint64 // a bit for each open level: 1 in an array
	depth    int
	maxDepth int
	literal  string // what is still missing of true, false or null
	state    state
	inKey    bool
	// pending counts the hex digits still missing, or the bytes in character.
	pending   uint8
	character [utf8.UTFMax]byte
}

// Start prepares for an object. The first byte scanned must be its '{'.
func (s *Scanner) Start(maxDepth int) {
	*s = Scanner{arrays: s.arrays, maxDepth: maxDepth}
}

// Scan takes the next bytes of the object and returns how many it took.
func (s *Scanner) Scan(p []byte) (int, Status) {
	for i := 0; i < len(p); i++ {
		if s.state == inString {
			if i = int(plainEnd(p, uint(i))); i == len(p) {
				break
			}
		}
		c := p[i]
		if s.state > afterValue {
			if s.continueToken(c) {
				continue
			}
			if s.state != afterValue {
				return i, Broken
			}
		}
		if isBlank[c] {
			continue
		}
		switch status := s.beginToken(c); status {
		case More:
		case LineBreak, Done:
			return i + 1, status
		case Broken, TooDeep:
			return i, status
		}
	}
	return len(p), More
}

func (s *Scanner) beginToken(c byte) Status {
	switch {
	case c == '\n' || c == '\r':
		return LineBreak
	case c == '}' && (s.state == beforeFirstKey || s.state == afterValue && !s.inArray()),
		c == ']' && (s.state == beforeFirstElement || s.state == afterValue && s.inArray()):
		s.state = afterValue
		if s.depth--; s.depth == 0 {
			return Done
		}
	case s.state == beforeValue || s.state == beforeFirstElement:
		return s.beginValue(c)
	case c == '"' && (s.state == beforeKey || s.state == beforeFirstKey):
		s.state, s.inKey = inString, true
	case c == ':' && s.state == beforeColon, c == ',' && s.state == afterValue && s.inArray():
		s.state = beforeValue
	case c == ',' && s.state == afterValue:
		s.state = beforeKey
	default:
		return Broken
	}
	return More
}

func (s *Scanner) beginValue(c byte) Status {
	switch c {
	case '{', '[':
		return s.open(c)
	case '"':
		s.state, s.inKey = inString, false
	case 't':
		s.state, s.literal = inLiteral, "true"[1:]
	case 'f':
		s.state, s.literal = inLiteral, "false"[1:]
	case 'n':
		s.state, s.literal = inLiteral, "null"[1:]
	case '-':
		s.state = afterMinus
	case '0':
		s.state = afterZero
	default:
		if !isDigit(c) {
			return Broken
		}
		s.state = inInteger
	}
	return More
}

func (s *Scanner) open(bracket byte) Status {
	if s.depth == s.maxDepth {
		return TooDeep
	}
	word, bit := s.depth/64, uint64(1)<<(s.depth%64)
	if word == len(s.arrays) {
		s.arrays = append(s.arrays, 0)
	}
	s.depth++
	if bracket == '[' {
		s.arrays[word] |= bit
		s.state = beforeFirstElement
	} else {
		s.arrays[word] &^= bit
		s.state = beforeFirstKey
	}
	return More
}

func (s *Scanner) inArray() bool {
	level := uint(s.depth - 1)
	return s.arrays[level/64]>>(level%64)&1 != 0
}

// continueToken reports whether c belongs to the current token. If c instead
// ends a whole number, the state becomes afterValue.
func (s *Scanner) continueToken(c byte) bool {
	switch {
	case s.state >= afterMinus:
		return s.continueNumber(c)
	case s.state != inLiteral:
		return s.continueString(c)
	case c != s.literal[0]:
		return false
	}
	if s.literal = s.literal[1:]; s.literal == "" {
		s.state = afterValue
	}
	return true
}

// continueString takes a byte that plainEnd stopped at, or one inside an escape
// or a multi-byte character.
func (s *Scanner) continueString(c byte) bool {
	switch {
	case s.state == inEscape && c == 'u':
		s.state, s.pending = inHexEscape, 4
	case s.state == inEscape && isShortEscape[c]:
		s.state = inString
	case s.state == inHexEscape && isHex[c]:
		if s.pending--; s.pending == 0 {
			s.state = inString
		}
	case s.state == inCharacter, s.state == inString && c >= utf8.RuneSelf:
		s.state = inCharacter
		s.character[s.pending] = c
		s.pending++
		if character := s.character[:s.pending]; utf8.FullRune(character) {
			if !utf8.Valid(character) {
				return false
			}
			s.state, s.pending = inString, 0
		}
	case s.state != inString || c < ' ':
		return false
	case c == '\\':
		s.state = inEscape
	case s.inKey:
		s.state = beforeColon
	default:
		s.state = afterValue
	}
	return true
}

func (s *Scanner) continueNumber(c byte) bool {
	whole := s.state == afterZero || s.state == inInteger
	switch {
	case c == '0' && s.state == afterMinus:
		s.state = afterZero
	case isDigit(c) && s.state == afterZero:
		return false
	case isDigit(c) && s.state <= inInteger:
		s.state = inInteger
	case isDigit(c) && s.state <= inFraction:
		s.state = inFraction
	case isDigit(c):
		s.state = inExponent
	case c == '.' && whole:
		s.state = afterPoint
	case c|0x20 == 'e' && (whole || s.state == inFraction):
		s.state = afterE
	case (c == '+' || c == '-') && s.state == afterE:
		s.state = afterExponentSign
	default:
		if whole || s.state == inFraction || s.state == inExponent {
			s.state = afterValue
		}
		return false
	}
	return true
}

// Problem explains a Broken status, as a phrase that follows "found BYTE".
func (s *Scanner) Problem() string {
	switch s.state {
	case beforeValue, beforeFirstElement:
		return "where a value should begin; use a double-quoted string, a number, an object, an array, true, false or null"
	case beforeFirstKey, beforeKey:
		return "where a key should begin; put keys in double quotes, and no comma after the last field"
	case beforeColon:
		return "after a key; put ':' between a key and its value"
	case afterValue:
		if s.inArray() {
			return "after a value; continue the array with ',' or close it with ']'"
		}
		return "after a value; continue the object with ',' or close it with '}'"
	case inString:
		return `in a string; close the string, or escape control characters (\n, \t, \u0000)`
	case inEscape, inHexEscape:
		return `in an escape; write a backslash as \\, and four hex digits after \u`
	case inCharacter:
		return "in text that is not UTF-8; convert the input to UTF-8"
	case inLiteral:
		return "in a bare word; only true, false and null go without double quotes"
	default:
		return "in a number; write it like -12.5e3, without leading zeros, or put it in double quotes"
	}
}
