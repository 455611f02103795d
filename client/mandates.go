package client

import (
	"cmp"
	"context"
	"errors"
	"os"

	"agentd/identity"
	"agentd/protocol"
)

// MandateVariable holds the token that makes a process a worker.
const MandateVariable = "AGENTD_MANDATE"

// IsWorker reports whether this process has been given a mandate. An empty token
// counts, so that a grant that failed does not start a worker as the agent.
func IsWorker() bool {
	_, given := os.LookupEnv(MandateVariable)
	return given
}

func assume(ctx context.Context, c *Conn) (*Conn, error) {
	if !IsWorker() {
		return c, nil
	}
	if _, err := Assume.Call(ctx, c, TokenRequest{os.Getenv(MandateVariable)}); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// The operations on what sub-agents may do.
var (
	Grant = op[GrantRequest, Granted](
		"mandate.grant",
		Agent,
		"Make a mandate for a sub-agent, from a role or another mandate, which it can only narrow. Start the worker with its token in AGENTD_MANDATE.",
		tool("mandate"),
	)
	Revoke = op[CaseRequest, []Mandate]("mandate.revoke", Agent,
		"End a mandate, and all that are derived from it.",
		whileStopped)
	Mandates = op[None, []Mandate]("mandate.list", Agent,
		"List the mandates that are in force.",
		readOnly, whileStopped)
	Assume = op[TokenRequest, None]("mandate.assume", Agent,
		"Make this connection a worker's, for good.",
		whileStopped)
	OwnMandate = op[None, Mandate]("work.mandate", Worker,
		"Show what this worker may do.",
		tool("work_mandate"), readOnly, whileStopped)
	WorkFact = op[FactRequest, Fact]("work.fact", Worker,
		"Read a fact that this worker's mandate names. It costs a credit.",
		tool("work_fact"))

	GetRoles = op[None, Roles]("roles", Agent,
		"List the roles, and which roles or peers get the tasks of each skill.",
		readOnly, whileStopped)
	NoteDelegation = op[DelegationRequest, None]("role.delegated", Agent,
		"Count that a runtime has handed work to its own sub-agent of a role. It does not wait for the disk.")
	SetRole = op[RoleRequest, Roles]("role.set", Principal,
		"Change a role or add one. The mandates that were made from it end.")
	SetRoute = op[RouteRequest, Roles]("route.set", Principal,
		"Say which roles or peers get the tasks of a skill.")
)

// Limits are all that a worker holds.
type Limits struct {
	// Tools and Facts are names in any letter case, each of which may end in *.
	Tools []string `json:"tools"`
	Facts []string `json:"facts"`
	// Clearance is the highest tier of those facts that it may read.
	Clearance protocol.Tier `json:"clearance"`
	Credits   int           `json:"credits"`
	// ReadOnly passes a shell command only if all of it is known to change nothing.
	ReadOnly bool `json:"read_only"`
	// TypedOnly keeps a peer's free text from it.
	TypedOnly bool `json:"typed_only"`
}

// Narrowing is some limits. What it leaves out stays as it is.
type Narrowing struct {
	Tools     []string      `json:"tools,omitzero" jsonschema:"names of tools, which may end in *"`
	Facts     []string      `json:"facts,omitzero" jsonschema:"names of facts, which may end in *"`
	Clearance protocol.Tier `json:"clearance,omitzero"`
	Credits   *int          `json:"credits,omitzero" jsonschema:"one for each task or fact; they come out of the parent's"`
	ReadOnly  *bool         `json:"read_only,omitzero"`
	TypedOnly *bool         `json:"typed_only,omitzero" jsonschema:"never give it a peer's free text"`
}

// Apply returns l with what n sets.
func (n Narrowing) Apply(l Limits) Limits {
	if n.Tools != nil {
		l.Tools = n.Tools
	}
	if n.Facts != nil {
		l.Facts = n.Facts
	}
	l.Clearance, l.Credits = cmp.Or(n.Clearance, l.Clearance), *cmp.Or(n.Credits, &l.Credits)
	l.ReadOnly, l.TypedOnly = *cmp.Or(n.ReadOnly, &l.ReadOnly), *cmp.Or(n.TypedOnly, &l.TypedOnly)
	return l
}

// GrantRequest is the input of [Grant].
type GrantRequest struct {
	From string `json:"from" jsonschema:"a role (analyst, investigator, researcher, admin), or the id of a mandate"`
	Narrowing
	For Seconds `json:"for,omitzero" jsonschema:"seconds that it lasts; an hour if left out"`
}

// A Mandate is what one worker holds. Its credits are those that are left.
type Mandate struct {
	ID     protocol.MandateID `json:"id"`
	Parent protocol.MandateID `json:"parent,omitzero"`
	Role   string             `json:"role"`
	Limits
	Until protocol.Time `json:"until"`
}

// Granted is a new mandate. Its token is shown only this once.
type Granted struct {
	Mandate
	Token  string            `json:"token"`
	Signed identity.Document `json:"signed"`
}

// TokenRequest is the input of [Assume].
type TokenRequest struct {
	Token string `json:"token"`
}

// A WorkerRole is a kind of worker.
type WorkerRole struct {
	Name string `json:"name"`
	Limits
}

// Roles are the principal's choices about workers.
type Roles struct {
	Roles  []WorkerRole        `json:"roles"`
	Routes map[string][]string `json:"routes"`
}

// DelegationRequest is the input of [NoteDelegation].
type DelegationRequest struct {
	Role string `json:"role"`
	Key  string `json:"key,omitzero" jsonschema:"names the call, so that it counts once if two hooks report it"`
}

// RoleRequest is the input of [SetRole]. A new role starts with nothing.
type RoleRequest struct {
	Name string `json:"name"`
	Narrowing
}

// RouteRequest is the input of [SetRoute]. With no workers, the skill is removed.
type RouteRequest struct {
	Skill   string   `json:"skill"`
	Workers []string `json:"workers"`
}
