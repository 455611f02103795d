package protocol

import "errors"

// A Step is something that a person or an agent can do next. It is data so that each
// face can put it its own way: as a command, a button, a sentence or a tool's name.
type Step string

// Steps lists every step, so that a face can be tested for having words for each.
var Steps []Step

func step(name string) Step {
	Steps = append(Steps, Step(name))
	return Step(name)
}

// The steps.
var (
	MakeWorkspace     = step("make-workspace")
	StartDaemon       = step("start-daemon")
	StartIsolated     = step("start-isolated-daemon")
	AskItsUser        = step("ask-the-daemons-user")
	EndDaemon         = step("end-daemon")
	StartHub          = step("start-hub")
	JoinHub           = step("join-hub")
	SeeStatus         = step("see-status")
	VerifyLog         = step("verify-log")
	RecoverPassphrase = step("recover-passphrase")
	ExportPrincipal   = step("export-principal")
	Resume            = step("resume")
	RefillBudget      = step("refill-budget")
	UseHook           = step("use-hook")
	PairWithSomeone   = step("pair")
	AwaitPairing      = step("await-pairing")
	SeePeers          = step("see-peers")
	SeeRegistry       = step("see-registry")
	SeeFacts          = step("see-facts")
	SeeTickets        = step("see-tickets")
	SeeCases          = step("see-cases")
	SeeTasks          = step("see-tasks")
	SeeMandates       = step("see-mandates")
	SeeCalendars      = step("see-calendars")
	SeeWakes          = step("see-wakes")
	NameContact       = step("name-contact")
	AddCalendar       = step("add-calendar")
	SetUpDiscord      = step("set-up-discord")
	LinkDiscord       = step("link-discord")
	RedoDiscord       = step("set-up-discord-again")
	TestDiscord       = step("test-discord")
	RunDoctor         = step("run-doctor")
	Isolate           = step("isolate")

	// These have a subject: a ticket's id, a fact's or a peer's name, or a tier.
	ReadTicket        = step("read-ticket")
	AcknowledgeTicket = step("acknowledge-ticket")
	GiveTopic         = step("give-topic")
	GrantFact         = step("grant-fact")
	GrantToPeer       = step("grant-to-peer")
	ChangePeer        = step("change-peer")
	LowerFacts        = step("lower-facts")
	ForgetValues      = step("forget-values")
)

// A Hint is the next step after an error or an alert.
type Hint struct {
	Step    Step   `json:"step"`
	Subject string `json:"subject,omitzero"`
}

// After returns err with s as its next step.
func (s Step) After(err error) error { return Hint{Step: s}.After(err) }

// About returns the hint to take s for subject.
func (s Step) About(subject string) Hint { return Hint{s, subject} }

// After returns err with h as its next step. With a zero hint, that is err.
func (h Hint) After(err error) error {
	if h == (Hint{}) || err == nil {
		return err
	}
	return &hintedError{err, h}
}

// HintOf returns the outermost hint in err's chain, or the zero one.
func HintOf(err error) Hint {
	if hinted, ok := errors.AsType[*hintedError](err); ok {
		return hinted.hint
	}
	return Hint{}
}

type hintedError struct {
	error
	hint Hint
}

func (e *hintedError) Unwrap() error { return e.error }
