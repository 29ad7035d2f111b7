const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const STATUSES = { pending: "pending", in_progress: "in_progress", completed: "done" };

/** Copilot keeps its plan in a table of the conversation's own database. */
function planCalls({ plan }) {
  const rows = plan.map(
    ({ step, status }, i) => `(${[`step-${i + 1}`, step, STATUSES[status]].map(quoted).join(", ")})`,
  );
  const query = `INSERT OR REPLACE INTO todos (id, title, status) VALUES ${rows.join(", ")}`;
  return [["sql", { description: "Update the todos", query }]];
}

export default {
  command: "copilot",
  package: "@github/copilot",
  hasLauncher: true,
  printArgs: ["-p"],
  env: (url) => ({
    COPILOT_OFFLINE: "true",
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    COPILOT_MODEL: "scripted",
    COPILOT_AUTO_UPDATE: "false",
  }),
  files: (url, folders) => ({ ".copilot/config.json": { trustedFolders: folders } }),
  screen: {
    ready: /\/ commands/,
    busy: /esc esc /,
    permission: /Do you want to/,
    question: /Copilot needs information/,
  },
  keys: { allow: ["Enter"], answer: ["Enter"], interrupt: ["Escape", "Escape"] },
  aside: (title) => title,
  tools: {
    shell: ({ shell, background }) => [
      [
        "bash",
        {
          command: shell,
          description: "Run a step of the job",
          ...(background ? { mode: "async" } : { initial_wait: 120 }),
        },
      ],
    ],
    ask: ({ ask: { question, options } }) => [
      [
        "ask_user",
        {
          message: question,
          requestedSchema: { properties: { choice: { type: "string", title: "Choice", enum: options } } },
        },
      ],
    ],
    plan: planCalls,
    subagents: ({ subagents }) =>
      subagents.map((prompt, i) => [
        "task",
        { name: `audit-${i + 1}`, description: "Audit", prompt, agent_type: "general-purpose", mode: "background" },
      ]),
  },
};
