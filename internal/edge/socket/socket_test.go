package socket

import (
	"bufio"
	"context"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"agentd/protocol"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const lastRequest = `{"jsonrpc":"2.0","id":"last","method":"echo","params":{"n":12345678901234567890}}`

// converse writes lines to a server that echoes, and returns its answers up to
// that to a last, proper request.
func converse(t *testing.T, lines string) (answers []string, survived bool) {
	ours, theirs := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		Serve(
			t.Context(),
			theirs,
			func(_ context.Context, _ string, params []byte) (any, error) { return jsontext.Value(params), nil },
		)
	}()
	go func() { _, _ = io.WriteString(ours, lines+"\n"+lastRequest+"\n") }()
	for scanner := bufio.NewScanner(ours); !survived && scanner.Scan(); {
		answers = append(answers, scanner.Text())
		survived = strings.Contains(scanner.Text(), `{"n":12345678901234567890}`)
	}
	_ = ours.Close()
	<-served
	return answers, survived
}

var badLines = map[string]string{
	`nonsense`: `"id":null`,
	`[{"jsonrpc":"2.0","id":1,"method":"echo"}]`:                        `one JSON object`,
	`{"jsonrpc":"2.0","id":7,"method":"echo","params":"caf` + "\xe9\"}": `"id":7`,
	`{"jsonrpc":"2.0","id":8,"method":"echo","params":"\ud800"}`:        `UTF-8`,
	`{"jsonrpc":"2.0","id":9,"method":"echo","params":{"a":1,"a":2}}`:   `no name twice`,
	`{"jsonrpc":"2.0","id":10}`:                                         `"id":10`,
}

func TestABadLineIsRefusedAndTheConnectionLives(t *testing.T) {
	for line, want := range badLines {
		answers, survived := converse(t, line)
		if !survived || len(answers) != 2 || !strings.Contains(answers[0], want) ||
			!strings.Contains(answers[0], `"error"`) {
			t.Errorf("%q was answered with %q, want an error with %s", line, answers, want)
		}
	}
}

func TestAnEndlessLineEndsTheConnection(t *testing.T) {
	answers, survived := converse(t, strings.Repeat("x", MaxRequest+1))
	if survived || len(answers) != 1 || !strings.Contains(answers[0], "limited to 4 MiB") {
		t.Errorf("got %q", answers)
	}
}

func FuzzServe(f *testing.F) {
	for line := range badLines {
		f.Add(line)
	}
	f.Add(`{"jsonrpc":"2.0","id":1,"result":null}`)
	f.Fuzz(func(t *testing.T, lines string) {
		if answers, survived := converse(t, lines); !survived && len(lines) < 4096 {
			t.Errorf("the connection died after %q", answers)
		}
	})
}

func TestAClientThatClosesItsHalfIsAnswered(t *testing.T) {
	path := filepath.Join(t.TempDir(), "socket")
	l, err := Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	halfClosed, served := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(served)
		conn, _ := l.Accept()
		Serve(t.Context(), conn, func(ctx context.Context, method string, _ []byte) (any, error) {
			<-halfClosed
			if method == "poll" {
				<-ctx.Done()
			}
			return "done", nil
		})
	}()
	conn, err := Dial(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, `{"jsonrpc":"2.0","id":1,"method":"poll"}`+"\n"+lastRequest+"\n")
	_ = conn.(*net.UnixConn).CloseWrite()
	close(halfClosed)
	if answer, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(answer, `"done"`) {
		t.Errorf("got %q, %v", answer, err)
	}
	_ = conn.Close()
	<-served // hanging up for good ends the poll
}

func TestAnAnswerThatIsCutOffMeansThatTheDaemonHasGone(t *testing.T) {
	const answer = `{"jsonrpc":"2.0","id":1,"result":["one","two"]}`
	for cut := range len(answer) {
		ours, theirs := net.Pipe()
		go func() {
			bufio.NewScanner(theirs).Scan()
			_, _ = io.WriteString(theirs, answer[:cut])
			_ = theirs.Close()
		}()
		c := NewClient(ours)
		if err := c.Call(t.Context(), "list", nil, new([]string)); protocol.CodeOf(err) != protocol.NotRunning {
			t.Errorf("%s gave %v", answer[:cut], err)
		}
		_ = c.Close()
	}
}
