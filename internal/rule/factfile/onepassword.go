package factfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

type onePasswordAccount struct {
	Vaults []struct {
		Items []onePasswordItem `json:"items"`
	} `json:"vaults"`
}

type onePasswordItem struct {
	// Item holds the rest, in the first version of the format.
	Item     *onePasswordItem `json:"item"`
	State    string           `json:"state"`
	Trashed  bool             `json:"trashed"`
	Overview struct {
		Title string `json:"title"`
		URL   string `json:"url"`
	} `json:"overview"`
	Details struct {
		Password    string                  `json:"password"`
		Notes       string                  `json:"notesPlain"`
		LoginFields []onePasswordLoginField `json:"loginFields"`
		Sections    []struct {
			Title  string `json:"title"`
			Fields []struct {
				Title string           `json:"title"`
				Value onePasswordValue `json:"value"`
			} `json:"fields"`
		} `json:"sections"`
		History []struct{} `json:"passwordHistory"`
	} `json:"details"`
}

// A onePasswordLoginField is one input of the web form that a login was saved from.
type onePasswordLoginField struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	Type        string `json:"fieldType"`
	Designation string `json:"designation"`
}

// A onePasswordValue has one member, whose name is its type.
type onePasswordValue struct {
	Date      *int64            `json:"date"`
	MonthYear int               `json:"monthYear"`
	Address   properties        `json:"address"`
	SSHKey    properties        `json:"sshKey"`
	Email     onePasswordEmail  `json:"email"`
	TOTP      string            `json:"totp"`
	CardType  scalar            `json:"creditCardType"` // here to keep it out of Other
	Reference scalar            `json:"reference"`      // likewise: the id of another item
	Other     map[string]scalar `json:",embed"`
}

// A onePasswordEmail is an object or, in older exports, a string.
type onePasswordEmail struct{ scalar }

func (e *onePasswordEmail) UnmarshalJSON(data []byte) error {
	var object properties
	if json.Unmarshal(data, &object) != nil {
		return e.scalar.UnmarshalJSON(data)
	}
	e.scalar = object["email_address"]
	return nil
}

func (v onePasswordValue) text() string {
	switch {
	case v.Date != nil:
		return time.Unix(*v.Date, 0).UTC().Format(time.DateOnly)
	case v.MonthYear != 0:
		return fmt.Sprintf("%02d/%d", v.MonthYear%100, v.MonthYear/100)
	case v.Address != nil:
		// A country is filled in even where the address is empty.
		if address := v.Address.take(", ", "street", "city", "state", "zip"); address != "" {
			return join(", ", address, strings.ToUpper(string(v.Address["country"])))
		}
		return ""
	}
	text := cmp.Or(v.TOTP, string(v.Email.scalar), string(v.SSHKey["privateKey"]))
	for _, kind := range slices.Sorted(maps.Keys(v.Other)) {
		text = cmp.Or(text, string(v.Other[kind]))
	}
	return text
}

func (b *builder) readOnePassword(accounts []onePasswordAccount) error {
	b.Format = onePasswordFormat
	number := 0
	for _, account := range accounts {
		for _, vault := range account.Vaults {
			for _, source := range vault.Items {
				if number++; number > maxRows {
					return errTooManyRows
				}
				if source.Item != nil {
					source = *source.Item
				}
				b.addItem(source.item(itemPlace(number)))
				if len(source.Details.History) > 0 {
					b.note(noteHistory)
				}
			}
		}
	}
	return nil
}

func (s onePasswordItem) item(place string) item {
	it := item{place: place, title: s.Overview.Title, address: s.Overview.URL}
	if s.Trashed || s.State == "trashed" || s.State == "deleted" {
		it.gone = goneDeleted
	} else if s.State == "archived" {
		it.gone = goneArchived
	}
	it.add(labelPassword, s.Details.Password)
	for _, f := range s.Details.LoginFields {
		const buttonsAndTicks = "BCIR"
		if f.Designation != "" || f.Type == "" || !strings.Contains(buttonsAndTicks, f.Type) {
			it.add(cmp.Or(f.Designation, f.Name), f.Value)
		}
	}
	for _, section := range s.Details.Sections {
		for _, f := range section.Fields {
			if f.Value.TOTP != "" {
				f.Title = labelOneTime
			}
			it.add(cmp.Or(f.Title, section.Title), f.Value.text())
		}
	}
	it.add(labelNotes, s.Details.Notes)
	return it
}
