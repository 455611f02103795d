package factfile

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"agentd/protocol"
)

// An archive is a zip file that unpacks only so much, however often it is asked.
type archive struct {
	files       map[string]*zip.File
	bytes, tags int // so far
}

var errDamaged = protocol.Invalid.Errorf("the file is damaged or cut short; save or export it again")

func (b *builder) readArchive(data []byte) error {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return errDamaged
	}
	a := &archive{files: map[string]*zip.File{}}
	for _, f := range r.File {
		const encryptedFlag = 1
		if f.Flags&encryptedFlag != 0 {
			return protocol.Invalid.Errorf("the zip file %s", encrypted)
		}
		a.files[f.Name] = f
	}
	if a.files[workbookPart] != nil {
		return b.readWorkbook(a)
	}
	for _, export := range []struct{ items, attachments string }{
		{"export.data", "files/"},     // 1Password
		{"data.json", "attachments/"}, // Bitwarden
	} {
		if a.files[export.items] == nil {
			continue
		}
		attached := func(f *zip.File) bool { return strings.HasPrefix(f.Name, export.attachments) && !f.Mode().IsDir() }
		if slices.ContainsFunc(r.File, attached) {
			b.note(noteAttachments)
		}
		items, err := a.unpack(export.items)
		if err != nil {
			return err
		}
		return b.readJSON(items)
	}
	return protocol.Invalid.Errorf(
		"this is not an .xlsx or 1PUX file; save a spreadsheet as .xlsx or CSV, and unpack any other zip file",
	)
}

// unpack can go by the size that a file claims, since package zip fails on one that has more.
func (a *archive) unpack(name string) ([]byte, error) {
	f := a.files[name]
	if f == nil {
		return nil, errDamaged
	}
	if f.UncompressedSize64 > uint64(MaxSize-a.bytes) {
		return nil, errUnpacksFar
	}
	a.bytes += int(f.UncompressedSize64)
	r, err := f.Open()
	if err != nil {
		return nil, errDamaged
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, errDamaged
	}
	return data, nil
}

func (a *archive) unpackXML(name string, into any) error {
	data, err := a.unpack(name)
	if err != nil {
		return err
	}
	if a.tags += bytes.Count(data, []byte("<")); a.tags > maxParts {
		return errTooManyParts
	}
	if xml.Unmarshal(data, into) != nil {
		return errDamaged
	}
	return nil
}
