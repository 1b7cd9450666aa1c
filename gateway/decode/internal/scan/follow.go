package scan

import "bytes"

// followPortable returns the length and number of the lines at the start of p that have the shape. It stops short of p's end.
func followPortable(p []byte, s *shape, maxBytes int) (length, count int) {
	for i, n := 0, 0; i >= 0 && i+stepReach <= len(p) && bytes.HasPrefix(p[i:], s[n].literal[:s[n].size]); n++ {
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
		case lineEnd:
			if i-length-1 > maxBytes {
				return length, count
			}
			length, count, n = i, count+1, -1
		}
	}
	return length, count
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
