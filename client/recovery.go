package client

import (
	"context"
	"fmt"
	"io"

	"agentd/protocol"
)

// The operations for losing a machine, and for forgetting.
var (
	Backup = op[None, Backups]("backup", Agent,
		"Write a backup, which only the principal can open, into the workspace.",
		whileStopped)
	ReadBackup = op[BackupRequest, BackupPage]("backup.read", Agent,
		"Read a page of the backup that was just written. Unless the daemon is isolated, this is for the principal.",
		whileStopped)
	GetBackups = op[None, Backups]("backup.status", Agent,
		"Say when the last backup was made, and where the daily ones go.",
		readOnly, whileStopped)
	SetDaily = op[DailyRequest, Backups]("backup.daily", Principal,
		"Have a backup written to a folder every day, or with none stop that.")
	Examine = op[None, Examined]("store.examine", Agent,
		"Read the whole store, and fail if its structure is damaged.",
		readOnly, whileStopped)
	Rotate = op[None, Rotated]("rotate", Principal,
		"Replace the agent's keys. The daemon restarts once this connection is closed.")

	ExportLog = op[LogRequest, LogPage]("log.export", Principal,
		"Read the log of one peer, with all of its content and the envelopes that the peer signed.")
	Erase = op[EraseRequest, Erased]("log.erase", Principal,
		"Erase the content of messages. The daemon restarts once this connection is closed, to rewrite its store.")
	SetRetention = op[Retention, Retention]("log.retain", Principal,
		"Have the content of messages erased once they are so old.")
	GetRetention = op[None, Retention]("log.retention", Agent,
		"Say how long the content of messages is kept.",
		readOnly, whileStopped)
)

// Backups is how backups stand.
type Backups struct {
	// File is the one that [Backup] has just written, for the caller to move. Who
	// cannot open it gives ID to [Conn.CopyBackup].
	File  string        `json:"file,omitzero"`
	ID    uint64        `json:"id,omitzero"`
	Last  protocol.Time `json:"last,omitzero"`
	Daily string        `json:"daily,omitzero"`
}

// BackupRequest is the input of [ReadBackup].
type BackupRequest struct {
	ID     uint64 `json:"id"`
	Offset int64  `json:"offset,omitzero"`
}

// BackupPage is the output of [ReadBackup]. Once the last has been read, the daemon's copy is gone.
type BackupPage struct {
	Data protocol.Bytes `json:"data"`
	Last bool           `json:"last"`
}

// CopyBackup writes the whole backup with that id.
func (c *Conn) CopyBackup(ctx context.Context, w io.Writer, id uint64) error {
	for r := (BackupRequest{ID: id}); ; {
		page, err := ReadBackup.Call(ctx, c, r)
		if err != nil {
			return err
		}
		if _, err := w.Write(page.Data); err != nil || page.Last {
			return err
		}
		r.Offset += int64(len(page.Data))
	}
}

// Examined is a store whose structure is whole.
type Examined struct {
	// Latest is the time of the log's last entry.
	Latest  protocol.Time `json:"latest,omitzero"`
	Backups Backups       `json:"backups"`
}

// DailyRequest is the input of [SetDaily].
type DailyRequest struct {
	Folder string `json:"folder"`
}

// Rotated is the agent's new card.
type Rotated struct {
	AgentID    protocol.ID `json:"agent_id"`
	SigningKey protocol.ID `json:"signing_key"`
	Serial     uint32      `json:"serial"`
}

// EraseRequest is the input of [Erase]. It must limit something, or else say all.
type EraseRequest struct {
	Peer  string        `json:"peer,omitzero"`
	Since protocol.Time `json:"since,omitzero"`
	Until protocol.Time `json:"until,omitzero"`
	All   bool          `json:"all,omitzero"`
}

// Erased counts the messages erased, and those kept because they are unread or undelivered.
type Erased struct {
	Erased int `json:"erased"`
	Kept   int `json:"kept"`
	// Records and KeptRecords count the same of all else that holds words: tasks, cases, tickets, reports and notes.
	Records     int `json:"records"`
	KeptRecords int `json:"kept_records"`
}

// Retention is how long the content of a message is kept. Zero is for ever.
type Retention struct {
	For Seconds `json:"for"`
}

// String says how long, for people.
func (r Retention) String() string {
	hours := r.For.Duration().Hours()
	switch {
	case r.For == 0:
		return "for ever"
	case hours == 1:
		return "for an hour"
	case hours < 48:
		return fmt.Sprintf("for %.4g hours", hours)
	default:
		return fmt.Sprintf("for %.5g days", hours/24)
	}
}
