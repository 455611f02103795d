package doctor

import (
	"time"

	"agentd/client"
	"agentd/protocol"
)

const restore = "Keep this workspace as it is, and make a new one with `agentd restore FILE --home DIR`."

var unreadable = Check{State: client.CheckSkipped, Detail: "This takes a store that can be read."}

func store(f Findings) Check {
	if f.Store != nil {
		return wrong("The store cannot be read: %v.", f.Store).mend(restore)
	}
	return ok("Every table can be read.")
}

func log(f Findings) Check {
	switch {
	case f.Store != nil:
		return unreadable
	case file("keys")(f).State == client.CheckWrong && f.Status == nil:
		return Check{State: client.CheckSkipped, Detail: "This takes keys that can be read."}
	case f.Log != nil:
		return wrong("The log does not verify: %v.", f.Log).mend(restore)
	default:
		return ok("Its entries (%d) match the signed checkpoint.", f.Verified.Entries)
	}
}

// clock asks no time server. It goes by the log, and by what peers have sent.
func clock(f Findings) Check {
	const remedy = "Have this machine, and the peer's, set the time automatically."
	now := protocol.At(f.Now)
	alert, alerted := f.alert("clock", "stalled-"+string(protocol.ReasonClock))
	switch {
	case f.Store != nil:
		return unreadable
	case f.Examined.Latest > now.Add(protocol.MaxAhead):
		return wrong("It is %s here, but the log's last entry is of %s.", when(now), when(f.Examined.Latest)).
			mend("Have this machine set the time automatically.")
	case alerted && now < alert.Time.Add(time.Hour): // it is raised again hourly while it lasts
		return wrong("%s: %s", when(alert.Time), alert.Text).mend(remedy)
	case alerted:
		return advice("%s: %s", when(alert.Time), alert.Text).mend(remedy)
	default:
		return ok("It is %s, and nothing disagrees.", when(now))
	}
}

// stale is the age past which a backup that was made by hand is worth making again.
const stale = 30 * 24 * time.Hour

func backups(f Findings) Check {
	const remedy = "Run `agentd backup --daily FOLDER`, with a folder that is copied off this machine."
	b := f.Examined.Backups
	failure, failed := f.alert("backup")
	switch {
	case f.Store != nil:
		return unreadable
	case failed && b.Daily != "":
		return wrong("%s", failure.Text).
			mend("See that %s is there and has room, or name another folder with `agentd backup --daily`.", b.Daily)
	case b.Last == 0:
		return advice("This workspace has made no backup.").mend(remedy)
	case f.Now.Sub(b.Last.Local()) > stale && b.Daily != "":
		return advice("The last backup is of %s.", when(b.Last)).mend("Start the daemon, which makes the daily ones.")
	case f.Now.Sub(b.Last.Local()) > stale:
		return advice("The last backup is of %s.", when(b.Last)).mend(remedy)
	case b.Daily != "":
		return ok("The last is of %s, and one goes to %s daily.", when(b.Last), b.Daily)
	default:
		return ok("The last is of %s.", when(b.Last))
	}
}
