package calendar

import "slices"

// expand gives yield the rule's wall times from first to last, in order, until
// yield returns false. If the work runs out it returns how far it came, and false.
//
// It goes straight to the period that holds first, and pays for periods that
// match nothing. Package rrule does neither, so it serves only to check this.
func (r *rule) expand(first, last int64, work *budget, yield func(int64) bool) (reached int64, ok bool) {
	if first > last {
		return first, true
	}
	if !work.spend(1) {
		return first, false
	}
	x := expansion{rule: r, next: first, last: last, work: work, yield: yield, offsets: r.offsets()}
	work.spend(len(x.offsets))
	if r.frequency < daily {
		x.shortPeriods()
	} else {
		x.longPeriods()
	}
	return x.next, !x.starved
}

// nth returns the time of instance number count, of which DTSTART is the first,
// or last if that comes sooner or the work runs out.
func (r *rule) nth(count int, last int64, work *budget) (int64, bool) {
	if count == 1 {
		return r.start, true
	}
	_, ok := r.expand(r.start+1, last, work, func(wall int64) bool {
		count--
		if count == 1 {
			last = wall
		}
		return count > 1
	})
	return last, ok
}

// unit returns the seconds in the rule's period, or in a day if that is less.
func (r *rule) unit() int64 { return [...]int64{1, minute, hour, day}[min(r.frequency, daily)] }

// clock returns the hours, minutes and seconds that multiply each unit.
func (r *rule) clock() [3][]int {
	parts := [3][]int{r.hours, r.minutes, r.seconds}
	for i := range int(daily - min(r.frequency, daily)) {
		parts[i] = onTheDot
	}
	return parts
}

var onTheDot = []int{0}

// offsets returns the times within each unit, in seconds from its start.
func (r *rule) offsets() []int64 {
	var offsets []int64
	clock := r.clock()
	for _, h := range clock[0] {
		for _, m := range clock[1] {
			for _, s := range clock[2] {
				offsets = append(offsets, int64(h*hour+m*minute+s))
			}
		}
	}
	return offsets
}

// perDay returns about how many instances a day can hold at most.
func (r *rule) perDay() int64 {
	size := func(list []int, all int64) int64 {
		if list == nil {
			return all
		}
		return int64(len(list))
	}
	clock := r.clock()
	perUnit := size(r.positions, int64(len(clock[0])*len(clock[1])*len(clock[2])))
	return min(size(r.hours, 24)*size(r.minutes, 60)*size(r.seconds, 60), ((day-1)/(r.unit()*r.interval)+1)*perUnit)
}

// An expansion is one call of expand. Its methods return whether to go on.
type expansion struct {
	*rule
	next, last int64 // the wall times still wanted
	offsets    []int64
	work       *budget
	yield      func(int64) bool
	starved    bool
}

func (x *expansion) spend(steps int) bool {
	x.starved = !x.work.spend(steps)
	return !x.starved
}

// alignUp returns the first of origin, origin+step, ... that is at least n.
func alignUp(n, origin, step int64) int64 { return origin + floorDiv(n-origin+step-1, step)*step }

// longPeriods expands a rule that goes by days, weeks, months or years.
func (x *expansion) longPeriods() {
	var days []int64
	final := x.periodOf(x.last)
	for period := alignUp(x.periodOf(x.next), x.periodOf(x.start), x.interval); period <= final; period += x.interval {
		first, last := x.daysOf(period)
		if x.positions == nil { // else the whole period is needed, to count in
			first, last = max(first, floorDiv(x.next, day)), min(last, floorDiv(x.last, day))
		}
		days = x.appendDays(days[:0], first, last, x.work)
		if !x.spend(1) || !x.emit(days, day) {
			return
		}
	}
}

// shortPeriods expands a rule that goes by hours, minutes or seconds.
func (x *expansion) shortPeriods() {
	unit := x.unit()
	origin, step := floorDiv(x.start, unit)*unit, unit*x.interval
	var days []int64
	for at := alignUp(floorDiv(x.next, unit)*unit, origin, step); at <= x.last && x.spend(1); {
		today := floorDiv(at, day)
		if len(days) == 0 || days[0] != today {
			days = x.appendDays(days[:0], today, today, x.work)
		}
		skip, clock := unit, int(at-today*day)
		switch {
		case len(days) == 0:
			skip = day
		case !allows(x.hours, clock/hour):
			skip = hour
		case x.frequency <= minutely && !allows(x.minutes, clock/minute%60):
			skip = minute
		case x.frequency == secondly && !allows(x.seconds, clock%60):
		case !x.emit([]int64{at}, 1):
			return
		}
		at = alignUp((floorDiv(at, skip)+1)*skip, origin, step)
	}
}

// emit yields one period: each offset from each of starts, which are in units
// of scale seconds, or those of them that BYSETPOS picks.
func (x *expansion) emit(starts []int64, scale int64) bool {
	total := len(starts) * len(x.offsets)
	one := func(i int) bool {
		wall := starts[i/len(x.offsets)]*scale + x.offsets[i%len(x.offsets)]
		if wall > x.last || !x.spend(instanceSteps) {
			return false
		}
		if wall < x.next {
			return true
		}
		x.next = wall + 1
		return x.yield(wall)
	}
	if x.positions != nil {
		return x.spend(len(x.positions)) && !slices.ContainsFunc(x.picked(total), func(i int) bool { return !one(i) })
	}
	for i := range total {
		if !one(i) {
			return false
		}
	}
	return true
}

// picked returns the indexes that BYSETPOS picks from total instances.
func (r *rule) picked(total int) []int {
	var picked []int
	for _, position := range r.positions {
		if position < 0 {
			position += total + 1
		}
		if 1 <= position && position <= total {
			picked = append(picked, position-1)
		}
	}
	slices.Sort(picked)
	return picked
}
