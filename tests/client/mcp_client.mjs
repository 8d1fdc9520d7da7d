// Reads a page through `pagegate mcp` with the official TypeScript client, before and after `pagegate stop`.
import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, mode, url] = process.argv.slice(2);
const client = new Client({ name: "official", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
const readPage = () => client.callTool({ name: "web_retrieve", arguments: { urls: [url] } });

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [await readPage()];
execFileSync(command, ["stop"]);
results.push(await readPage());
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), tools, results }));
await client.close();
