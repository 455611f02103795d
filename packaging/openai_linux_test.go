package packaging

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// openAIAPI is OpenAI's Responses API, streamed.
type openAIAPI struct{}

// freeText is the one argument of a tool that takes text and not JSON.
const freeText = "free text"

func (openAIAPI) parse(r *http.Request, body []byte) (request, error) {
	if !strings.HasSuffix(r.URL.Path, "/responses") {
		return request{}, errors.New("only responses are served")
	}
	var asked struct {
		Tools []json.RawMessage
		Input []struct {
			Call   string `json:"call_id"`
			Output json.RawMessage
			Tools  []json.RawMessage // newer models are given their tools as input
		}
	}
	if err := json.Unmarshal(body, &asked); err != nil {
		return request{}, err
	}
	results := map[string]string{}
	for _, item := range asked.Input {
		asked.Tools = append(asked.Tools, item.Tools...)
		if item.Output != nil {
			results[item.Call] = plainText(item.Output)
		}
	}
	return request{hasTools: len(asked.Tools) > 0, results: results}, nil
}

func (openAIAPI) reply(w http.ResponseWriter, _ request, id string, call *toolCall) {
	var item object
	switch {
	case call == nil:
		item = object{
			"type":    "message",
			"role":    "assistant",
			"content": []object{{"type": "output_text", "text": "Done."}},
		}
	case call.args[freeText] != nil:
		item = object{"type": "custom_tool_call", "call_id": id, "name": call.name, "input": call.args[freeText]}
	default:
		item = object{"type": "function_call", "call_id": id, "name": call.name, "arguments": encode(call.args)}
	}
	if call != nil && call.namespace != "" {
		item["namespace"] = call.namespace
	}
	response := object{"id": "resp_" + rand.Text()}
	sendEvent(w, object{"type": "response.created", "response": response})
	sendEvent(w, object{"type": "response.output_item.done", "item": item})
	sendEvent(w, object{"type": "response.completed", "response": response})
}
