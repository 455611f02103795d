package packaging

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// anthropicAPI is Anthropic's Messages API, streamed.
type anthropicAPI struct{}

func (anthropicAPI) parse(r *http.Request, body []byte) (request, error) {
	if !strings.HasSuffix(r.URL.Path, "/messages") {
		return request{}, errors.New("only messages are served")
	}
	var asked struct {
		Tools    []json.RawMessage
		Messages []struct{ Content json.RawMessage }
	}
	if err := json.Unmarshal(body, &asked); err != nil {
		return request{}, err
	}
	results := map[string]string{}
	for _, message := range asked.Messages {
		var blocks []struct {
			Call    string `json:"tool_use_id"`
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // a plain string has no results
		for _, block := range blocks {
			if block.Call != "" {
				results[block.Call] = plainText(block.Content)
			}
		}
	}
	return request{hasTools: len(asked.Tools) > 0, results: results}, nil
}

func (anthropicAPI) reply(w http.ResponseWriter, _ request, id string, call *toolCall) {
	block, delta, reason := object{
		"type": "text",
		"text": "",
	}, object{
		"type": "text_delta",
		"text": "Done.",
	}, "end_turn"
	if call != nil {
		block = object{"type": "tool_use", "id": id, "name": call.name, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": encode(call.args)}
		reason = "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	sendEvent(w, object{"type": "message_start", "message": object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": "scripted",
		"content": []any{}, "usage": usage,
	}})
	sendEvent(w, object{"type": "content_block_start", "index": 0, "content_block": block})
	sendEvent(w, object{"type": "content_block_delta", "index": 0, "delta": delta})
	sendEvent(w, object{"type": "content_block_stop", "index": 0})
	sendEvent(w, object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage})
	sendEvent(w, object{"type": "message_stop"})
}
