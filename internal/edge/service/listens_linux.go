package service

import (
	"context"
	"syscall"

	"golang.org/x/sys/unix"

	"agentd/internal/edge/config"
	"agentd/internal/edge/socket"
)

// listens reports whether pid is the process behind w's socket. A daemon in a
// container notes an id that here is another process's.
func listens(ctx context.Context, w config.Workspace, pid int) bool {
	conn, err := socket.Dial(ctx, w.Socket())
	if err != nil {
		return false
	}
	defer conn.Close()
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	var peer *unix.Ucred
	gone := raw.Control(
		func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) },
	)
	return gone == nil && err == nil && int(peer.Pid) == pid
}
