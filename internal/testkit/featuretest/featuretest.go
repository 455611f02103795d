// Package featuretest is what the features' own tests share.
package featuretest

import (
	"github.com/go-json-experiment/json"

	"agentd/internal/core/courier"
)

// Decode returns a body, and whether a daemon would take it from a peer and could show it.
func Decode[T courier.Body](encoded []byte) (body T, ok bool) {
	if json.Unmarshal(encoded, &body) != nil || body.Validate() != nil {
		return body, false
	}
	text, _ := courier.Reveal(body)
	return body, text != ""
}
