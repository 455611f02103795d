// Package screen finds secret values in the text that an agent writes for a
// peer. It works from keyed fingerprints, so it needs no value in the clear.
//
// Call [NewGuard] when a value is stored, and gather the guards with [NewIndex].
// For each message, [Index.Scan] reads its texts, and [Index.Hits] says which
// values it gives away. [Quotes] is for what peers have written.
//
// To hold a message is to tell its writer that a guess was right, so how a
// value is compared depends on its [Class]:
//   - A distinctive one has over ten million like it, and is always compared.
//   - A guessable one, such as a PIN or a date, is compared only with the
//     candidates that an allowance admits, and never with a table of them.
//   - An everyday one, such as "Tuesday", counts only if the text or the peer's
//     question speaks of its fact. If the agent cannot read the value, that is
//     enough, and nothing is compared.
//
// A longer value also has telling parts, each of which is treated by its own class.
//
// Only letters and digits are compared, so case, spacing, punctuation, accents,
// invisible characters and Unicode compatibility forms hide nothing. Nor do
// base64 and hex, up to three layers deep, or JSON and percent escapes.
//
// The screen guards against a careless agent, not a cunning one. It misses a
// paraphrase or translation, look-alike letters from another script, and any
// other encoding. Its word lists are English. Whoever has both the key and the
// fingerprints can test guesses, and so recover a short value.
package screen
