package factfile

import (
	"slices"
	"strings"
)

const (
	bitwardenFormat   = "a Bitwarden export"
	onePasswordFormat = "a 1Password export"
	keePassFormat     = "a KeePassXC export"
)

// managerLayouts lists the CSV exports of password managers. They differ only
// in their headings, of which older versions have fewer.
func managerLayouts() []layout {
	manager := func(format, password string, needs ...string) layout {
		return layout{
			format: format, needs: append(needs, password), values: []string{password}, read: (*builder).readLogin,
			reads: strings.Fields(`title name url login_uri username login_username password login_password
				otpauth totp login_totp notes note fields group archived archiveddate`),
			ignores: []string{
				"folder", "collections", "favorite", "type", "reprompt", "tags", "icon", "last modified", "created",
			},
		}
	}
	return []layout{
		manager(bitwardenFormat, "login_password", "name"),
		manager(keePassFormat, "password", "group", "title"),
		manager(onePasswordFormat, "password", "title", "archived"),
		manager("an export of Apple's passwords", "password", "title", "url", "otpauth"),
		manager("an export of Chrome's passwords", "password", "name", "url", "username"),
		manager("a table of passwords", "password", "title"),
		manager("a table of passwords", "password", "name"),
		manager("a table of passwords", "password", "url"),
	}
}

func (b *builder) readLogin(h headings, r record) {
	text := func(names ...string) string { return h.cell(r, names...).text }
	it := item{place: rowPlace(r.number), title: text("title", "name"), address: text("url", "login_uri")}
	switch groups := strings.Split(text("group"), "/"); {
	case slices.Contains(groups, "Recycle Bin"):
		it.gone = goneDeleted
	case strings.EqualFold(strings.TrimSpace(text("archived")), "true"), !blank(text("archiveddate")):
		it.gone = goneArchived
	}
	it.add(labelPassword, text("password", "login_password"))
	it.add(labelUsername, text("username", "login_username"))
	it.add(labelOneTime, text("otpauth", "totp", "login_totp"))
	it.addJoined(text("fields"))
	it.add(labelNotes, text("notes", "note"))
	b.addItem(it)
	switch b.Format {
	case bitwardenFormat:
		b.note("Bitwarden puts no cards or identities in a CSV file. Its JSON export has them.")
	case onePasswordFormat:
		b.note("1Password puts only logins in a CSV file. Its 1PUX export has everything.")
	case keePassFormat:
		b.note("KeePassXC puts no additional attributes in a CSV file. Its XML export has them.")
	}
}

// addJoined adds Bitwarden's custom fields, which its CSV has as lines of "label: value".
// If any line is not like that, there is no telling a label from a part of a
// value, and they all stay one fact.
func (it *item) addJoined(text string) {
	var fields []field
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		label, value, ok := strings.Cut(line, ": ")
		if !ok {
			it.add("fields", text)
			return
		}
		fields = append(fields, field{label, value})
	}
	for _, f := range fields {
		if !slices.Contains([]string{"null", "true", "false"}, f.value) { // a linked field, or a tick box
			it.add(f.label, f.value)
		}
	}
}
