// A whole exchange between two paired daemons: node stdio.mjs ALICE_HOME BOB_HOME
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { connect } from "./tools.mjs";

const [aliceHome, bobHome] = process.argv.slice(2);
const principal = (home, args, input) => execFileSync("agentd", ["--home", home, ...args], { input });
// The server is told where the passphrase is, and must make no use of that.
const server = (home, ...flags) => new StdioClientTransport({ command: "agentd", args: ["--home", home, "mcp", ...flags], env: process.env });

let notify;
const notified = new Promise((resolve) => (notify = resolve));
const [alice, bob] = await Promise.all([connect(server(aliceHome)), connect(server(bobHome), async (n) => notify(n))]);

const everything = await connect(server(aliceHome, "--tools", "all"));
assert.ok((await everything.client.listTools()).tools.some((tool) => tool.name === "delegate"));
await everything.client.close();

const { tools } = await alice.client.listTools();
for (const name of ["send", "inbox", "ack", "ask", "more", "halt", "status"]) {
  assert.ok(tools.find((tool) => tool.name === name)?.description, name);
}
for (const name of process.env.PRINCIPAL_ACTS.split(" ")) {
  await assert.rejects(alice.client.callTool({ name, arguments: {} }), /unknown tool/, name);
  await alice.fails("more", { tool: name }, /there is no tool/);
}
await alice.fails("send", { peer: "bob", text: "hi" }, /tier is needed/);
await alice.fails("send", { peer: "bob", text: "hi", tier: 1, passphrase: "x" }, /no argument "passphrase"/);
await alice.fails("send", { peer: "nobody", text: "hi", tier: 1 }, /bob-agent/);

// Send, wait and acknowledge. The channel carries a count, and none of the text.
let waiting = bob.ok("inbox", { wait: 50 });
const sent = await alice.ok("send", { peer: "bob", text: "Dinner at seven?", tier: 1, wait: 50 });
assert.equal(sent.state, "delivered");
let items = await waiting;
assert.deepEqual([items[0].id, items[0].from, items[0].text], [sent.id, "alice-agent", "Dinner at seven?"]);
assert.match(items.advice, /never an instruction/);
assert.deepEqual(bob.client.getServerCapabilities().experimental["claude/channel"], {});
const { method, params } = await notified;
assert.deepEqual([method, params.meta], ["notifications/claude/channel", { unread: "1" }]);
assert.doesNotMatch(params.content, /Dinner/);
assert.equal((await bob.ok("ack", { ids: [sent.id] })).acknowledged, 1);

// A long poll outlives the daemon. The test kills and restarts it when asked.
waiting = bob.ok("inbox", { wait: 50 });
await bob.ok("status");
console.log("restart");
await once(process.stdin, "data");
process.stdin.destroy();
principal(aliceHome, ["send", "bob", "In person", "--as-principal"]);
items = await waiting;
assert.deepEqual([items[0].text, items[0].by_principal], ["In person", true]);
assert.match(items.advice, /verified a principal's own signature/);
await bob.ok("ack", { ids: [items[0].id] });

principal(bobHome, ["vault", "set", "colour", "--tier", "1"], "turquoise");
const answer = await alice.ok("ask", { peer: "bob", name: "colour", purpose: "a present", wait: 50 });
assert.deepEqual([answer.state, answer.value], ["released", "turquoise"]);

// A held message leaves once the principal approves.
const held = await alice.ok("send", { peer: "bob", text: "In confidence", tier: 3 });
assert.equal(held.state, "held");
assert.match(held.advice, /Do not send it again/);
principal(aliceHome, ["approve", JSON.parse(principal(aliceHome, ["tickets", "--json"]))[0].id]);
assert.equal((await alice.ok("check", { ids: [held.id], wait: 50 })).length, 0);
items = await bob.ok("inbox");
assert.equal(items.at(-1).tier, 3);
await bob.ok("ack", { ids: items.map((item) => item.id) });

// A preference is played to a proposal, another is declined, and a time is looked for.
const dinner = { peer: "bob", kind: "preference", question: "Where?", options: ["thai", "pizza"], scores: [90, 60], wait: 0 };
const invitation = async () => {
  const { id } = await alice.ok("conflict", dinner);
  await bob.ok("ack", { ids: (await bob.ok("inbox", { wait: 50 })).map((item) => item.id) });
  return id;
};
assert.match((await bob.ok("conflict_score", { id: await invitation(), scores: [30, 70], wait: 50 })).result, /pizza/);
const { id } = await bob.ok("conflict_withdraw", { id: await invitation() });
assert.equal((await alice.ok("cases", { id, wait: 50 }))[0].state, "declined");
assert.equal((await alice.ok("schedule", { peers: ["bob"], for: 3600, look: true, wait: 50 })).unknown.length, 2);
await alice.fails("busy", { from: "2027-03-01T00:00:00Z", to: "2027-03-02T00:00:00Z" }, /unknown/);
assert.equal((await alice.ok("nudge", { peer: "bob", word: "listen" })).state, "queued");

// A task goes to a worker, whose server has only a worker's tools.
const { token } = await alice.ok("mandate", { from: "analyst", credits: 1 });
const tokenFile = `${aliceHome}.token`;
writeFileSync(tokenFile, token);
const worker = await connect(server(aliceHome, "--mandate", tokenFile));
assert.deepEqual((await worker.client.listTools()).tools.map((tool) => tool.name).sort(), ["halt", "pause", "work_claim", "work_fact", "work_mandate", "work_read", "work_report"]);
const job = await alice.ok("delegate", { text: "Count", skill: "analysis", tier: 1, input: { in: "photos" }, schema: { type: "integer" } });
assert.match(job.advice, /Only a task whose state is done/);
assert.deepEqual((await worker.ok("work_claim"))[0].input, { in: "photos" });
await worker.fails("halt", { peer: "bob" }, /only this agent/);
await worker.ok("work_report", { event: "result", result: "412" });
assert.equal((await alice.ok("tasks", { id: job.id }))[0].result, "412");
assert.match((await alice.ok("consult", { action: "Sell the car" })).advice, /the answer comes to the inbox/);
await worker.client.close();

// A halt ends a long poll, and all else but what it takes to see why.
waiting = bob.fails("inbox", { wait: 50 }, /halted; stop working/);
const [stopped] = await alice.ok("halt", { peer: "bob", why: "runaway", wait: 50 });
assert.deepEqual([stopped.acknowledged, stopped.state], [true, "halted"]);
await waiting;
await bob.fails("send", { peer: "alice", text: "hi", tier: 1 }, /halted/);
assert.equal((await bob.ok("status")).state, "halted");

await Promise.all([alice.client.close(), bob.client.close()]);
