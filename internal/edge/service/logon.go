package service

import "context"

// logon starts a program of the person's whenever they log on to Windows, where
// a service could run as them only by storing their password.
type logon struct{ Service }

const runKey = `HKCU\Software\Microsoft\Windows\CurrentVersion\Run`

func (logon) Check(context.Context) error { return nil }

func (m logon) Installed(ctx context.Context) bool {
	return run(ctx, "reg.exe", "query", runKey, "/v", m.Name()) == nil
}

func (logon) InstalledArgs(context.Context) []string { return nil }

// Install starts it at once as well. One that was running goes on, and the two share the chores.
func (m logon) Install() Plan {
	windowless := "conhost.exe --headless " + WindowsLine(m.command())
	return append(Plan{must("reg.exe", "add", runKey, "/v", m.Name(), "/d", windowless, "/f")}, m.Start()...)
}

func (m logon) Start() Plan {
	return Plan{{do: func() error {
		_, err := Detach(m.Service)
		return err
	}}}
}

// Uninstall ends no process, since a companion ends by itself once its wall is gone.
func (m logon) Uninstall() Plan { return Plan{must("reg.exe", "delete", runKey, "/v", m.Name(), "/f")} }

func (m logon) Logs() string { return m.Log() }
