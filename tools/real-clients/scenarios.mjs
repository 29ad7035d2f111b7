// A prompt that holds "do:NAME" plays that scenario, one step for each request to the model.
// A step is one of: say, error, shell, ask, plan (the client's own), card (Headway's tool), subagents.
// With `hold`, the answer waits for `model.release()`, so a test can look at a moment for as long as it likes.

const STEPS = ["Read the invoice code", "Fix the rounding", "Run the tests"];
/** The plan with its first `done` steps completed. */
export const planAt = (done) =>
  STEPS.map((step, i) => ({ step, status: i < done ? "completed" : i === done ? "in_progress" : "pending" }));

export const TITLE = "Fix invoice rounding";
export const QUESTION = { question: "Which database should the migration target?", options: ["Postgres", "SQLite"] };

/**
 * The repository's script. It takes as long as the test wants: it runs until `finish` appears in HOME.
 * It changes one file, with two insertions and one deletion.
 */
export const BUILD_SCRIPT = `printf 'def total(x):\\n    return round(x, 2)\\n' > invoice.py
touch "$HOME/started"
until [ -e "$HOME/finish" ]; do sleep 0.1; done
rm "$HOME/started" "$HOME/finish"
`;

export const SCENARIOS = {
  hello: [{ say: "Hello there." }],
  think: [{ say: "Thought it through.", hold: true }],
  build: [{ shell: "sh build.sh", hold: true }, { say: "The build passed." }],
  plan: [{ plan: planAt(0) }, { plan: planAt(1) }, { say: "Two steps are left for tomorrow.", hold: true }],
  touch: [{ shell: "touch approved.txt" }, { say: "Dealt with the file.", hold: true }],
  attempt: [{ shell: "touch approved.txt" }, { say: "Tried it." }],
  ask: [{ ask: QUESTION }, { say: "Going with your answer.", hold: true }],
  offer: [{ card: planAt(3) }, { say: "Every step is done. Anything else?" }],
  wonder: [{ say: "I found two schemas. Should I drop the legacy table?" }],
  fail: [{ error: "Scripted refusal" }],
  serve: [{ shell: "sh build.sh", background: true }, { say: "The build goes on behind." }],

  delegate: [{ subagents: ["do:think"] }, { say: "Handed the audit over." }],
  handover: [{ subagents: ["do:left"] }, { say: "Handed one half over." }],
  fanout: [{ subagents: ["do:left", "do:right"] }, { say: "Handed both halves over." }],
  left: [{ shell: "touch left.txt" }, { say: "Left is done.", hold: true }],
  right: [{ shell: "touch right.txt" }, { say: "Right is done.", hold: true }],
  parentcard: [{ card: planAt(2) }, { subagents: ["do:childcard"] }, { say: "The parent is through." }],
  childcard: [{ card: [{ step: "Audit the tax", status: "completed" }] }, { say: "The child is through.", hold: true }],
};
