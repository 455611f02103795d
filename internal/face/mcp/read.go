package mcp

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/protocol"
	"agentd/safetystop"
)

// reader returns the name of the tool that reads on. The hook lets a worker call only those that start with work_.
func (s *Server) reader() string {
	if s.worker {
		return "work_read"
	}
	return "read"
}

const readDescription = "Read on in a text or a list that was cut short, or read one message again."

type readRequest struct {
	ID string `json:"id" jsonschema:"the value of a field that ends in _rest, or a message's id"`
}

// partID names a message's text from some byte on. The daemon has it, so it works in any later session.
func partID(message string, offset int) string { return fmt.Sprintf("%s@%d", message, offset) }

func (s *Server) read(ctx context.Context, r readRequest) (answer, error) {
	if kept, ok := s.shelf.get(r.ID); ok {
		return s.readRest(kept)
	}
	message, from, isPart := strings.Cut(r.ID, "@")
	offset, err := strconv.ParseUint(from, 10, 31)
	var id protocol.MessageID
	if id.UnmarshalText([]byte(message)) != nil || (isPart && err != nil) {
		return answer{}, protocol.Invalid.Errorf(
			"there is nothing to read under %.64q; the rest of a result is kept for %.0f minutes, so list it again",
			r.ID, shelfLife.Minutes())
	}
	return s.readMessage(ctx, id, int(offset))
}

// mayRead holds a stopped agent to what the daemon would still tell it.
func (s *Server) mayRead(despite safetystop.State) error {
	workspace, err := config.Locate(s.home)
	if err != nil {
		return err
	}
	standing, _ := workspace.ReadStopMark() // one that cannot be read says halted
	if standing.State.Exceeds(despite) {
		return standing.Err()
	}
	return nil
}

// readRest marks every rest as untrusted, since the mark on its start is not in sight.
func (s *Server) readRest(kept rest) (answer, error) {
	if err := s.mayRead(kept.source.despite); err != nil {
		return answer{}, err
	}
	name := "text"
	if kept.value.Kind() == '[' {
		name = "items"
	}
	body := object{{"untrusted", jsontext.Value("true")}, {name, kept.value}}
	return answer{body: body.encode(), source: kept.source}, nil
}

func (s *Server) readMessage(ctx context.Context, id protocol.MessageID, offset int) (answer, error) {
	page, err := call(ctx, s, client.Log, client.LogRequest{ID: id, Reading: true})
	if err != nil {
		return answer{}, err
	}
	// The log answers a stopped agent too, but with a notice in place of the text.
	if err := s.mayRead(safetystop.Running); err != nil {
		return answer{}, err
	}
	part := entryOf(page.Entries[0])
	if offset > len(part.Text) {
		return answer{}, protocol.Invalid.Errorf(
			"that message is not so long, or has been erased; read it by its id alone",
		)
	}
	part.Offset = charStart(part.Text, offset)
	part.Text = part.Text[part.Offset:]
	return answer{body: part, source: fromLog}, nil
}
