package syntax

import (
	"slices"
	"strings"
)

// clauseWords may follow a source, and so are not its alias.
var clauseWords = strings.Fields("JOIN INNER CROSS LEFT RIGHT FULL ON USING SAMPLE UNTIL EMIT QUALIFY SKYLINE OFFSET UNION")

// place is what retag knows within one pair of parentheses or brackets.
type place struct {
	inFrom      bool // among the sources, and in no condition
	inCondition bool // after ON
	inWindow    bool
	isInterval  bool // the count of an INTERVAL
}

// retag marks the words that are keywords only where they stand. Anywhere else they stay names, as of fields called over or join.
func retag(tokens tokenList) (tagged tokenList) {
	types := tokenRules().Symbols()
	word := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return strings.ToUpper(tokens[i].Value)
	}
	is := func(i int, names ...string) bool {
		return i >= 0 && i < len(tokens) && slices.ContainsFunc(names, func(name string) bool { return tokens[i].Type == types[name] })
	}
	isInterval := func(i int) bool { return word(i) == "INTERVAL" && is(i, "Keyword") }
	places, closed := []place{{}}, place{}
	for i := 0; i < len(tokens); i++ {
		token, here := &tokens[i], &places[len(places)-1]
		switch text := word(i); {
		case text == "(" || text == "[":
			places = append(places, place{inWindow: text == "[" && here.inFrom, isInterval: isInterval(i - 1)})
		case (text == ")" || text == "]") && len(places) > 1:
			closed, places = *here, places[:len(places)-1]
		case is(i, "Keyword"):
			here.inFrom = text == "FROM" && word(i-1) != "DISTINCT" || text == "AS" && here.inFrom
			here.inCondition = here.inCondition && !slices.Contains([]string{"WHERE", "GROUP", "HAVING", "ORDER"}, text)
		case text == "," && here.inCondition:
			here.inFrom, here.inCondition = true, false
		case !is(i, "Name"):
		case word(i+1) == "." && word(i+2) == "*":
			token.Type, i = types["Star"], i+2
		case text == "OVER" && word(i-1) == ")" && word(i+1) == "(", text == "AT" && word(i+1) == "TIME" && word(i+2) == "ZONE",
			text == "INTERVAL" && (is(i+1, "Number", "String", "Duration") || word(i+1) == "("):
			token.Type = types["Keyword"]
		case unitNamed(text) != 0 && is(i-1, "Number") && (here.inWindow || word(i-2) == "EVERY"),
			intervalUnit(text) != "" && (is(i-1, "Number", "String") && isInterval(i-2) || word(i-1) == ")" && closed.isInterval):
			token.Type = types["Unit"]
		case text == "JOIN" && is(i+1, "Name") || text == "JOIN" && word(i+1) == "(":
			here.inFrom = true
		case slices.Contains(clauseWords, text) && !slices.Contains([]string{"FROM", "JOIN", "AS"}, word(i-1)):
			here.inCondition = here.inFrom && text == "ON" || here.inCondition && text != "QUALIFY" && text != "SKYLINE"
			here.inFrom = here.inFrom && text != "ON" && text != "QUALIFY" && text != "SKYLINE" && text != "SAMPLE" && text != "EMIT"
		case here.inFrom && (is(i-1, "Name") && !slices.Contains(clauseWords, word(i-1)) || word(i-1) == ")" || word(i-1) == "]"):
			token.Type = types["Alias"]
		}
		tagged = append(tagged, *token)
	}
	return tagged
}
