// The fault campaign adds this file to package time in the binary that it builds.

package time

import (
	"sync/atomic"
	"syscall"
	"unsafe"
)

// wallOffset is in seconds. It lies in the file that CAMPAIGN_CLOCK names, which
// is mapped so that a change takes effect at once.
var wallOffset = func() *atomic.Int64 {
	path, ok := syscall.Getenv("CAMPAIGN_CLOCK")
	if !ok {
		return new(atomic.Int64)
	}
	fd, err := syscall.Open(path, syscall.O_RDONLY, 0)
	if err != nil {
		panic(err)
	}
	defer syscall.Close(fd)
	mapped, err := syscall.Mmap(fd, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	return (*atomic.Int64)(unsafe.Pointer(&mapped[0]))
}()

// offsetNow moves the wall clock and leaves the monotonic one, as setting the date does.
func offsetNow() (sec int64, nsec int32, mono int64) {
	sec, nsec, mono = runtimeNow()
	return sec + wallOffset.Load(), nsec, mono
}
