package alerts

import "fmt"

// ShowOnDiscord declares kinds of alert whose text is the daemon's own, with names but nobody's
// words. Discord gets no other: it may tell of a refusal, or hold a note. Call it before the daemon serves.
func (a *Alerts) ShowOnDiscord(kinds ...string) {
	for _, kind := range kinds {
		a.ShowOnDiscordAs(kind, "")
	}
}

// ShowOnDiscordAs is [Alerts.ShowOnDiscord] for a kind that gets text in place of its own.
// It panics on a second declaration of one kind.
func (a *Alerts) ShowOnDiscordAs(kind, text string) {
	if _, twice := a.discord[kind]; twice {
		panic(fmt.Sprintf("the kind of alert %q is declared twice", kind))
	}
	a.discord[kind] = text
}

// ForDiscord returns what Discord may be told of an alert with that kind and text, if anything.
func (a *Alerts) ForDiscord(kind, text string) (string, bool) {
	instead, declared := a.discord[kind]
	if !declared || instead != "" {
		return instead, declared
	}
	return text, true
}
