package syntax

import "github.com/alecthomas/participle/v2/lexer"

// The next token alone chooses each branch of this grammar, so nothing is parsed twice.

type statementRule struct {
	Explain bool        `parser:"(@'EXPLAIN' 'ANALYZE'?)?"`
	Select  *selectRule `parser:"@@ ';'*"`
}

type selectRule struct {
	Pos      lexer.Position
	With     []*commonRule    `parser:"('WITH' @@ (',' @@)*)?"`
	Stream   string           `parser:"'SELECT' @('ISTREAM' | 'DSTREAM')?"`
	Distinct bool             `parser:"@'DISTINCT'?"`
	Items    []*itemRule      `parser:"@@ (',' @@)*"`
	Source   *sourceRule      `parser:"'FROM' @@"`
	Joins    []*joinRule      `parser:"@@*"`
	Early    []*optionRule    `parser:"@@*"`
	Where    *orRule          `parser:"('WHERE' @@)?"`
	GroupBy  []*orRule        `parser:"('GROUP' 'BY' @@ (',' @@)*)?"`
	Having   *orRule          `parser:"('HAVING' @@)?"`
	Qualify  *orRule          `parser:"('QUALIFY' @@)?"`
	Skyline  []*dimensionRule `parser:"('SKYLINE' 'OF' @@ (',' @@)*)?"`
	OrderBy  []*orderRule     `parser:"('ORDER' 'BY' @@ (',' @@)*)?"`
	Limit    *numberRule      `parser:"('LIMIT' @@)?"`
	Offset   *numberRule      `parser:"('OFFSET' @@)?"`
	Late     []*optionRule    `parser:"@@*"`
}

type commonRule struct {
	Name  lexer.Token `parser:"@Name"`
	Query *selectRule `parser:"'AS' '(' @@ ')'"`
}

type sourceRule struct {
	Pos    lexer.Position
	Query  *selectRule `parser:"( '(' @@ ')'"`
	Name   string      `parser:"| @Name"`
	Array  *orRule     `parser:"  ('(' @@ ')')? )"`
	Window *windowRule `parser:"('[' @@ ']')?"`
	Alias  string      `parser:"( ('AS' @Name | @Alias)"`
	Column string      `parser:"  ('(' @Name ')')?"`
	Later  *windowRule `parser:"  ('[' @@ ']')? )?"`
}

type joinRule struct {
	Pos    lexer.Position
	Kind   string      `parser:"( @',' | @('JOIN' | ('INNER' | 'CROSS') 'JOIN' | ('LEFT' | 'RIGHT' | 'FULL') 'OUTER'? 'JOIN') )"`
	Source *sourceRule `parser:"@@"`
	On     *orRule     `parser:"( 'ON' @@"`
	Using  []*nameRule `parser:"| 'USING' '(' @@ (',' @@)* ')' )?"`
}

type itemRule struct {
	Pos   lexer.Position
	Star  *starRule `parser:"  @@"`
	Expr  *orRule   `parser:"| @@"`
	Alias string    `parser:"  ('AS' @(Name | Keyword | String) | @Name)?"`
}

type starRule struct {
	Star    string         `parser:"@('*' | Star)"`
	Exclude []*nameRule    `parser:"('EXCLUDE' (@@ | '(' @@ (',' @@)* ')'))?"`
	Replace []*replaceRule `parser:"('REPLACE' '(' @@ (',' @@)* ')')?"`
}

type nameRule struct {
	Name lexer.Token `parser:"@Name"`
}

type replaceRule struct {
	Expr *orRule     `parser:"@@"`
	Name lexer.Token `parser:"'AS' @(Name | Keyword)"`
}

type windowRule struct {
	Pos       lexer.Position
	Range     *durationRule `parser:"  ( 'RANGE' @@"`
	Since     *timeRule     `parser:"  | 'SINCE' @@ )"`
	Slide     *durationRule `parser:"  (','? 'SLIDE' @@)?"`
	Session   *durationRule `parser:"| 'SESSION' @@"`
	From      *timeRule     `parser:"| 'FROM' @@"`
	To        *timeRule     `parser:"  'TO' @@"`
	Partition []*orRule     `parser:"| ('ROWS' | 'PARTITION' 'BY' @@ (',' @@)* 'ROWS')"`
	Rows      *numberRule   `parser:"  @@"`
	SlideRows *numberRule   `parser:"  (','? 'SLIDE' @@ 'ROWS'?)?"`
}

type optionRule struct {
	Pos    lexer.Position
	Sample *numberRule `parser:"  'SAMPLE' @@ ('PERCENT' | '%')"`
	Until  *timeRule   `parser:"| 'UNTIL' @@"`
	Emit   *emitRule   `parser:"| 'EMIT' @@"`
}

type emitRule struct {
	Every *durationRule `parser:"  'EVERY' @@"`
	Empty bool          `parser:"| @'EMPTY'"`
}

type numberRule struct {
	Pos  lexer.Position
	Text string `parser:"@Number"`
}

type durationRule struct {
	Pos  lexer.Position
	Text string `parser:"@Duration | @Number @Unit"`
}

type timeRule struct {
	Pos  lexer.Position
	Text string `parser:"@(String | Number)"`
}

type dimensionRule struct {
	Expr *orRule `parser:"@@"`
	Max  bool    `parser:"('MIN' | @'MAX')"`
}

