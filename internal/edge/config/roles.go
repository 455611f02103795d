package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"agentd/internal/rule/mandate"
)

// Roles is the file from which the gate learns what each kind of sub-agent may do.
func (w Workspace) Roles() string { return w.file("agentd.roles") }

// WriteRoles needs no room on the disk unless they have changed.
func (w Workspace) WriteRoles(roles []mandate.Role) error {
	encoded, err := json.Marshal(roles)
	current, readErr := w.ReadRoles()
	if same, _ := json.Marshal(current); err != nil || (readErr == nil && bytes.Equal(same, encoded)) {
		return err
	}
	return WriteShared(w.Roles(), encoded)
}

// ReadRoles returns the roles, which are the built-in ones until the principal changes any.
func (w Workspace) ReadRoles() (roles []mandate.Role, err error) {
	encoded, err := os.ReadFile(w.Roles())
	if errors.Is(err, fs.ErrNotExist) {
		return mandate.Roles, nil
	} else if err == nil {
		err = json.Unmarshal(encoded, &roles)
	}
	return roles, err
}
