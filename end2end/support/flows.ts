import type { Gateway } from "./gateway.ts";
import { keyOf } from "./wire.ts";

export interface Flow {
  flowId: string;
  ownerKey: string;
  revision: number;
  status: string;
  goal: string;
  currentStep?: string;
  stateJson?: unknown;
  wake?: { reason: string; at: number; payload?: unknown };
  cancelRequestedAt?: number;
}

export interface Task {
  taskId: string;
  task: string;
  status: string;
  progressSummary?: string;
}

export type FlowEntry = Flow & { tasks: Task[] };

/** A controller and its outside worker, for the flows of one session. */
export class Flows {
  constructor(
    private readonly gateway: Pick<Gateway, "rpc">,
    private readonly sessionKey = keyOf("jobs"),
  ) {}

  async create(goal: string, params: object = {}) {
    const all = { sessionKey: this.sessionKey, controllerId: "tests/controller", goal, ...params };
    return (await this.gateway.rpc<{ flow: Flow }>("flows.createManaged", all)).flow;
  }

  /** Makes a transition from the revision in `flow`; a refusal is thrown. */
  async move({ flowId, revision }: Flow, transition: "setWaiting" | "resume" | "finish" | "fail", params: object = {}) {
    const all = { sessionKey: this.sessionKey, flowId, expectedRevision: revision, ...params };
    const { flow, code } = await this.gateway.rpc<{ flow?: Flow; code?: string }>(`flows.${transition}`, all);
    if (!flow) throw new Error(`flows.${transition} answered ${code}`);
    return flow;
  }

  async runTask({ flowId }: Flow, description: string, params: object = {}) {
    const all = {
      sessionKey: this.sessionKey,
      flowId,
      runtime: "cli",
      task: description,
      status: "running",
      ...params,
    };
    const { task, reason } = await this.gateway.rpc<{ task?: Task; reason?: string }>("flows.runTask", all);
    if (!task) throw new Error(`flows.runTask answered ${reason}`);
    return task;
  }

  report({ taskId }: Task, params: object = {}) {
    return this.gateway.rpc<{ applied: boolean; cancelRequested: boolean }>("tasks.report", { taskId, ...params });
  }

  signal({ flowId }: Flow, name: string, params: object = {}) {
    return this.gateway.rpc<{ accepted: boolean }>("flows.signal", {
      sessionKey: this.sessionKey,
      flowId,
      name,
      ...params,
    });
  }

  cancel({ flowId }: Flow) {
    return this.gateway.rpc<{ cancelled: boolean }>("flows.cancel", { flowId });
  }

  async get({ flowId }: Pick<Flow, "flowId">): Promise<FlowEntry> {
    const { flow, tasks } = await this.gateway.rpc<{ flow: Flow; tasks: Task[] }>("flows.get", { flowId });
    return { ...flow, tasks };
  }

  /** Of every session, newest first. */
  async list() {
    return (await this.gateway.rpc<{ flows: FlowEntry[] }>("flows.query", { limit: 500 })).flows;
  }
}
