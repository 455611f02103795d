// Written by `agentd connect openclaw`. It asks `agentd gate` before every tool
// call, and blocks the call unless the answer is a clean exit.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const patience = 10000; // milliseconds

// These only find tools, call them or wait for that, and each call that they make comes here too.
// The gate lets such a tool through in a pause, so that an emergency call can be made.
const finders = ["tool_search", "tool_describe", "tool_search_code", "wait"];

// These options of sessions_spawn would start a sub-agent outside its parent's folder.
const waysOut = ["cwd", "projectId", "projectGitUrl", "worktree", "placement"];

// roleIn returns the role that a sub-agent's label starts with, as in "analyst: the budget".
const roleIn = (label) => /^\s*([\w-]+)\s*(:|$)/.exec(label ?? "")?.[1];

// named returns the tool that a call is for, and its input, as the gate knows them.
function named({ toolName, toolKind, params }) {
  if (finders.includes(toolName) || toolKind === "code_mode_exec") {
    return { tool_name: "ToolSearch", tool_input: {} };
  }
  if (toolName === "tool_call") {
    return { tool_name: String(params.id).split(":").pop(), tool_input: params.args ?? params };
  }
  if (toolName === "sessions_spawn") {
    return { tool_name: toolName, tool_input: { ...params, agentId: roleIn(params.label) ?? params.agentId } };
  }
  return { tool_name: toolName, tool_input: params };
}

// whose returns the folder in which a call is made, and the role of the sub-agent that makes it, if one does.
function whose(api, { agentId, sessionKey }) {
  const session = sessionKey && api.runtime.agent.session.getSessionEntry({ agentId, sessionKey });
  return {
    cwd: session?.spawnedCwd ?? (agentId && api.runtime.agent.resolveAgentWorkspaceDir(api.config, agentId)),
    agent_type: session?.spawnedBy ? (roleIn(session.label) ?? agentId) : undefined,
  };
}

function confine({ toolName, params }) {
  if (toolName !== "sessions_spawn") return;
  const option = (params.runtime ?? "subagent") === "subagent" ? waysOut.find((name) => params[name]) : "runtime";
  if (option) throw new Error(`a sub-agent stays in its parent's folder; leave out ${option}`);
}

function gate(api, call) {
  const [program, ...args] = JSON.parse(readFileSync(join(api.rootDir, "gate.json"), "utf8"));
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { timeout: patience, killSignal: "SIGKILL" }, (error, _, stderr) =>
      error ? reject(new Error(stderr.trim() || error.message)) : resolve(),
    );
    child.stdin.on("error", () => {}); // the exit status decides
    child.stdin.end(JSON.stringify(call));
  });
}

// announce keeps a file for as long as the plugin runs in a gateway. The settings alone do not tell agentd that.
function announce(api, confined) {
  const file = join(api.rootDir, "..", "..", "agentd-loaded.json");
  const source = createHash("sha256").update(readFileSync(new URL(import.meta.url))).digest("hex");
  api.registerService({
    id: "agentd",
    start: () => writeFileSync(file, JSON.stringify({ pid: process.pid, source, confined })),
    stop: () => rmSync(file, { force: true }),
  });
}

export default {
  id: "agentd",
  name: "agentd safety stop",
  register(api) {
    const confined = api.pluginConfig?.confined === true;
    api.on("before_tool_call", async (event, context) => {
      try {
        if (confined) confine(event);
        const call = { hook_event_name: "PreToolUse", tool_use_id: event.toolCallId, ...named(event) };
        await gate(api, { ...call, ...whose(api, context) });
      } catch (error) {
        return { block: true, blockReason: `Blocked by the safety stop: ${error.message}` };
      }
    });
    announce(api, confined);
  },
};
