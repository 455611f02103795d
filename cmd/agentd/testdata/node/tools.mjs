import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";

// connect returns a client whose calls give the result's JSON and the advice after it.
export async function connect(transport, onNotification) {
  const client = new Client({ name: "test", version: "1" });
  client.fallbackNotificationHandler = onNotification;
  await client.connect(transport);
  const call = async (name, args, isError) => {
    const result = await client.callTool({ name, arguments: args });
    assert.equal(result.isError ?? false, isError, JSON.stringify(result));
    return result.content.map((part) => part.text);
  };
  return {
    client,
    async ok(name, args) {
      const [json, advice] = await call(name, args, false);
      return Object.assign(JSON.parse(json), { advice });
    },
    async fails(name, args, pattern) {
      assert.match((await call(name, args, true)).join(" "), pattern);
    },
  };
}
