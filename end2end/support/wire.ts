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

export interface SessionRow {
  key: string;
  label?: string;
  progressState: string;
  card?: { revision: number } | null;
  run?: { state: string; reason?: string; toolCalls: number };
}

export const done = (step: string): Step => ({ step, status: "completed" });
export const doing = (step: string): Step => ({ step, status: "in_progress" });
export const todo = (step: string): Step => ({ step, status: "pending" });

/** The canonical key of the default agent's session `name`. */
export const keyOf = (name: string) => `agent:main:${name}`;
