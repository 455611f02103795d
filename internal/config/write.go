package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"agentd/protocol"
)

// WriteFile puts data at path for its owner alone. After a crash the file is
// either as it was, or whole.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return syncDir(dir)
}

// CheckNew returns an error unless a new file can be made at path.
func CheckNew(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return protocol.Invalid.Errorf("%s exists already; name a new file", path)
	} else if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(path))
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // where a directory cannot be synced
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
