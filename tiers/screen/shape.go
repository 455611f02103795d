package screen

// A Shape is a sort of value that could be guessed. Shapes are stored, so their numbers are fixed.
type Shape uint8

// The shapes.
const (
	Digits4 Shape = iota + 1
	Digits5
	Digits6
	Digits7
	Round     // a sum of five to seven digits, of which three or so are not zeros
	Date      // with its year
	DayOfYear // a date without one
	Code      // a few letters and digits
	RareWord  // a word in no list
	Name      // of a person or a place, in ordinary words
	Sensitive // a word about health, money trouble, the law or intimacy

	shapes = iota + 1
)

const (
	// distinctiveRange is the number of possible values past which guessing is no use.
	distinctiveRange = 10_000_000

	// minPiece is the fewest letters or digits of a guessable value, bar a sensitive word.
	minPiece = 4

	// longWord is the length from which a word in no list is taken for a password.
	longWord = 12

	// maxAllowance bounds what must be remembered of the candidates of one shape.
	maxAllowance = 10_000
)

var shapeFacts = [shapes]struct {
	// size is how many values there are, and table the most in a text that is not a table of them.
	size, table int
	plural      string
}{
	Digits4:   {10_000, 8, "four-digit numbers"},
	Digits5:   {100_000, 8, "five-digit numbers"},
	Digits6:   {1_000_000, 8, "six-digit numbers"},
	Digits7:   {10_000_000, 8, "seven-digit numbers"},
	Round:     {2000, 8, "round sums"},
	Date:      {36_500, 8, "dates"},
	DayOfYear: {0, 8, "days of the year"}, // too few to spare any
	Code:      {30_000, 8, "short codes"},
	RareWord:  {100_000, 64, "unusual words"},
	Name:      {100_000, 32, "names"},
	Sensitive: {0, 32, "words about health, money trouble, the law or intimacy"},
}

// Allowance returns with how many different candidates a value of this shape may be compared in a month: one in a
// hundred of those that there are.
func (s Shape) Allowance() int {
	size := shapeFacts[s].size
	if s == Sensitive {
		size = dictionary().sensitive
	}
	return min(size/100, maxAllowance)
}

// String names values of this shape, in the plural.
func (s Shape) String() string { return shapeFacts[s].plural }

// Numeric reports whether the shape is one of numbers or dates.
func (s Shape) Numeric() bool { return s <= DayOfYear }

// digitsShape returns the shape of a number of n digits, if that could be guessed and is not everyday.
func digitsShape(n int) (Shape, bool) { return Digits4 + Shape(n-4), n >= 4 && n <= 7 }
