import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { Gateway } from "./gateway.ts";
import { headwayBinary } from "./paths.ts";
import { test as base } from "./test.ts";

export const TRANSPORTS = ["stdio", "HTTP"] as const;
type TransportName = (typeof TRANSPORTS)[number];

interface ConnectOptions {
  session?: string;
  /** Where a stdio server starts. */
  cwd?: string;
  /** What its client adds to a stdio server's environment. */
  env?: Record<string, string>;
  /** Replaces a stdio server's arguments. */
  args?: string[];
  /** What an HTTP client presents; the owner's token by default. */
  token?: string;
}

function openTransport(gateway: Gateway, name: TransportName, options: ConnectOptions) {
  const { session, cwd, env, token = gateway.token } = options;
  if (name === "stdio") {
    const args = options.args ?? (session ? ["mcp", "--session", session] : ["mcp"]);
    return new StdioClientTransport({ command: headwayBinary, args, cwd, env: { ...gateway.env, ...env } });
  }
  const url = new URL("/mcp", gateway.url);
  if (session) url.searchParams.set("session", session);
  return new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: `Bearer ${token}` } } });
}

/** An agent that talks to Headway through the official MCP SDK. */
class Agent extends Client {
  constructor() {
    super({ name: "headway-tests", version: "1.0.0" });
  }

  /** Calls `progress_card`; `text` is the first block, which a model reads. */
  async write(args: Record<string, unknown>, _meta?: Record<string, unknown>) {
    const result = (await this.callTool({ name: "progress_card", arguments: args, _meta })) as CallToolResult;
    const [first] = result.content;
    return {
      isError: result.isError ?? false,
      text: first?.type === "text" ? first.text : undefined,
      details: result.structuredContent,
    };
  }
}

type ConnectAgent = (transport: TransportName, options?: ConnectOptions) => Promise<Agent>;

export const test = base.extend<{ connectAgent: ConnectAgent }>({
  connectAgent: async ({ gateway }, use) => {
    const agents: Agent[] = [];
    await use(async (transport, options = {}) => {
      const agent = new Agent();
      agents.push(agent);
      await agent.connect(openTransport(gateway, transport, options));
      // Once it has listed the tools, the SDK checks each result against the tool's output schema.
      await agent.listTools();
      return agent;
    });
    await Promise.all(agents.map((agent) => agent.close()));
  },
});
