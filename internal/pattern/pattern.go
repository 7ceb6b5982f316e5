// Package pattern measures regular expressions, so that a costly one can be refused before it is compiled.
package pattern

import "regexp/syntax"

// These bound the work of matching one name. A list of 500 host names fits.
const (
	MaxSize = 10000
	// Each optional part keeps one more way of matching open at every letter.
	MaxOptionsInARow = 150
)

// ExpandedSize is the length of a pattern with its repeats written out.
func ExpandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += ExpandedSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// OptionalParts counts the uses of ?, * and +, with repeats written out: the most
// in any one alternative, and all.
func OptionalParts(re *syntax.Regexp) (inARow, all int) {
	for _, sub := range re.Sub {
		subInARow, subAll := OptionalParts(sub)
		if all += subAll; re.Op == syntax.OpAlternate {
			inARow = max(inARow, subInARow)
		} else {
			inARow += subInARow
		}
	}
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		return inARow + 1, all + 1
	case syntax.OpRepeat:
		copies, own := max(re.Min, re.Max, 1), max(re.Max-re.Min, -min(re.Max, 0)) // Max is -1 for no limit
		return copies*inARow + own, copies*all + own
	}
	return inARow, all
}
