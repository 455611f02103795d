package console

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"

	"agentd/client"
	"agentd/internal/rule/factfile"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
	"agentd/tiers"
)

// maxImport fits the largest file and the form around it.
const maxImport = factfile.MaxSize + maxForm

var importPage = &page{name: "import", title: "Import and export", section: "vault", still: true, load: loadImport}

// An upload is a file that has been read, with the choices that came with it.
type upload struct {
	client.ImportRequest
	numberRepeats bool
}

type importData struct {
	// Plan is that of the upload, if there is one, and Problems are the first of its problems.
	Plan     *client.ImportPlan
	Problems []client.RowRemark
	// The rest fills the form, as it was last sent.
	Sharing                     sharing
	SkipExisting, NumberRepeats bool
	MaxMiB                      int
}

func loadImport(v *visit) any {
	d := importData{
		Sharing:      loadSharing(v, tiers.Fact{Tier: protocol.TierConfidential}),
		SkipExisting: v.field("skip-existing") != "", NumberRepeats: v.field("number-repeats") != "",
		MaxMiB: factfile.MaxSize >> 20,
	}
	u := v.login.upload.Load()
	if u == nil {
		return d
	}
	d.Plan = new(call(v, client.PlanImport, u.ImportRequest))
	d.Problems = d.Plan.Problems[:min(len(d.Plan.Problems), client.MaxImportProblems)]
	d.Sharing.Tier, d.Sharing.Topic = fmt.Sprint(cmp.Or(u.Tier, protocol.TierConfidential)), u.Topic
	d.SkipExisting, d.NumberRepeats = u.SkipExisting, u.numberRepeats
	if v.err != nil || len(d.Problems) > 0 { // it will never be imported, so its values need not stay
		v.login.upload.CompareAndSwap(u, nil)
	}
	return d
}

// readImport keeps the file's rows with the login, so that no value goes back to the browser.
func readImport(v *visit) outcome {
	v.login.upload.Store(nil)
	file, _, err := v.r.FormFile("file")
	v.require(err == nil, "choose a file")
	if v.err != nil {
		return outcome{}
	}
	defer file.Close()
	u := &upload{numberRepeats: v.field("number-repeats") != ""}
	u.ImportRequest, err = client.ReadFacts(file, u.numberRepeats)
	v.fail(err)
	u.Tier, u.Topic, u.SkipExisting = v.tier("tier"), v.field("topic"), v.field("skip-existing") != ""
	call(v, client.PlanImport, u.ImportRequest) // here, so that a wrong choice comes back with its form
	if v.err == nil {
		v.login.upload.Store(u)
	}
	return outcome{to: importPage}
}

func confirmImport(v *visit) outcome {
	u := v.login.upload.Load()
	v.require(u != nil && v.field("version") != "", "nothing was done; choose the file again")
	if v.err != nil {
		return outcome{}
	}
	done := decide(v, client.Import, u.ImportRequest)
	if v.err == nil {
		v.login.upload.CompareAndSwap(u, nil)
	}
	notice := fmt.Sprintf(
		"Imported %s, and skipped %s. Now delete the file: it is not encrypted, and your agent may be able to read it.",
		numeral.Count(done.Imported, "fact"), numeral.Grouped(done.Skipped),
	)
	return outcome{to: vaultPage, Notice: notice}.consequences(done.Withdrawn, nil)
}

func cancelImport(v *visit) outcome {
	v.login.upload.Store(nil)
	return outcome{to: importPage, Notice: "Nothing was imported."}
}

func exportFacts(v *visit) outcome {
	name := "vault." + v.field("format")
	v.require(name == "vault.xlsx" || name == "vault.csv", "choose a format")
	rows := call(v, client.ExportFacts, client.None{})
	var file bytes.Buffer
	if v.err == nil {
		v.fail(client.WriteFacts(&file, name, rows))
	}
	if v.err == nil {
		v.w.Header().Set("Content-Type", "application/octet-stream")
		v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		_, _ = file.WriteTo(v.w) // fails only when nobody is left to tell
	}
	return outcome{}
}
