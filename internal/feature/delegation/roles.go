package delegation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/mandate"
	"agentd/internal/state/journal"
	"agentd/tiers"
)

var rolesKey = []byte("roles")

// A roleSet is the principal's choices about workers, as they are stored.
type roleSet struct {
	Roles  []mandate.Role      `json:"roles"`
	Routes map[string][]string `json:"routes"`
}

func (s roleSet) show() client.Roles {
	shown := client.Roles{Routes: s.Routes}
	for _, role := range s.Roles {
		shown.Roles = append(shown.Roles, client.WorkerRole{Name: role.Name, Limits: client.Limits(role.Limits)})
	}
	return shown
}

func (f *feature) getRoles(tx *store.Tx) (roleSet, error) {
	if stored, ok := f.roles.Get(tx, rolesKey); ok {
		return roleSet{Roles: slices.Clone(stored.Roles), Routes: maps.Clone(stored.Routes)}, nil
	}
	return roleSet{Roles: slices.Clone(mandate.Roles), Routes: mandate.Routes()}, nil
}

// publishRoles puts the roles where the gate finds them even with the daemon down.
func (f *feature) publishRoles() error {
	roles, err := store.Read(f.db, f.getRoles)
	if err != nil {
		return err
	}
	for _, home := range f.homes {
		if err := home.WriteRoles(roles.Roles); err != nil {
			return err
		}
	}
	return nil
}

func (f *feature) changeRoles(
	caller *api.Caller,
	change func(*store.Tx, *roleSet) (string, error),
) (client.Roles, error) {
	roles, err := store.Write(f.db, func(tx *store.Tx) (roleSet, error) {
		roles, _ := f.getRoles(tx)
		summary, err := change(tx, &roles)
		f.roles.Put(tx, rolesKey, roles)
		f.journal.Record(tx, journal.Act{By: caller.Principal(), Kind: "roles", Summary: summary, Detail: roles})
		return roles, err
	})
	if err != nil {
		return client.Roles{}, err
	}
	return roles.show(), f.publishRoles()
}

func (f *feature) setRole(_ context.Context, caller *api.Caller, r client.RoleRequest) (client.Roles, error) {
	return f.changeRoles(caller, func(tx *store.Tx, roles *roleSet) (string, error) {
		name, err := tiers.ParseLabel("role", r.Name)
		at := slices.IndexFunc(roles.Roles, func(role mandate.Role) bool { return role.Name == name })
		if at < 0 {
			least := mandate.Limits{Clearance: 1, Credits: 10, ReadOnly: true}
			at = len(roles.Roles)
			roles.Roles = append(roles.Roles, mandate.Role{Name: name, Limits: least})
		}
		roles.Roles[at].Limits = mandate.Limits(r.Apply(client.Limits(roles.Roles[at].Limits)))
		all := f.inForce(tx)
		for _, m := range all {
			if m.Role == name && m.Parent.IsZero() {
				f.end(tx, all, m.ID)
			}
		}
		return fmt.Sprintf("Set the role %s.", name), cmp.Or(err, roles.Roles[at].Validate())
	})
}

func (f *feature) setRoute(_ context.Context, caller *api.Caller, r client.RouteRequest) (client.Roles, error) {
	return f.changeRoles(caller, func(tx *store.Tx, roles *roleSet) (string, error) {
		skill, err := tiers.ParseLabel("skill", r.Skill)
		delete(roles.Routes, skill)
		if err == nil && len(r.Workers) > 0 {
			_, err = f.resolve(tx, r.Workers)
			roles.Routes[skill] = r.Workers
		}
		return fmt.Sprintf("Routed %s to: %s.", skill, tiers.FormatList(r.Workers)), err
	})
}
