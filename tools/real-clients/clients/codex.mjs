const config = (url, folders) => `model = "scripted"
model_provider = "scripted"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
web_search = "disabled"
check_for_update_on_startup = false
suppress_unstable_features_warning = true
tools.update_plan.enabled = true
analytics.enabled = false
feedback.enabled = false

[features]
plugins = false
apps = false
daemon_updates = false
# Otherwise only Plan mode can ask a question.
default_mode_request_user_input = true

[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 1
${folders.map((folder) => `\n[projects.${JSON.stringify(folder)}]\ntrust_level = "trusted"\n`).join("")}`;

export default {
  command: "codex",
  package: "@openai/codex",
  hasDaemon: true,
  takesOrders: true,
  keepsSubagentDialogs: true,
  printArgs: ["exec"],
  env: () => ({}),
  files: (url, folders) => ({ ".codex/config.toml": config(url, folders) }),
  screen: {
    // The input is drawn seconds before the greeting, but the model's name only after it.
    ready: /scripted default/,
    busy: /esc to interrupt/,
    permission: /Would you like to run/,
    question: /enter to submit/,
  },
  greeting: { screen: /Hooks need review/, keys: ["Down", "Enter"] },
  keys: { allow: ["Enter"], answer: ["Enter"], interrupt: ["Escape"] },
  aside: (title) => JSON.stringify({ title }),
  tools: {
    // Only a command that leaves the sandbox raises a dialog.
    shell: ({ shell, background }) => [
      [
        "exec_command",
        {
          cmd: shell,
          yield_time_ms: background ? 500 : 30_000,
          sandbox_permissions: "require_escalated",
          justification: "May I leave the sandbox?",
        },
      ],
    ],
    ask: ({ ask: { question, options } }) => [
      [
        "request_user_input",
        {
          questions: [
            {
              id: "choice",
              question,
              header: "Choice",
              options: options.map((label) => ({ label, description: label })),
            },
          ],
        },
      ],
    ],
    plan: ({ plan }) => [["update_plan", { plan }]],
    subagents: ({ subagents }) => subagents.map((message) => ["spawn_agent", { message }]),
  },
};
