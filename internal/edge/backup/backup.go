// Package backup is the format of a backup: a whole workspace in one file that
// only its principal can open, and that the daemon can make with nobody present.
//
// Its first line is the principal's key, under the passphrase and the recovery
// code. The rest is an age file, whose key is sealed to the principal, of a gzipped tar.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
)

type header struct {
	Format    int             `json:"agentd-backup"`
	Principal identity.Locked `json:"principal"`
}

const format = 1

var sealContext = []byte("agentd/1 backup")

// A sealer is an [age.Recipient], and with a principal an [age.Identity].
type sealer struct {
	key       []byte
	principal *identity.Principal
}

func (s sealer) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	box, err := identity.Seal(s.key, sealContext, fileKey)
	return []*age.Stanza{{Type: "agentd-principal", Body: box}}, err
}

func (s sealer) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) != 1 {
		return nil, age.ErrIncorrectIdentity
	}
	return s.principal.Unseal(sealContext, stanzas[0].Body)
}

// Write writes a backup of w, whose store is db.
func Write(out io.Writer, w config.Workspace, locked identity.Locked, db *store.Store) error {
	line, err := json.Marshal(header{format, locked})
	if err == nil {
		_, err = out.Write(append(line, '\n'))
	}
	if err != nil {
		return err
	}
	encrypted, err := age.Encrypt(out, sealer{key: locked.SealingKey})
	if err != nil {
		return err
	}
	compressed, _ := gzip.NewWriterLevel(encrypted, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(compressed)
	add := func(path string, size int64, content io.WriterTo) error {
		if err := archive.WriteHeader(&tar.Header{Name: filepath.Base(path), Size: size, Mode: 0o600}); err != nil {
			return err
		}
		_, err := content.WriteTo(archive)
		return err
	}
	err = db.Copy(func(size int64, snapshot io.WriterTo) error { return add(w.Store(), size, snapshot) })
	if err != nil {
		return err
	}
	for _, path := range []string{w.AgentKey(), w.Settings()} {
		data, err := os.ReadFile(path)
		if path == w.Settings() && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := add(path, int64(len(data)), bytes.NewReader(data)); err != nil {
			return err
		}
	}
	// Each of these writes its end into the next, so a failure must leave the backup unfinished.
	if err := archive.Close(); err != nil {
		return err
	}
	if err := compressed.Close(); err != nil {
		return err
	}
	return encrypted.Close()
}

// A Backup is one that has yet to be opened.
type Backup struct {
	// Principal is the key that opens it, as it was when the backup was made.
	Principal identity.Locked
	rest      io.Reader
}

// Read reads the start of a backup.
func Read(in io.Reader) (Backup, error) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	line, err := buffered.ReadSlice('\n')
	var h header
	switch {
	case err != nil || json.Unmarshal(line, &h) != nil || h.Format < 1:
		return Backup{}, errors.New("this is not an agentd backup, or its start is damaged")
	case h.Format > format:
		return Backup{}, fmt.Errorf(
			"the backup has format %d, and this agentd reads up to format %d; upgrade agentd",
			h.Format,
			format,
		)
	default:
		return Backup{h.Principal, buffered}, nil
	}
}

// Extract writes the backup's store, agent's key and settings into w.
func (b Backup) Extract(principal *identity.Principal, w config.Workspace) error {
	damaged := func(err error) error { return fmt.Errorf("the backup is damaged or cut short: %w", err) }
	decrypted, err := age.Decrypt(b.rest, sealer{principal: principal})
	if err != nil {
		return damaged(err)
	}
	plain, err := gzip.NewReader(decrypted)
	if err != nil {
		return damaged(err)
	}
	for archive := tar.NewReader(plain); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return damaged(err)
		}
		path := filepath.Join(string(w), entry.Name)
		if !slices.Contains([]string{w.Store(), w.AgentKey(), w.Settings()}, path) {
			return damaged(fmt.Errorf("it holds %.64q", entry.Name))
		}
		err = config.WriteStream(path, func(out io.Writer) error { _, err := io.Copy(out, archive); return err })
		if _, ours := errors.AsType[*fs.PathError](err); ours {
			return err
		} else if err != nil {
			return damaged(err)
		}
	}
	if _, err := io.Copy(io.Discard, plain); err != nil { // only its end shows that it is whole
		return damaged(err)
	}
	return nil
}
