package syntax

import (
	"cmp"
	"slices"
	"strings"
)

// otherJoins would otherwise be read as an alias before a plain JOIN.
var otherJoins = strings.Fields("ANTI SEMI NATURAL ASOF POSITIONAL")

const joinRemedy = "use JOIN or LEFT JOIN with ON, and for rows with no match add WHERE b.id IS NULL"

func (l *lowering) source(r *sourceRule) Source {
	s := Source{
		Name: strings.ToLower(unquotePath(r.Name)), Query: l.clauses(r.Query), Unnest: l.or(r.Array),
		Alias: unquotePath(r.Alias), Column: unquotePath(r.Column), Pos: Pos(r.Pos.Offset),
	}
	switch window := cmp.Or(r.Window, r.Later); {
	case s.Unnest != nil && s.Name != "unnest":
		l.failf(r.Pos, "the only function in FROM is unnest; name a stream, or a file with --input")
	case s.Unnest == nil && s.Column != "":
		l.failf(r.Pos, "only unnest takes a name in parentheses; rename columns with AS in a subquery")
	case slices.Contains(otherJoins, strings.ToUpper(r.Alias)):
		l.failf(r.Pos, "there is no %s JOIN; %s", strings.ToUpper(r.Alias), joinRemedy)
	case r.Window != nil && r.Later != nil:
		l.failf(r.Later.Pos, "this source has a window already; remove one")
	case window != nil:
		s.Window = l.window(window)
	}
	return s
}

func (l *lowering) join(r *joinRule) Join {
	kind := strings.ToUpper(r.Kind)
	j := Join{Source: l.source(r.Source), Left: strings.HasPrefix(kind, "LEFT"), On: l.or(r.On)}
	if strings.HasPrefix(kind, "RIGHT") {
		l.failf(r.Pos, "there are JOIN and LEFT JOIN; for a right join, swap the sides")
	} else if strings.HasPrefix(kind, "FULL") {
		l.failf(r.Pos, "there is no FULL JOIN; %s", joinRemedy)
	}
	for _, name := range r.Using {
		j.Using = append(j.Using, unquotePath(name.Name.Value))
	}
	return j
}
