package console

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"unicode"
	"unicode/utf8"

	"html/template"

	"agentd/client"
	"agentd/protocol"
)

// A view is what every template gets.
type view struct {
	Title, Section string
	LoggedIn       bool
	Status         client.Status
	// Source is the address at which the script finds this page's live parts, and
	// After is its [afterHeader].
	Source, After string

	Outcome outcome
	Problem error
	// Form is what was typed into a form that failed.
	Form url.Values
	Data any
}

// templates are parsed at the first visit, so that no command pays for them.
var templates = sync.OnceValue(func() map[string]*template.Template {
	names := []string{"login", "missing"}
	for _, p := range pages {
		names = append(names, p.name)
	}
	shared := template.Must(
		template.New("layout.html").Funcs(words).ParseFS(files, "templates/layout.html", "templates/parts.html"),
	)
	all := map[string]*template.Template{}
	for _, name := range names {
		all[name] = template.Must(template.Must(shared.Clone()).ParseFS(files, "templates/"+name+".html"))
	}
	return all
})

func render(w http.ResponseWriter, name string, v view) {
	var html bytes.Buffer
	if err := templates()[name].Execute(&html, v); err != nil {
		http.Error(
			w,
			"this page hit a bug; `agentd halt` still stops the agent: "+err.Error(),
			http.StatusInternalServerError,
		)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(statusOf(v.Problem))
	_, _ = w.Write(inert(html.Bytes())) // fails only when nobody is left to tell
}

func statusOf(problem error) int {
	switch {
	case problem == nil:
		return http.StatusOK
	case protocol.CodeOf(problem) == protocol.NotRunning:
		return http.StatusServiceUnavailable
	default:
		return http.StatusUnprocessableEntity
	}
}

// inert spells out every character that is invisible, or could reorder what is
// shown around it. The templates deal with markup. This takes the whole page,
// so that none of them can forget it.
func inert(html []byte) []byte {
	out := make([]byte, 0, len(html))
	for _, r := range string(bytes.ReplaceAll(html, []byte("\r\n"), []byte("\n"))) {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' || r == '\u200c' ||
			r == '\u200d' { // scripts and emoji need the two joiners
			out = utf8.AppendRune(out, r)
		} else {
			out = fmt.Appendf(out, "[%U]", r)
		}
	}
	return out
}
