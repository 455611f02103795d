package protocol

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// CheckText checks a text that an agent wrote.
func CheckText(text string) error {
	switch {
	case text == "":
		return Invalid.Errorf("the text is empty")
	case len(text) > MaxText:
		return ErrTooLarge
	case !utf8.ValidString(text):
		return Invalid.Errorf("the text is not UTF-8; convert it first, for example with iconv")
	case len(text) > MaxText/len(`\u0000`): // shorter texts fit however they are escaped
		quoted, err := jsontext.AppendQuote(nil, text)
		if err != nil || len(quoted)-len(`""`) > MaxText {
			return ErrTooLarge
		}
	}
	return nil
}

// CheckPurpose checks a few sentences that a principal will have to read, and
// that may be empty. What says what they are, for the error.
func CheckPurpose(what, text string) error {
	if !utf8.ValidString(text) || utf8.RuneCountInString(text) > MaxPurpose {
		return Invalid.Errorf("the %s must be UTF-8 text of at most %d characters", what, MaxPurpose)
	}
	return nil
}

// Choose returns the one of choices that text names, in any letter case. What
// says what they are, for an error that lists them.
func Choose[T ~string](what, text string, choices []T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if names[i] = string(choice); strings.EqualFold(names[i], strings.TrimSpace(text)) {
			return choice, nil
		}
	}
	return "", Invalid.Errorf("there is no %s %.64q; choose from %s", what, text, strings.Join(names, ", "))
}

// CheckName checks a name that will be shown to people. What says what kind of
// name it is, for the error.
func CheckName(what, name string) error {
	switch {
	case Visible(name) == "" || name != strings.TrimSpace(name):
		return Invalid.Errorf("the %s must not be empty, or start or end with a space", what)
	case utf8.RuneCountInString(name) > MaxName:
		return Invalid.Errorf("the %s is longer than %d characters", what, MaxName)
	case !utf8.ValidString(name), !printable(name):
		return Invalid.Errorf("the %s must be printable UTF-8 text on one line", what)
	}
	return nil
}

// IsSnowflake reports whether s has the form of an id in Discord.
func IsSnowflake(s string) bool {
	_, err := strconv.ParseUint(s, 10, 64)
	return err == nil && s[0] != '0'
}

// isWord reports whether s has the form of a kind or a reason. Such a word is
// safe to store and show even when it is one that we do not know.
func isWord(s string) bool {
	return s != "" && len(s) <= 32 &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '-' && (r < 'a' || r > 'z') })
}
