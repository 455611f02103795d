package runtimes

import "io/fs"

// keepOwner does nothing here, where a new file takes its rights from its folder.
func keepOwner(string, fs.FileInfo) error { return nil }
