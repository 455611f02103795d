package transcripts

import "agentd/protocol"

// An Attestation is the part of a principal's act that anyone may see. Whoever
// signs the act signs this too, as a document of the same type, and it stands
// in the act's [Entry]. It thus outlives the act's words, and reveals none.
type Attestation struct {
	// Agent and Index give it one place in one log, so that it cannot be used again.
	Agent  protocol.ID       `json:"agent-id"`
	Index  uint64            `json:"index"`
	Peer   protocol.ID       `json:"peer,omitzero"`
	Ticket protocol.TicketID `json:"ticket,omitzero"`
	// Act is the digest of the whole signed act. The signature in that is its
	// salt: nobody without the key can confirm a guess.
	Act protocol.Bytes `json:"act"`
}
