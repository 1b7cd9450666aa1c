package field

// decimal keeps a number's digits, since a float64 would round times in nanoseconds.
type decimal struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func readDecimal(text []byte) (d decimal, ok bool) {
	d.negative, text = cutSign(text)
	if d.whole, text = cutDigits(text); len(text) > 0 && text[0] == '.' {
		d.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		negative, digits := cutSign(text[1:])
		if digits, text = cutDigits(digits); len(digits) == 0 {
			return d, false
		}
		for _, c := range digits {
			d.exponent = min(d.exponent*10+int(c-'0'), 1<<27)
		}
		if negative {
			d.exponent = -d.exponent
		}
	}
	return d, len(text) == 0 && len(d.whole)+len(d.fraction) > 0
}

// floor is d times ten to the power of shift, rounded down. It stops growing once it is past latestMicros.
func (d decimal) floor(shift int) int64 {
	var size int64
	wholeDigits, inexact := len(d.whole)+d.exponent+shift, false
	for _, digits := range [2][]byte{d.whole, d.fraction} {
		for _, c := range digits {
			if wholeDigits > 0 && size <= latestMicros {
				size = size*10 + int64(c-'0')
			} else if c != '0' {
				inexact = true
			}
			wholeDigits--
		}
	}
	for ; wholeDigits > 0 && size != 0 && size <= latestMicros; wholeDigits-- {
		size *= 10
	}
	switch {
	case !d.negative:
		return size
	case inexact:
		return -size - 1
	}
	return -size
}
