package field

const (
	quoteBlockBytes = 64
	// No further block is read once so many quotes have been found.
	enoughQuotes = 192
)

// quoteList has room for the quotes of one more block.
type quoteList [enoughQuotes + quoteBlockBytes]uint16

// findQuotesPortable lists where the quotes of text are, up to its first backslash. text has under 64 KiB.
func findQuotesPortable(text []byte, list *quoteList) (count int) {
	for i, c := range text {
		switch {
		case c == '\\' || i%quoteBlockBytes == 0 && count >= enoughQuotes:
			return count
		case c == '"':
			list[count] = uint16(i)
			count++
		}
	}
	return count
}
