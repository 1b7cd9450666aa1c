package natssink

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/tidegate/tidegate/sinks/field"
)

const maxKeyBytes = 128

// appendToken adds a key as one subject token. Different texts give different tokens.
func appendToken(subject []byte, value field.Value) []byte {
	key, isText := value.Text()
	if !isText && string(value) != "null" {
		key = value
	}
	if len(key) == 0 {
		return append(subject, '~')
	}
	if len(key) > maxKeyBytes {
		sum := sha256.Sum256(key)
		return hex.AppendEncode(append(subject, '~'), sum[:16])
	}
	for i, c := range key {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
			subject = append(subject, c)
		} else {
			subject = hex.AppendEncode(append(subject, '%'), key[i:i+1])
		}
	}
	return subject
}
