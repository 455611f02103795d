//go:build unix

package runtimes

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives path the owner and group of the file that it replaced.
func keepOwner(path string, before fs.FileInfo) error {
	stat, ok := before.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	return os.Lchown(path, int(stat.Uid), int(stat.Gid))
}
