// MCP over streamable HTTP: node http.mjs URL TOKEN_FILE
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { connect } from "./tools.mjs";

const url = new URL(process.argv[2]);
const Authorization = "Bearer " + readFileSync(process.argv[3], "utf8").trim();

const alice = await connect(new StreamableHTTPClientTransport(url, { requestInit: { headers: { Authorization } } }));
assert.ok((await alice.client.listTools()).tools.some((tool) => tool.name === "send"));
assert.equal((await alice.ok("pause"))[0].state, "paused");
await alice.fails("inbox", {}, /paused until/);
await alice.client.close();

for (const [status, headers] of [
  [200, { Authorization }],
  [401, {}],
  [401, { Authorization: "Bearer " }],
  [401, { Authorization: Authorization + "x" }],
  [403, { Authorization, Host: "rebound.example" }],
  [403, { Authorization, Origin: "https://page.example" }],
]) {
  const usual = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
  const ping = request(url, { method: "POST", agent: false, headers: { ...usual, ...headers } });
  const [response] = await once(ping.end('{"jsonrpc":"2.0","id":1,"method":"ping"}'), "response");
  assert.equal(response.resume().statusCode, status, JSON.stringify(headers));
}
