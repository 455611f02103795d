package service

import (
	"os"
	"os/exec"
)

// Detach starts s so that it outlives this process and its terminal, though not
// a restart. The channel is closed if s ends while this process still runs.
func Detach(s Service) (ended <-chan struct{}, err error) {
	log, err := s.openLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := s.command()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = s.Home, log, detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says why
		close(done)
	}()
	return done, nil
}

func (s Service) openLog() (*os.File, error) {
	return os.OpenFile(s.Log(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
}
