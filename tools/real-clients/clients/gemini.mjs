export default {
  command: "gemini",
  package: "@google/gemini-cli",
  waitsForSubagents: true,
  printArgs: ["-p"],
  env: (url) => ({ GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_NO_RELAUNCH: "true" }),
  files: (url, folders) => ({
    ".gemini/settings.json": {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" } },
      // This model is offered `write_todos`, and a fixed one needs no routing request.
      model: { name: "gemini-2.5-pro" },
      tools: { useRipgrep: false, allowed: ["write_todos", "invoke_agent"] },
    },
    ".gemini/trustedFolders.json": Object.fromEntries(folders.map((folder) => [folder, "TRUST_FOLDER"])),
  }),
  screen: {
    ready: /Type your message/,
    busy: /esc to cancel/,
    permission: /Allow once/,
    question: /enter to select/i,
  },
  keys: { allow: ["Enter"], answer: ["Enter"], interrupt: ["Escape"] },
  aside: (title) => JSON.stringify({ title, next_speaker: "user" }),
  tools: {
    shell: ({ shell, background }) => [
      ["run_shell_command", { command: shell, description: "Run a step of the job", is_background: background }],
    ],
    ask: ({ ask: { question, options } }) => [
      [
        "ask_user",
        {
          questions: [
            {
              question,
              header: "Choice",
              type: "choice",
              options: options.map((label) => ({ label, description: label })),
            },
          ],
        },
      ],
    ],
    plan: ({ plan }) => [["write_todos", { todos: plan.map(({ step, status }) => ({ description: step, status })) }]],
    subagents: ({ subagents }) => subagents.map((prompt) => ["invoke_agent", { agent_name: "generalist", prompt }]),
  },
};
