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

// LetWrite opens a file in the shared directory w to the person whose wall that is.
// Here a directory keeps nobody from a file in it, so the file must name them.
func (w Workspace) LetWrite(file string) error {
	wall, ok := w.Wall()
	if !ok {
		return nil // whoever made the directory has said who may use it
	}
	person, err := windows.StringToSid(wall.User())
	if err != nil {
		return err
	}
	security, err := windows.GetNamedSecurityInfo(file, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	before, _, err := security.DACL()
	if err != nil {
		return err
	}
	after, err := windows.ACLFromEntries([]windows.EXPLICIT_ACCESS{
		{
			AccessPermissions: windows.GENERIC_READ | windows.GENERIC_WRITE,
			AccessMode:        windows.GRANT_ACCESS,
			Trustee: windows.TRUSTEE{
				TrusteeForm:  windows.TRUSTEE_IS_SID,
				TrusteeValue: windows.TrusteeValueFromSID(person),
			},
		},
	}, before)
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(
		file,
		windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION,
		nil,
		nil,
		after,
		nil,
	)
}

func isAnothers(path string) bool {
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := security.Owner()
	return err == nil && owner.String() != UserID()
}

// IsForOthers is false here, where only a wall can be shared.
func (Workspace) IsForOthers() bool { return false }
