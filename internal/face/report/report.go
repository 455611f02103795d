// Package report sets out the findings on a bundle as one HTML file, to be read
// or printed. The file runs nothing and loads nothing.
package report

import (
	_ "embed"
	"encoding/hex"
	"io"
	"strings"

	"html/template"

	"agentd/protocol"
	"agentd/transcripts"
)

//go:embed report.html
var source string

// Write writes the report of f.
func Write(w io.Writer, f transcripts.Findings) error {
	// It is parsed here so that other commands do not pay for it on starting.
	page, err := template.New("report").Funcs(template.FuncMap{
		"failed":   func(f transcripts.Findings) string { return strings.Join(f.Failed(), ", ") },
		"unlisted": (*transcripts.Check).Unlisted,
		"hex":      hex.EncodeToString,
		"utc":      func(t protocol.Time) string { return t.Local().UTC().Format("2 January 2006, 15:04:05 UTC") },
	}).Parse(source)
	if err != nil {
		return err
	}
	return page.Execute(w, f)
}
