// Package screen finds secret values in the text that an agent writes for a
// peer. It works from keyed fingerprints, so it needs no value in the clear.
//
// Call [Fingerprints] when a value is stored, gather the results with
// [NewIndex], and pass each outgoing text to [Index.Scan].
//
// A text gives a value away when it holds, as whole words:
//   - the value;
//   - a sentence or line of it with at least 20 letters and digits;
//   - a code in it, of at least 8 letters and digits, or a number of at least 9 digits;
//
// or when it holds any 39 letters and digits of the value in a row.
//
// Only letters and digits are compared, so case, spacing, punctuation, accents,
// invisible characters and Unicode compatibility forms hide nothing. Nor do
// base64 and hex, up to three layers deep, or JSON and percent escapes.
//
// The screen guards against a careless agent, not a cunning one. It misses a
// paraphrase or translation, a value split between texts, look-alike letters
// from another script, and any other encoding. Whoever has both the key and the
// fingerprints can test guesses, and so recover a short value.
package screen
