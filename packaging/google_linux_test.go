package packaging

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// googleAPI is Google's Gemini API, streamed.
type googleAPI struct{}

func (googleAPI) parse(r *http.Request, body []byte) (request, error) {
	if !strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
		return request{}, errors.New("only streamed content is served")
	}
	var asked struct {
		Tools    []json.RawMessage
		Contents []struct {
			Parts []struct {
				FunctionResponse *struct {
					ID       string
					Response struct{ Output, Error string }
				}
			}
		}
	}
	if err := json.Unmarshal(body, &asked); err != nil {
		return request{}, err
	}
	results := map[string]string{}
	for _, content := range asked.Contents {
		for _, part := range content.Parts {
			if result := part.FunctionResponse; result != nil {
				results[result.ID] = result.Response.Output + result.Response.Error
			}
		}
	}
	return request{hasTools: len(asked.Tools) > 0, results: results}, nil
}

func (googleAPI) reply(w http.ResponseWriter, r request, id string, call *toolCall) {
	part := object{"text": "Done."}
	if call == nil && strings.Contains(r.body, `"name":"complete_task"`) { // which is how a sub-agent must end
		call = &toolCall{name: "complete_task", args: object{"result": "Done."}}
	}
	if call != nil {
		part = object{"functionCall": object{"id": id, "name": call.name, "args": call.args}}
	}
	content := object{"role": "model", "parts": []any{part}}
	sendEvent(w, object{"candidates": []any{object{"content": content, "finishReason": "STOP"}}})
}
