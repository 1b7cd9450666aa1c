package query

import (
	"slices"
	"sort"
	"strings"
)

const joinRowBytes, bucketBytes = 112, 128

// joinRow is what a join holds of a row. Snapshots store it by its field names.
type joinRow struct {
	Micros  int64
	Members []byte
	// KeyWeight stands for the keys that thinning has dropped. Both rows of a pair have come through the same draw, so only the heavier counts.
	Weight, KeyWeight float64
	Hash, Cluster     uint32
	Matched, Judged   bool

	bucket *bucket // nil if its key has a NULL
}

// bucket is the rows of one key, in order of time.
type bucket struct {
	key  string
	rows []*joinRow
}

// between includes both ends. b may be nil.
func (b *bucket) between(from, to int64) []*joinRow {
	if b == nil {
		return nil
	}
	rows := b.rows
	if rows[0].Micros < from {
		rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].Micros >= from }):]
	}
	return rows[:placeOf(rows, to)]
}

// placeOf is the index after the rows up to a time.
func placeOf(rows []*joinRow, micros int64) int {
	if len(rows) == 0 || rows[len(rows)-1].Micros <= micros {
		return len(rows)
	}
	return sort.Search(len(rows), func(i int) bool { return rows[i].Micros > micros })
}

// joinSide is the rows that one side of a join holds.
type joinSide struct {
	rows  []*joinRow // in order of time
	byKey map[string]*bucket
	ended bool
}

func (s *joinSide) add(row *joinRow, key string, keyed bool) (grownBytes, place int) {
	place = placeOf(s.rows, row.Micros)
	if s.rows, grownBytes = slices.Insert(s.rows, place, row), joinRowBytes+len(row.Members); !keyed {
		return grownBytes, place
	}
	if row.bucket = s.byKey[key]; row.bucket == nil {
		if s.byKey == nil {
			s.byKey = map[string]*bucket{}
		}
		row.bucket = &bucket{key: strings.Clone(key)}
		s.byKey[row.bucket.key], grownBytes = row.bucket, grownBytes+bucketBytes+len(key)
	}
	row.bucket.rows = slices.Insert(row.bucket.rows, placeOf(row.bucket.rows, row.Micros), row)
	return grownBytes, place
}

func (s *joinSide) dropBefore(micros int64) (freedBytes, rows int) {
	for ; rows < len(s.rows) && s.rows[rows].Micros < micros; rows++ {
		row := s.rows[rows]
		freedBytes += joinRowBytes + len(row.Members)
		if b := row.bucket; b != nil {
			if b.rows[0], b.rows = nil, b.rows[1:]; len(b.rows) == 0 {
				delete(s.byKey, b.key)
				freedBytes += bucketBytes + len(b.key)
			}
		}
	}
	clear(s.rows[:rows])
	s.rows = s.rows[rows:]
	return freedBytes, rows
}
