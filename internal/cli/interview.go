package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// errNoAnswer ends an interview whose terminal has closed.
var errNoAnswer = errors.New("no answer came")

// An interview puts questions to the person at the terminal, until each has an answer that will do.
type interview struct {
	terminal *os.File
	out      *printer
}

// tell shows a line at once, since a wait or a hidden prompt may follow.
func (i interview) tell(format string, args ...any) {
	i.out.line(format, args...)
	_ = i.out.flush() // the printer keeps its error
}

func (i interview) text(question string) (string, error) {
	fmt.Fprint(i.out.w, question+" ")
	_ = i.out.flush()
	answer, err := bufio.NewReader(i.terminal).ReadString('\n') // a terminal gives one line to a read
	if err != nil {
		i.tell("")
		return "", errNoAnswer
	}
	return strings.TrimSpace(answer), nil
}

// checked asks until check accepts the answer. An empty one stands for usual.
func (i interview) checked(question, usual string, check func(string) error) (string, error) {
	for {
		answer, err := i.text(question)
		if err != nil {
			return "", err
		}
		if answer == "" {
			answer = usual
		}
		if err = check(answer); err == nil {
			return answer, nil
		}
		i.object(err)
	}
}

// object shows what was wrong, as a sentence.
func (i interview) object(err error) {
	text := inertLines(err.Error(), "")
	i.tell("%s%s.", strings.ToUpper(text[:1]), text[1:])
}

func (i interview) confirm(question string, usual bool) (yes bool, err error) {
	hint, usualAnswer := " [y/N]", "n"
	if usual {
		hint, usualAnswer = " [Y/n]", "y"
	}
	_, err = i.checked(question+hint, usualAnswer, func(answer string) error {
		answer = strings.ToLower(answer)
		if yes = strings.HasPrefix("yes", answer); !yes && !strings.HasPrefix("no", answer) {
			return errors.New("type y for yes, or n for no")
		}
		return nil
	})
	return yes, err
}

// pick returns the index of one of choices, given by its number or its first cell.
func (i interview) pick(question string, choices ...[]string) (index int, err error) {
	i.tell("%s", question)
	rows := make([][]string, len(choices))
	for n, choice := range choices {
		rows[n] = append([]string{fmt.Sprintf("  %d.", n+1)}, choice...)
	}
	i.out.table(rows...)
	_, err = i.checked("Type its number:", "", func(answer string) error {
		for index = range choices {
			if strings.TrimSuffix(answer, ".") == strconv.Itoa(index+1) || strings.EqualFold(answer, choices[index][0]) {
				return nil
			}
		}
		return fmt.Errorf("type a number from 1 to %d", len(choices))
	})
	return index, err
}
