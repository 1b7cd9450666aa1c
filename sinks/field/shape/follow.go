package shape

import "bytes"

// followPortable is the work of [Follower.Follow]. Each mark is written stride places after the last.
func followPortable(p []byte, s *[MaxSteps]step, maxBytes, maxLines int, marks []uint32, stride int) (length, count int) {
	for i, n := 0, 0; count < maxLines && i >= 0 && i+stepReach <= len(p) && bytes.HasPrefix(p[i:], s[n].literal[:s[n].size]); n++ {
		marks[0], marks = uint32(i), marks[stride:]
		switch i += int(s[n].size); s[n].then {
		case plainText:
			for i < len(p) && p[i] >= ' ' && p[i] < 0x80 && p[i] != '"' && p[i] != '\\' {
				i++
			}
		case decimal:
			i = decimalEnd(p, i)
		case word:
			switch {
			case string(p[i:i+4]) == "true", string(p[i:i+4]) == "null":
				i += 4
			case string(p[i:i+5]) == "false":
				i += 5
			default:
				return length, count
			}
		case restOfLine:
			if i = restEnd(p, i); i < 0 {
				return length, count
			}
			fallthrough
		case lineEnd:
			if i-length-1 > maxBytes {
				return length, count
			}
			length, count, n = i, count+1, -1
		}
	}
	return length, count
}

// restEnd is the index after the next newline, or -1. Like the kernel, it looks at 32 bytes at a time.
func restEnd(p []byte, i int) int {
	for ; i+stepReach <= len(p); i += 32 {
		if at := bytes.IndexByte(p[i:i+32], '\n'); at >= 0 {
			return i + at + 1
		}
	}
	return -1
}

// decimalEnd is -1 if no number begins at i.
func decimalEnd(p []byte, i int) int {
	digitsEnd := func(from int) int {
		end := from
		for end < len(p) && isDigit(p[end]) {
			end++
		}
		if end == from {
			return -1
		}
		return end
	}
	if p[i] == '-' {
		i++
	}
	if p[i] == '0' {
		i++
	} else {
		i = digitsEnd(i)
	}
	if i >= 0 && i < len(p) && p[i] == '.' {
		return digitsEnd(i + 1)
	}
	return i
}
