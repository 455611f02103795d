package daemontest

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/transcripts"
)

// Bundle exports n's log, and ends the test unless it passes every check.
func (n *Node) Bundle() ([]byte, transcripts.Findings) {
	w := n.world
	w.T.Helper()
	var bundle bytes.Buffer
	_, err := client.WriteBundle(w.T.Context(), &bundle, n.Agent.BundlePages())
	w.Check(err)
	findings, err := transcripts.VerifyBundle(bytes.NewReader(bundle.Bytes()), n.Card.Principal)
	w.Check(err)
	if !findings.Verified {
		checks, _ := json.Marshal(findings.Checks)
		w.T.Fatalf("the bundle of %s does not verify: %s", n.Name, checks)
	}
	return bundle.Bytes(), findings
}
