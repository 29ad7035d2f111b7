// The parts of the gateway's protocol that the tests read.

export interface Step {
  step: string;
  status: "pending" | "in_progress" | "completed";
}

export interface CardContent {
  markdown?: string;
  plan?: Step[];
}

export interface Card {
  revision: number;
  updatedAt: number;
  markdown?: string;
  steps?: Step[];
}

export interface Changes {
  files: number;
  insertions: number;
  deletions: number;
}

export interface SessionRow {
  key: string;
  label?: string;
  displayName: string;
  progressState: string;
  card?: { revision: number } | null;
  run?: {
    id: string;
    state: string;
    reason?: string;
    toolCalls: number;
    usage?: { inputTokens: number; outputTokens: number; cachedTokens: number };
    costUsd?: number;
  };
  lastReply?: string;
  changes?: Changes;
}

export interface Diff {
  changes: Changes;
  diff: string;
  isCut: boolean;
}

/** An approval or a question. */
export interface Request {
  id: string;
}

export interface Message {
  content:
    string | ({ type: "text"; text: string } | { type: "toolCall"; name: string; arguments: { summary: string } })[];
}

export const done = (step: string): Step => ({ step, status: "completed" });
export const doing = (step: string): Step => ({ step, status: "in_progress" });
export const todo = (step: string): Step => ({ step, status: "pending" });

/** The canonical key of the default agent's session `name`. */
export const keyOf = (name: string) => `agent:main:${name}`;
