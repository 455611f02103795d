package daemon_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

func table(w *World, text string) client.ImportRequest {
	w.T.Helper()
	r, err := client.ReadFacts(strings.NewReader(text), false)
	w.Check(err)
	return r
}

// onImport is the import's row in decisions.
func onImport(w *World, alice, _ *Node) decision {
	r := table(w, "name,value\nwifi,purple-otter\npassport,X4471902\n")
	r.SkipExisting = true
	return decision{
		show:   func() client.Version { return Do(alice, client.PlanImport, r).Version },
		change: func() { alice.Keep("WiFi", "another value", 4, "") },
		act:    deciding(w, alice, client.Import, r),
	}
}

func TestImportedFactsAreLikeAnyOthers(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		r := table(w, "name,value,tier,topic,emergencies\n"+
			"wifi,purple-otter,Tier 2,Household,\npassport,X4471902,,,\nallergy,penicillin,,,Medical; child-safety\nunfilled,\n")
		entries := len(alice.Entries())
		plan := Do(alice, client.PlanImport, r)
		Equal(w, "the tiers", plan.Tiers(), "1 at Tier 2, 2 at Tier 4")
		Equal(w, "the marks", plan.Facts[2].Emergencies, []tiers.Condition{"medical", "child-safety"})
		Equal(w, "the plan says how it is screened", plan.Facts[1].Screening, screen.Distinctive)
		Equal(w, "the facts after a plan", len(Do(alice, client.Facts, client.FactsRequest{})), 0)

		bob.Stop()
		queued := alice.Send(bob, "My number is X4471902")
		done, err := client.Import.Decide(w.T.Context(), alice.Principal(), plan.Version, r)
		w.Check(err)
		Equal(w, "the counts", done, client.Imported{Imported: 3, Skipped: 1, Withdrawn: 1})
		Equal(w, "the message still waits", alice.State(queued) == protocol.Queued, false)
		shown := fmt.Sprint(plan, alice.Entries()[entries:])
		Equal(w, "a value is shown", strings.Contains(shown, "otter") || strings.Contains(shown, "penicillin"), false)

		bob.Start()
		Equal(w, "what bob is given", bob.Ask(alice, "wifi").Value, "purple-otter")
		passport := AsPrincipal(alice, client.GetFact, client.FactRequest{Name: "passport"})
		Equal(w, "the passport", []any{passport.Value, passport.Source}, []any{"X4471902", tiers.FromPrincipal})
	})
}

func TestAnImportIsOfTheValuesThatWerePlanned(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		planned, other := table(w, "name,value\nwifi,purple-otter\n"), table(w, "name,value\nwifi,purple-heron\n")
		w.Fails(
			deciding(w, alice, client.Import, other)(Do(alice, client.PlanImport, planned).Version),
			protocol.Stale,
			"",
		)
		Do(alice, client.PlanImport, planned)
		Do(alice, client.Import, other)
		Equal(
			w,
			"the value",
			AsPrincipal(alice, client.GetFact, client.FactRequest{Name: "wifi"}).Value,
			"purple-heron",
		)
	})
}

func TestOneBadRowImportsNothing(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		alice.Keep("Größe", "182 cm", 3, "")
		for row, want := range map[string]string{
			"GRÖSSE,secret":                     `row 3, "GRÖSSE": the vault has that name already`,
			"GOOD,secret":                       `row 3, "GOOD": row 2 has that name too`,
			"a,b,secret":                        "row 3: the tier must be",
			"a,b,2":                             "row 3: what is Tier 2 needs a topic",
			"a,b,,secret":                       "row 3: the topic must be among household,",
			"a,b,,,secret":                      "row 3: the emergencies must be among physical-danger,",
			"a,b,,,,secret":                     "row 3: the source must be among record,",
			"a,b,,,,,secret":                    "row 3: the time observed must be",
			"a,b,,,,,,secret":                   "row 3: column 8 has no heading",
			strings.Repeat("secret", 20) + ",b": "row 3: the fact's name is longer",
			"a," + strings.Repeat("b", 300<<10): "row 3: the value is over the limit",
		} {
			r := table(w, "name,value,tier,topic,emergencies,source,observed\ngood,value\n"+row)
			_, err := Try(alice, client.Import, r)
			w.Fails(err, protocol.Invalid, want)
			Equal(w, "the error quotes a cell", strings.Contains(err.Error(), "secret"), false)
		}
		_, err := Try(
			alice,
			client.PlanImport,
			table(w, "name,value,emergency\na,"+strings.Repeat("b", 40<<10)+",medical"),
		)
		w.Fails(err, protocol.Refused, "marked for medical")
		Equal(w, "the facts", len(Do(alice, client.Facts, client.FactsRequest{})), 1)
	})
}

func TestAnExportImportsAsTheSameVault(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		alice.Keep("=pin", "0042", 4, "")
		alice.Keep("allergy", "penicillin\r\nnuts ", 4, "", "medical", "child-safety")
		alice.Keep("wifi", "'=purple-otter", 2, "household")
		Do(alice, client.SetFact, client.SetFactRequest{Name: "guess", Value: "+44 7700 900123", Source: "inference"})
		rows := Do(alice, client.ExportFacts, client.None{})
		logged := AsPrincipal(alice, client.Log, client.LogRequest{Limit: 1}).Entries[0].Text
		Equal(w, "the log", logged, "Exported the vault's values: 4 facts.")

		for _, format := range []string{"xlsx", "csv", "tsv"} {
			var file bytes.Buffer
			w.Check(client.WriteFacts(&file, "vault."+format, rows))
			other := w.Add(format)
			notes := fmt.Sprint(Do(other, client.PlanImport, table(w, file.String())).Notes)
			Equal(w, "it warns of the marks", strings.Contains(notes, "emergency contact for medical"), true)
			Do(other, client.Import, table(w, file.String()))
			Equal(w, "the rows from "+format, Do(other, client.ExportFacts, client.None{}), rows)
			Equal(w, "the facts from "+format,
				Do(other, client.Facts, client.FactsRequest{}), Do(alice, client.Facts, client.FactsRequest{}))
		}
	})
}

func TestErasingReachesAnImportOnceOneOfItsFactsIsRemoved(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.Import, table(w, "name,value\nwifi,purple-otter\n"+planted+",forty-two\n"))
		eraseNow(alice, client.EraseRequest{All: true})
		imported := func(e client.LogEntry) bool { return strings.HasPrefix(e.Text, "Imported") }
		Equal(w, "the log has the import", slices.ContainsFunc(alice.Entries(), imported), true)

		Do(alice, client.RemoveFact, client.FactRequest{Name: planted})
		eraseNow(alice, client.EraseRequest{All: true})
		Equal(w, "where its name is", sightings(alice, bob), nil)
		alice.Bundle()
	})
}
