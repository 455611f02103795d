package transcripts_test

import (
	"fmt"
	"log"

	"github.com/go-json-experiment/json"

	"agentd/transcripts"
)

// The agent ada logs one event, and a reader finds that its content was changed.
func Example() {
	content := transcripts.Salt([]byte("Paired with Bob."))
	leaf, err := json.Marshal(
		transcripts.Entry{Event: transcripts.Linked, Time: now, Digest: transcripts.Digest(content)},
	)
	if err != nil {
		log.Fatal(err)
	}
	tree, hashes := transcripts.Tree{}.Append(leaf)
	head, err := tree.Sign(ada, now)
	if err != nil {
		log.Fatal(err)
	}

	copy(content.Content(), "Paired with Eve.")

	verifier, err := transcripts.NewVerifier(ada.Card, head)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(verifier.Add(transcripts.Record{Index: 0, Hashes: hashes, Leaf: leaf, Content: content}))
	// Output: entry 0 (linked): its content was changed
}
