import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";

// connect returns a client whose calls give the result's JSON, or its items, and the advice after it.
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
      const result = JSON.parse(json);
      assert.ok(!Array.isArray(result), json);
      return Object.assign(result.items ?? result, { advice });
    },
    async fails(name, args, pattern) {
      const [json] = await call(name, args, true);
      assert.match(JSON.parse(json).message, pattern);
    },
  };
}
