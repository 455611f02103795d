//go:build unix

package service

import (
	"context"
	"syscall"
)

// Host calls serve. Here a service manager needs nothing more, and stops it with a signal.
func Host(ctx context.Context, _ Service, serve func(context.Context) error) error { return serve(ctx) }

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Elevated reports whether this process has an administrator's rights.
func Elevated() bool { return syscall.Geteuid() == 0 }
