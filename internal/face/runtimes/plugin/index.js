// Written by `agentd connect openclaw`. It asks `agentd gate` before every tool
// call, and blocks the call unless the answer is a clean exit.
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";

const patience = 5000; // milliseconds

async function gate(event, context) {
  const [program, ...args] = JSON.parse(await readFile(new URL("./gate.json", import.meta.url), "utf8"));
  const call = JSON.stringify({
    hook_event_name: "PreToolUse",
    tool_name: event.toolName,
    tool_input: event.params,
    cwd: context?.workspaceDir,
  });
  await new Promise((resolve, reject) => {
    const child = execFile(program, args, { timeout: patience, killSignal: "SIGKILL" }, (error, _, stderr) =>
      error ? reject(new Error(stderr.trim() || error.message)) : resolve(),
    );
    child.stdin.on("error", () => {}); // the exit status decides
    child.stdin.end(call);
  });
}

export default {
  id: "agentd",
  name: "agentd safety stop",
  register(api) {
    api.on("before_tool_call", async (event, context) => {
      try {
        await gate(event, context);
      } catch (error) {
        return { block: true, blockReason: `Blocked by the safety stop: ${error.message}` };
      }
    });
  },
};
