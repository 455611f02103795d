package delegation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/rule/mandate"
	"agentd/internal/rule/task"
	"agentd/protocol"
)

// route returns who is asked to do a task, in order: those named, or those of its skill.
func (f *feature) route(tx *store.Tx, r client.TaskRequest) ([]string, error) {
	if len(r.To) > 0 {
		return f.resolve(tx, r.To)
	}
	roles, _ := f.getRoles(tx)
	if r.Skill == "" {
		return f.routeByText(tx, r.Text, roles.Routes)
	}
	skill, err := protocol.Choose("skill", r.Skill, slices.Sorted(maps.Keys(roles.Routes)))
	if err == nil {
		return f.resolve(tx, roles.Routes[skill])
	}
	// "review" and "diagnosing" name a skill too.
	if meant, _ := mandate.SkillFor(r.Skill); roles.Routes[meant] != nil {
		return f.resolve(tx, roles.Routes[meant])
	}
	return nil, fmt.Errorf("name a worker, or a skill: %w", err)
}

// routeByText guesses the skill. It leaves out peers, so that a guess never sends a text to another person.
func (f *feature) routeByText(tx *store.Tx, text string, routes map[string][]string) ([]string, error) {
	skill, _ := mandate.SkillFor(text)
	if routes[skill] == nil {
		skills := strings.Join(slices.Sorted(maps.Keys(routes)), ", ")
		return nil, protocol.Invalid.Errorf(
			"its text does not say what kind of work it is; name a worker, or a skill: %s",
			skills,
		)
	}
	workers, err := f.resolve(tx, routes[skill])
	if err != nil {
		return nil, err
	}
	workers = slices.DeleteFunc(workers, func(worker string) bool { return strings.HasPrefix(worker, peerPrefix) })
	if len(workers) == 0 {
		return nil, protocol.Invalid.Errorf(
			"it looks like %s, which only peers do; name that skill to send it to them",
			skill,
		)
	}
	return workers, nil
}

// resolve finds the worker with a name. It tries roles before peers, so that no peer can take over a
// role's tasks by its name.
func (f *feature) resolve(tx *store.Tx, names []string) (workers []string, err error) {
	if len(names) > task.MaxWorkers {
		return nil, protocol.Invalid.Errorf("a task goes to at most %d workers", task.MaxWorkers)
	}
	for _, name := range names {
		if m, err := f.parent(tx, name); err == nil && m.ID.IsZero() {
			workers = append(workers, rolePrefix+m.Role)
		} else if err == nil {
			workers = append(workers, mandatePrefix+m.ID.String())
		} else if peer, err := f.peers.Find(tx, name); err == nil {
			workers = append(workers, peerPrefix+peer.ID().String())
		} else {
			return nil, fmt.Errorf("%w; or name a role or a mandate", err)
		}
	}
	return workers, nil
}
