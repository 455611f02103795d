package backup

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agentd/internal/edge/config"
	"agentd/protocol"
)

// kept is how many daily backups stay in their folder.
const kept = 7

// KeepDaily has write write today's backup of agent into folder, and then removes the oldest ones there.
func KeepDaily(folder string, agent protocol.ID, write func(io.Writer) error) error {
	prefix := "agentd-" + agent.Short() + "-"
	path := filepath.Join(folder, prefix+time.Now().Format(time.DateOnly)+".backup")
	if err := config.WriteStream(path, write); err != nil {
		return fmt.Errorf("cannot write a backup to %s: %w", folder, err)
	}
	ours, _ := fs.Glob(os.DirFS(folder), prefix+"????-??-??.backup") // in order of date
	for _, old := range ours[:max(0, len(ours)-kept)] {
		_ = os.Remove(filepath.Join(folder, old)) // it is tried again tomorrow
	}
	return nil
}
