package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
)

// Host calls serve. If the service manager started this process, Host reports
// to it, ends the context when told to stop, and sends standard error to s's log.
func Host(ctx context.Context, s Service, serve func(context.Context) error) error {
	if managed, err := svc.IsWindowsService(); err != nil || !managed {
		return serve(ctx)
	}
	if log, err := s.openLog(); err == nil {
		os.Stderr = log
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	h := &handler{serve: func() error { return serve(ctx) }, stop: stop}
	err := svc.Run(s.Name(), h)
	return errors.Join(err, h.err)
}

type handler struct {
	serve func() error
	stop  func()
	err   error // set before Execute returns
}

func (h *handler) Execute(
	_ []string,
	requests <-chan svc.ChangeRequest,
	status chan<- svc.Status,
) (ownCode bool, code uint32) {
	done := make(chan error, 1)
	go func() { done <- h.serve() }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case h.err = <-done:
			if h.err == nil {
				return false, 0
			}
			fmt.Fprintln(os.Stderr, "agentd:", h.err) // the process may be ended as soon as we return
			return true, 1
		case request := <-requests:
			switch request.Cmd {
			case svc.Interrogate:
				status <- request.CurrentStatus
			case svc.Stop, svc.Shutdown:
				status <- svc.Status{State: svc.StopPending}
				h.stop()
			}
		}
	}
}

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// Elevated reports whether this process has an administrator's rights.
func Elevated() bool { return windows.GetCurrentProcessToken().IsElevated() }
