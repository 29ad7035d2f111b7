export default {
  command: "opencode",
  package: "opencode-ai",
  takesOrders: true,
  queuesMessages: true,
  waitsForSubagents: true,
  waitsForShells: true,
  printArgs: ["run"],
  env: (url) => ({
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_CLAUDE_CODE: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    // It tries to install its plugin package at each start. A prompt 404 spares a minute of retries.
    npm_config_registry: `${url}/npm/`,
    npm_config_fetch_retries: "0",
  }),
  files: (url) => ({
    ".config/opencode/opencode.json": {
      share: "disabled",
      model: "scripted/scripted",
      small_model: "scripted/scripted",
      enabled_providers: ["scripted"],
      permission: { bash: "ask" },
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: "dummy" },
          models: { scripted: {} },
        },
      },
    },
  }),
  screen: {
    ready: /Ask anything/,
    busy: /esc (again to )?interrupt/,
    permission: /Permission required/,
    question: /esc dismiss/,
  },
  keys: { allow: ["Enter"], answer: ["Enter"], interrupt: ["Escape", "Escape"] },
  aside: (title) => title,
  tools: {
    shell: ({ shell }) => [["bash", { command: shell, description: "Run a step of the job" }]],
    ask: ({ ask: { question, options } }) => [
      [
        "question",
        {
          questions: [{ question, header: "Choice", options: options.map((label) => ({ label, description: label })) }],
        },
      ],
    ],
    plan: ({ plan }) => [
      ["todowrite", { todos: plan.map(({ step, status }) => ({ content: step, status, priority: "medium" })) }],
    ],
    subagents: ({ subagents }) =>
      subagents.map((prompt) => ["task", { description: "Audit", prompt, subagent_type: "general" }]),
  },
};
