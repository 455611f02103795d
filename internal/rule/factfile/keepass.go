package factfile

import (
	"bytes"
	"encoding/xml"
	"strings"

	"agentd/protocol"
)

type keePassFile struct {
	XMLName xml.Name       `xml:"KeePassFile"`
	Bin     string         `xml:"Meta>RecycleBinUUID"`
	Groups  []keePassGroup `xml:"Root>Group"`
}

type keePassGroup struct {
	UUID    string         `xml:"UUID"`
	Entries []keePassEntry `xml:"Entry"`
	Groups  []keePassGroup `xml:"Group"`
}

type keePassEntry struct {
	Strings []struct {
		Key   string `xml:"Key"`
		Value struct {
			Text string `xml:",chardata"`
			// Encrypted is set in the XML inside a database, and not in an export.
			Encrypted bool `xml:"Protected,attr"`
		} `xml:"Value"`
	} `xml:"String"`
	Files   []struct{} `xml:"Binary"`
	History []struct{} `xml:"History>Entry"`
}

func (b *builder) readKeePass(data []byte) error {
	if bytes.Count(data, []byte("<")) > maxParts {
		return errTooManyParts
	}
	var file keePassFile
	if xml.Unmarshal(data, &file) != nil { // whose words may quote the file
		return protocol.Invalid.Errorf("the XML is damaged, or is not what KeePassXC writes; export it again")
	}
	b.Format = keePassFormat
	number := 0
	var walk func(groups []keePassGroup, inBin bool) error
	walk = func(groups []keePassGroup, inBin bool) error {
		for _, group := range groups {
			inBin := inBin || (group.UUID != "" && group.UUID == file.Bin)
			for _, entry := range group.Entries {
				if number++; number > maxRows {
					return errTooManyRows
				}
				if err := b.readKeePassEntry(itemPlace(number), entry, inBin); err != nil {
					return err
				}
			}
			if err := walk(group.Groups, inBin); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(file.Groups, false)
}

func (b *builder) readKeePassEntry(place string, entry keePassEntry, inBin bool) error {
	it := item{place: place}
	if inBin {
		it.gone = goneDeleted
	}
	for _, s := range entry.Strings {
		switch value := s.Value.Text; {
		case s.Value.Encrypted:
			return protocol.Invalid.Errorf("this KeePass file %s", encrypted)
		case s.Key == "Title":
			it.title = value
		case s.Key == "URL":
			it.address = value
		case s.Key == "Password", s.Key == "UserName", s.Key == "Notes":
			it.add(strings.ToLower(s.Key), value)
		case s.Key == "otp":
			it.add(labelOneTime, value)
		case strings.HasPrefix(s.Key, "KPEX_PASSKEY_"):
			b.note(notePasskeys)
		case strings.HasPrefix(s.Key, "KP2A_URL"): // more web addresses
		default:
			it.add(s.Key, value)
		}
	}
	if len(entry.Files) > 0 {
		b.note(noteAttachments)
	}
	if len(entry.History) > 0 {
		b.note(noteHistory)
	}
	b.addItem(it)
	return nil
}
