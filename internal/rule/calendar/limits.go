package calendar

// MaxSize is the most bytes that [Parse] reads: several times a busy decade.
const MaxSize = 50 << 20

const (
	// Work on rules is counted in steps, each about one day examined, so that
	// no file can hold a caller for more than a fraction of a second.
	parseSteps     = 30_000_000 // for one file
	ruleSteps      = 500_000    // for one rule, so that it cannot starve the rest
	querySteps     = 12_000_000 // for one call of Busy
	instanceSteps  = 6          // an instance must also be placed and sorted
	exceptionSteps = 30         // an exception must also be stored

	// A rule that fires more than every five minutes leaves no usable gap, so
	// unless it soon ends it is taken as one long event.
	maxPerDay = 288
	maxDense  = 10_000

	maxZones   = 1000 // names looked up for one file; the world has about 600
	maxReasons = 4    // given for one event
	maxLabel   = 200  // characters of a UID or title in a Problem

	// The years that iCalendar can write, 0000 to 9999, in Unix seconds.
	firstSecond = -62167219200
	lastSecond  = 253402300799
	maxLength   = lastSecond - firstSecond
)

// A budget is the steps that some work may still take.
type budget int

// spend reports whether the budget covered the steps.
func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return *b >= 0
}

// share lets do spend at most one rule's part of the budget.
func (b *budget) share(do func(*budget)) {
	given := min(*b, ruleSteps)
	left := given
	do(&left)
	*b -= given - left
}
