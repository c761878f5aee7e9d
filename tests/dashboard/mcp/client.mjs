// Sends a script with the official TypeScript SDK, waits through any outage, and prints its first file.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, token, code] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
await client.listTools(); // From now on it checks results against their schema.

async function call(name, values) {
  for (let tries = 0; ; tries++) {
    try {
      return (await client.callTool({ name, arguments: values }, undefined, { timeout: 5000 })).structuredContent;
    } catch (error) {
      if (tries === 200) throw error;
      await new Promise((resolve) => setTimeout(resolve, 300));
    }
  }
}

let result = await call("execute_code", { code });
console.log(result.url);
while (result.status === "waiting") result = await call("wait_for_result", { execution: result.execution });
const { contents } = await client.readResource({ uri: result.files[0].uri });
console.log(result.status, atob(contents[0].blob));
await client.close();
