package client

import "agentd/protocol"

// The operations with which the principal sets Discord up.
var (
	GetDiscord = op[None, Discord]("discord.status", Agent,
		"Say how Discord is set up, and what is wrong with it.",
		readOnly, whileStopped)
	SetDiscord = op[DiscordRequest, Discord]("discord.setup", Principal,
		"Mirror to a Discord channel, through a webhook or a bot.")
	BindDiscord = op[BindRequest, Discord]("discord.peers", Principal,
		"Name the peers that appear in the channel.")
	LinkDiscord = op[LinkRequest, Discord]("discord.link", Principal,
		"Say which Discord account is the principal's, or wait for it to give a code.")
	TestDiscord = op[None, Discord]("discord.test", Principal,
		"Post a greeting, and try again whatever had failed.")
	RemoveDiscord = op[None, Discord]("discord.off", Principal,
		"Stop using Discord, and forget its secret and the account.")
)

// A DiscordMode is how the daemon reaches Discord.
type DiscordMode string

// The modes.
const (
	DiscordOff     DiscordMode = "off"
	DiscordWebhook DiscordMode = "webhook" // the mirror alone
	DiscordBot     DiscordMode = "bot"
)

// DiscordAccess is what it takes to post.
type DiscordAccess struct {
	Mode DiscordMode `json:"mode"`
	// Secret is the bot's token or the webhook's address. It is never shown again.
	Secret  string `json:"secret"`
	Channel string `json:"channel,omitzero"` // the bot's
	// Endpoint, if set, is the address that stands in for https://discord.com.
	Endpoint string `json:"endpoint,omitzero"`
}

// DiscordRequest is the input of [SetDiscord].
type DiscordRequest struct {
	DiscordAccess
	BindRequest
}

// BindRequest is the input of [BindDiscord].
type BindRequest struct {
	Peers []string `json:"peers"`
}

// LinkRequest is the input of [LinkDiscord]: an account's id, or else a code
// that is good once, and only while the call waits.
type LinkRequest struct {
	Account string  `json:"account,omitzero"`
	Code    string  `json:"code,omitzero"`
	Wait    Seconds `json:"wait,omitzero"`
}

// Discord is how Discord is set up, and how that is going.
type Discord struct {
	Mode     DiscordMode `json:"mode"`
	Channel  string      `json:"channel,omitzero"`
	Endpoint string      `json:"endpoint,omitzero"`
	Account  string      `json:"account,omitzero"`
	Peers    []string    `json:"peers"`
	// Listening is set while the bot hears commands and buttons.
	Listening bool             `json:"listening"`
	Problems  []DiscordProblem `json:"problems"`
}

// A DiscordProblem is the name of something that keeps Discord from working.
type DiscordProblem string

// The problems. They are fixed words because an error's text could quote a secret.
const (
	DiscordBadToken    DiscordProblem = "bad-token"
	DiscordNoChannel   DiscordProblem = "unknown-channel"
	DiscordNoWebhook   DiscordProblem = "unknown-webhook"
	DiscordNoAccess    DiscordProblem = "no-permission"
	DiscordNoDirect    DiscordProblem = "direct-messages-closed"
	DiscordRejected    DiscordProblem = "rejected"
	DiscordLimited     DiscordProblem = "rate-limited"
	DiscordUnreachable DiscordProblem = "unreachable"
	DiscordNoGateway   DiscordProblem = "disconnected"
	DiscordDamaged     DiscordProblem = "damaged"
)

var discordProblems = map[DiscordProblem]struct {
	cause, advice string
	next          protocol.Step
}{
	DiscordBadToken:  {"Discord does not accept the token", "get a new one", protocol.RedoDiscord},
	DiscordNoChannel: {"the channel does not exist any more", "choose another", protocol.RedoDiscord},
	DiscordNoWebhook: {"the webhook does not exist any more", "make another", protocol.RedoDiscord},
	DiscordNoAccess: {
		"the bot may not post in the channel", "let it view the channel and send messages there", protocol.TestDiscord,
	},
	DiscordNoDirect:    {"the bot cannot write to you", "allow direct messages from its server", protocol.TestDiscord},
	DiscordRejected:    {"Discord would not take a request", "if that lasts, the setup is wrong", protocol.RedoDiscord},
	DiscordLimited:     {"Discord has asked for a pause", "the mirror catches up by itself", ""},
	DiscordUnreachable: {"Discord cannot be reached", "the mirror catches up when it can", ""},
	DiscordNoGateway: {
		"the bot has lost its connection, so commands and buttons do not work", "it reconnects by itself", "",
	},
	DiscordDamaged: {"what is stored for Discord cannot be read or written", "check the disk", protocol.RedoDiscord},
}

// Cause says what p means.
func (p DiscordProblem) Cause() string { return discordProblems[p].cause }

// Explain says what p means, and what to do about it before [DiscordProblem.Next].
func (p DiscordProblem) Explain() string { return p.Cause() + "; " + discordProblems[p].advice }

// Next returns the step to take with agentd, or the zero hint if p passes by itself.
func (p DiscordProblem) Next() protocol.Hint { return protocol.Hint{Step: discordProblems[p].next} }

// Err returns p as an error that carries its next step.
func (p DiscordProblem) Err() error {
	return p.Next().After(protocol.Failed.Errorf("%s: %s", p, p.Explain()))
}
