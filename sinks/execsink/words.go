package execsink

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// splitWords follows a POSIX shell's quoting and expands nothing. Without
// escapes a backslash is a plain character, as Windows paths need.
// Its errors quote no word, since any may be a secret.
func splitWords(command string, escapes bool) ([]string, error) {
	var (
		words  []string
		word   []byte
		inWord bool
		quote  byte
	)
	for i := 0; i < len(command); i++ {
		switch char := command[i]; {
		case char == '\\' && escapes && quote != '\'':
			if i++; i == len(command) {
				return nil, errors.New("the command ends in a backslash: remove or double it")
			}
			if command[i] == '\n' {
				continue
			}
			if quote == '"' && strings.IndexByte("\"\\$`", command[i]) < 0 {
				word = append(word, char)
			}
			word, inWord = append(word, command[i]), true
		case quote != 0 && char == quote:
			quote = 0
		case quote != 0:
			word = append(word, char)
		case char == '\'' || char == '"':
			quote, inWord = char, true
		case strings.IndexByte(" \t\r\n", char) >= 0:
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = word[:0], false
		case strings.IndexByte("|&;<>", char) >= 0:
			return nil, fmt.Errorf("the command has an unquoted %c, but no shell runs it: write exec:sh -c 'COMMAND', or quote the %[1]c", char)
		default:
			word, inWord = append(word, char), true
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	switch {
	case quote != 0:
		return nil, fmt.Errorf("the command has an unclosed %c: close the quote", quote)
	case len(words) == 0 || strings.TrimSpace(words[0]) == "":
		return nil, errors.New("the command names no program: write exec:PROGRAM ARGUMENTS")
	case assignment.MatchString(words[0]):
		return nil, errors.New("the command begins by setting a variable, but no shell runs it: write exec:env NAME=VALUE PROGRAM")
	}
	return words, nil
}
