package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"agentd/protocol"
)

// WriteFile puts data at path for its owner alone. After a crash the file is
// either as it was, or whole.
func WriteFile(path string, data []byte) error {
	return WriteStream(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteStream is [WriteFile] for what write writes.
func WriteStream(path string, write func(io.Writer) error) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, ".new-*")
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = path // the name that the user knows
	}
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := write(f); err != nil {
		return errors.Join(err, f.Close())
	}
	if err := syncAndClose(f); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return SyncDir(dir)
}

// syncAndClose closes f even if it cannot be synced.
func syncAndClose(f *os.File) error {
	err := f.Sync()
	return errors.Join(err, f.Close())
}

// WriteShared is [WriteFile] for a file that anyone may read who can enter its directory.
func WriteShared(path string, data []byte) error {
	if err := WriteFile(path, data); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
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

// SyncDir makes the names in dir survive a crash.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // where a directory cannot be synced
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return syncAndClose(d)
}

// CreateFile is [WriteStream] for a file that must not exist yet.
func CreateFile(path string, write func(io.Writer) error) error {
	if err := CheckNew(path); err != nil {
		return err
	}
	return WriteStream(path, write)
}
