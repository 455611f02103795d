package console_test

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
)

const factsCSV = "Name;Value;Tier;Topic;Emergencies\nwifi;purple-otter;2;household\n" +
	"<b>passport;X4471902\nallergy;penicillin;;;medical\nunfilled;\n"

// importFile sends the import's form, with its other fields as pairs.
func (v *visitor) importFile(content string, pairs ...string) string {
	v.T.Helper()
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for pair := range slices.Chunk(pairs, 2) {
		v.Check(parts.WriteField(pair[0], pair[1]))
	}
	file, err := parts.CreateFormFile("file", "facts.csv")
	v.Check(err)
	fmt.Fprint(file, content)
	v.Check(parts.Close())
	return v.follow(v.do(http.MethodPost, "read-import", &body, "Content-Type", parts.FormDataContentType()))
}

func TestImportingShowsThePlanAndDoesOnlyThat(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		v := logIn(w, alice)
		facts := func() int { return len(Do(alice, client.Facts, client.FactsRequest{})) }
		v.shows(v.get("vault"), `href="import"`)
		v.shows(v.post("read-import"), "Choose a file")
		v.shows(v.importFile(`{"encrypted":true}`, "tier", "3"), "is encrypted", `value="3" checked`)
		v.shows(v.importFile("name,value\na,b\n", "tier", "2"), "needs a topic", `value="2" checked`)
		v.shows(v.importFile(strings.Repeat("a", 34<<20)), "the limit is 32 MiB")

		first := v.importFile(factsCSV, "tier", "3")
		v.shows(first, "Import 3 facts?", "1 at Tier 2, 2 at Tier 3", "&lt;b&gt;passport", "Row 5, “<bdi>unfilled")
		v.hides(first, "purple-otter", "X4471902")
		v.post("cancel-import")
		v.shows(v.submit(first, "confirm-import"), "choose the file again")

		// Another tab has chosen a wider tier since.
		v.importFile(factsCSV, "tier", "1")
		again := v.submit(first, "confirm-import")
		v.shows(again, "nothing was done", "2 at Tier 1")
		v.shows(v.post("confirm-import"), "Nothing was done")
		Equal(w, "the facts so far", facts(), 0)
		v.shows(v.submit(again, "confirm-import"), "Imported 3 facts, and skipped 1.", "wifi")

		more := factsCSV + "pin;7391\nPIN;0042\n"
		refused := v.importFile(more)
		v.shows(refused, "4 problems", "Row 2, “<bdi>wifi", "Row 6 has that name too")
		v.hides(refused, "confirm-import", "7391")
		plan := v.importFile(more, "skip-existing", "yes", "number-repeats", "yes")
		v.shows(v.submit(plan, "confirm-import"), "Imported 2 facts, and skipped 4.", "PIN (2)")
	})
}

func TestExportingDownloadsWhatImportReads(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		alice.Keep("pin", "0042", 4, "")
		v := logIn(w, alice)
		v.shows(v.post("export-facts", "format", "pdf"), "Choose a format")
		for _, format := range []string{"xlsx", "csv"} {
			answer := v.do(http.MethodPost, "export-facts", form("format", format))
			Equal(w, "its name", answer.Header().Get("Content-Disposition"), "attachment; filename=vault."+format)
			r, err := client.ReadFacts(answer.Body, false)
			w.Check(err)
			Equal(w, "the value", r.Rows[0].Value, "0042")
		}
		v.shows(v.get("log"), "Exported the vault")
	})
}

func TestImportingInABrowser(t *testing.T) {
	b := openBrowser(t)
	b.logIn(b.serve(b.Add("alice")))
	path := filepath.Join(t.TempDir(), "facts.csv")
	b.Check(os.WriteFile(path, []byte(factsCSV), 0o600))
	choose := func() {
		b.press(`a[href="vault"]`)
		b.press(`a[href="import"]`)
		b.do(chromedp.SetUploadFiles("#file", []string{path}))
		b.press("#preview")
	}
	choose()
	b.await("#planned", "allergy")
	b.look("import-plan")
	b.press("#import")
	b.await("#notice", "Imported 3 facts")
	choose()
	b.await("#problems", "3 problems")
	b.look("import-problems")
}
