package service

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// letEnter gives dir the POSIX ACL that lets its owner do everything, one other
// user look inside, and nobody else anything. A group could not say that: many
// systems put all people in one, and a new one takes effect only at the next login.
func letEnter(dir, user string) error {
	uid, err := strconv.ParseUint(user, 10, 32)
	if err != nil {
		return err
	}
	// The layout and the tags are those of the kernel's posix_acl_xattr.h.
	type entry struct {
		Tag, Permissions uint16
		ID               uint32
	}
	const (
		version                           = 2
		owner, named, group, mask, others = 0x01, 0x02, 0x04, 0x10, 0x20
		noID                              = ^uint32(0)
	)
	acl, err := binary.Append(binary.LittleEndian.AppendUint32(nil, version), binary.LittleEndian, []entry{
		{owner, 0o7, noID}, {named, 0o5, uint32(uid)}, {group, 0, noID}, {mask, 0o5, noID}, {others, 0, noID},
	})
	if err != nil {
		return err
	}
	if err := unix.Setxattr(dir, "system.posix_acl_access", acl, 0); err != nil {
		return fmt.Errorf("the file system of %s takes no access control list: %w", dir, err)
	}
	return nil
}
