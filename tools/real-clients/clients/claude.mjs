const description = "Run a step of the job";

/** Claude Code numbers its tasks through the whole conversation, so a later plan updates the same ones. */
function planCalls({ plan }, { messages }) {
  const isListed = JSON.stringify(messages).includes('"name":"TaskCreate"');
  return [
    ...(isListed ? [] : plan.map(({ step }) => ["TaskCreate", { subject: step, description: step }])),
    ...plan.map(({ status }, i) => ["TaskUpdate", { taskId: `${i + 1}`, status }]),
  ];
}

export default {
  command: "claude",
  package: "@anthropic-ai/claude-code",
  takesOrders: true,
  hidesSubagentDialogs: true,
  stopsAtToolCalls: true,
  printArgs: ["-p"],
  env: (url, home) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_AUTH_TOKEN: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    CLAUDE_CODE_ENABLE_TODO_TOOLS: "1",
    CLAUDE_CODE_MAX_RETRIES: "1",
    // Otherwise it shares one folder in /tmp with whoever has the same user id outside the namespace.
    CLAUDE_CODE_TMPDIR: home,
    DISABLE_AUTOUPDATER: "1",
  }),
  files: (url, folders) => ({
    ".claude.json": {
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      theme: "dark",
      projects: Object.fromEntries(folders.map((folder) => [folder, { hasTrustDialogAccepted: true }])),
    },
    ".claude/settings.json": { permissions: { defaultMode: "default" } },
  }),
  screen: {
    ready: /for shortcuts/,
    busy: /esc to interrupt/,
    permission: /Do you want to proceed/,
    question: /enter to select/i,
  },
  keys: { allow: ["Enter"], answer: ["Enter"], interrupt: ["Escape"] },
  aside: (title) => JSON.stringify({ title }),
  tools: {
    shell: ({ shell, background }) => [["Bash", { command: shell, description, run_in_background: background }]],
    ask: ({ ask: { question, options } }) => [
      [
        "AskUserQuestion",
        {
          questions: [
            {
              question,
              header: "Choice",
              multiSelect: false,
              options: options.map((label) => ({ label, description: label })),
            },
          ],
        },
      ],
    ],
    plan: planCalls,
    subagents: ({ subagents }) =>
      subagents.map((prompt) => [
        "Agent",
        { description: "Audit", prompt, subagent_type: "general-purpose", run_in_background: true },
      ]),
  },
};
