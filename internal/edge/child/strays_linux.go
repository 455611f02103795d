package child

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// adopt makes orphans our own children, so that none can slip away, and has the
// program end if we are killed.
func adopt(cmd *exec.Cmd) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, only orphans are missed
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

// tether has the kernel kill the process group once this process has ended,
// however that comes. Only this process holds the pipe, and never closes it: when
// the kernel closes one end, the other sends its I/O signal, which is SIGKILL here.
func tether(group int) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return // the program itself still ends with us
	}
	for _, end := range ends {
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
	}
}

// strays returns our descendants that have left the process group, as the shell
// of an agent's tools often does.
func strays(group int) (pids []int) {
	children, groups := map[int][]int{}, map[int]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file) // the process may have ended
		var pid, parent, itsGroup int
		var state string
		_, _ = fmt.Sscan(string(stat), &pid)
		if n, _ := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &itsGroup); n == 3 {
			children[parent], groups[pid] = append(children[parent], pid), itsGroup
		}
	}
	for queue := children[os.Getpid()]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if groups[queue[0]] != group {
			pids = append(pids, queue[0])
		}
	}
	return pids
}
