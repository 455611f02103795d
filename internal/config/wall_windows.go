package config

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Walls returns the directory that holds every user's wall. It is not under
// ProgramData, where any user could make another's first and be given their passphrase.
func Walls() string {
	programs, err := windows.KnownFolderPath(windows.FOLDERID_ProgramFiles, 0)
	if err != nil {
		programs = `C:\Program Files`
	}
	return filepath.Join(programs, "agentd-isolated")
}

// UserID returns the id of the OS user who runs this process.
func UserID() string {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "unknown"
	}
	return user.User.Sid.String()
}
