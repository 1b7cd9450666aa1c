package query

// oldestWanted is the time before which a side's rows can match no row to come.
func (j *joiner) oldestWanted(side int, watermark int64) int64 {
	switch {
	case j.kind != intervalJoin || watermark == beforeAll:
		return beforeAll
	case side == leftSide:
		return watermark - j.highest - j.grace
	}
	return watermark + j.lowest - j.grace
}

// isTooLate reports whether the rows that a row would match may be gone.
func (j *joiner) isTooLate(side int, micros, watermark int64) bool {
	if j.kind == windowJoin {
		return micros < floorTo(watermark, j.slide)+j.slide-j.spans[side]
	}
	return j.kind == intervalJoin && micros < watermark-j.grace
}

func (j *joiner) hasPassed(micros, watermark int64) (some, all bool) {
	some = j.kind == windowJoin && floorTo(micros, j.slide)+j.slide <= watermark
	return some, (some || j.kind == intervalJoin) && (j.isTooLate(leftSide, micros, watermark) || j.isTooLate(rightSide, micros, watermark))
}

func (j *joiner) due(bool) int64 {
	if rows := j.sides[leftSide].rows; j.kind == intervalJoin && j.left && j.judged < len(rows) {
		return rows[j.judged].Micros + j.highest + 1
	}
	return j.nextEnd
}

func (j *joiner) advance(watermark int64) {
	for due := j.due(false); due <= watermark && due != never && j.node.running(); due = j.due(false) {
		if j.kind == windowJoin {
			j.closeWindow()
			continue
		}
		if row := j.sides[leftSide].rows[j.judged]; !row.Judged {
			j.judge(row, max(due-1, row.Micros), row.Micros+j.lowest)
		}
		j.judged++
	}
	if j.watermark = max(j.watermark, watermark); j.kind != intervalJoin {
		return
	}
	for side := range j.sides {
		if rows := j.sides[side].rows; len(rows) > 0 && rows[0].Micros < j.oldestWanted(side, j.watermark) {
			j.drop(side, j.oldestWanted(side, j.watermark))
		}
	}
	j.forgetThinnings(j.oldestWanted(leftSide, j.watermark) + j.lowest)
}

func (j *joiner) forgetThinnings(before int64) {
	for len(j.thinnings) > 0 && j.thinnings[0].Until < before {
		j.thinnings = j.thinnings[1:]
	}
}

// closeWindow joins the windows that end next.
func (j *joiner) closeWindow() {
	end, left, right := j.nextEnd, &j.sides[leftSide], &j.sides[rightSide]
	j.pairs = 0
	for _, row := range left.rows {
		if row.Micros < end-j.spans[leftSide] || row.Micros >= end || !j.node.running() {
			continue
		}
		if row.Matched, row.Judged = false, false; row.bucket != nil {
			j.match(leftSide, row, right.byKey[row.bucket.key].between(end-j.spans[rightSide], end-1))
		}
		j.judge(row, end-1, end-j.spans[rightSide])
	}
	j.nextEnd += j.slide
	for side := range j.sides {
		j.drop(side, j.nextEnd-j.spans[side])
	}
	if j.forgetThinnings(j.nextEnd - j.spans[rightSide]); len(left.rows)+len(right.rows) == 0 {
		j.nextEnd = never
	}
}
