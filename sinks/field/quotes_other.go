//go:build !amd64 || purego

package field

// Without vectors, the walk is as quick.
const hasVectors = false

func findQuotes(text []byte, list *quoteList) int { return findQuotesPortable(text, list) }