type orderRule struct {
	Expr       *orRule `parser:"@@"`
	Desc       bool    `parser:"('ASC' | @'DESC')?"`
	NullsFirst bool    `parser:"('NULLS' (@'FIRST' | 'LAST'))?"`
}

type orRule struct {
	Terms []*andRule `parser:"@@ ('OR' @@)*"`
}

type andRule struct {
	Terms []*notRule `parser:"@@ ('AND' @@)*"`
}

type notRule struct {
	Pos   lexer.Position
	Nots  []string        `parser:"@'NOT'*"`
	Left  *arithmeticRule `parser:"@@"`
	Tests []*testRule     `parser:"@@*"`
}

type testRule struct {
	Pos        lexer.Position
	Comparison string          `parser:"  @('=' | '==' | '<>' | '!=' | '<' | '<=' | '>' | '>=')"`
	Right      *arithmeticRule `parser:"  @@"`
	IsNot      bool            `parser:"| 'IS' @'NOT'?"`
	Is         string          `parser:"  ( @('NULL' | 'TRUE' | 'FALSE')"`
	Other      *arithmeticRule `parser:"  | 'DISTINCT' 'FROM' @@ )"`
	NotMatch   *matchRule      `parser:"| 'NOT' @@"`
	Match      *matchRule      `parser:"| @@"`
}

type matchRule struct {
	In      []*orRule         `parser:"  'IN' '(' @@ (',' @@)* ')'"`
	Between []*arithmeticRule `parser:"| 'BETWEEN' @@ 'AND' @@"`
	Like    string            `parser:"| @('LIKE' | 'ILIKE')"`
	Pattern []*arithmeticRule `parser:"  @@ ('ESCAPE' @@)?"`
}

type arithmeticRule struct {
	First *signedRule `parser:"@@"`
	Rest  []*stepRule `parser:"@@*"`
}

type stepRule struct {
	Operator string      `parser:"@('||' | '+' | '-' | '*' | '/' | '//' | '%')"`
	Operand  *signedRule `parser:"@@"`
}

type signedRule struct {
	Pos      lexer.Position
	Signs    []string      `parser:"@('-' | '+')*"`
	Atom     *atomRule     `parser:"@@"`
	Suffixes []*suffixRule `parser:"@@*"`
}

type suffixRule struct {
	Cast   *typeRule `parser:"  '::' @@"`
	Index  *orRule   `parser:"| '[' @@ ']'"`
	Member string    `parser:"| '.' @(Name | Keyword)"`
	Zone   *atomRule `parser:"| 'AT':Keyword 'TIME' 'ZONE' @@"`
}

type intervalRule struct {
	Pos      lexer.Position
	Duration string    `parser:"'INTERVAL':Keyword ( @Duration"`
	Count    *atomRule `parser:"| @@"`
	Unit     string    `parser:"  @Unit? )"`
}

type typeRule struct {
	Pos  lexer.Position
	Name string `parser:"@Name 'PRECISION'?"`
}

type atomRule struct {
	Pos      lexer.Position
	Number   string        `parser:"  @Number"`
	String   string        `parser:"| @String"`
	Constant string        `parser:"| @('NULL' | 'TRUE' | 'FALSE')"`
	Inner    *orRule       `parser:"| '(' @@ ')'"`
	Case     *caseRule     `parser:"| @@"`
	Interval *intervalRule `parser:"| @@"`
	Name     string        `parser:"| @Name"`
	Call     *callRule     `parser:"  @@?"`
}

type callRule struct {
	Star     bool       `parser:"'(' ( @'*'"`
	Distinct bool       `parser:"    | @'DISTINCT'?"`
	Args     []*orRule  `parser:"      @@ (',' @@)*"`
	OrderBy  *orderRule `parser:"      ('ORDER' 'BY' @@)?"`
	As       *typeRule  `parser:"      ('AS' @@)? )? ')'"`
	Filter   *orRule    `parser:"('FILTER' '(' 'WHERE' @@ ')')?"`
	Over     *overRule  `parser:"@@?"`
}

type overRule struct {
	Over      bool         `parser:"@'OVER':Keyword '('"`
	Partition []*orRule    `parser:"('PARTITION' 'BY' @@ (',' @@)*)?"`
	OrderBy   []*orderRule `parser:"('ORDER' 'BY' @@ (',' @@)*)?"`
	Frame     *frameRule   `parser:"@@? ')'"`
}

type frameRule struct {
	Pos    lexer.Position
	Unit   string     `parser:"@('ROWS' | 'RANGE')"`
	From   *boundRule `parser:"( 'BETWEEN' @@"`
	To     *boundRule `parser:"  'AND' @@"`
	Single *boundRule `parser:"| @@ )"`
}

type boundRule struct {
	Current   bool        `parser:"  @'CURRENT' 'ROW'"`
	Rows      *numberRule `parser:"| ('UNBOUNDED' | @@)"`
	Following bool        `parser:"  ('PRECEDING' | @'FOLLOWING')"`
}

type caseRule struct {
	Subject  *orRule       `parser:"'CASE' @@?"`
	Branches []*branchRule `parser:"@@ @@*"`
	Else     *orRule       `parser:"('ELSE' @@)? 'END'"`
}

// branchRule is a rule of its own because participle reorders two captures into one slice within a repetition.
type branchRule struct {
	When *orRule `parser:"'WHEN' @@"`
	Then *orRule `parser:"'THEN' @@"`
}
