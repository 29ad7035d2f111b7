-- The columns up to the blank line in each table are OpenClaw's, and are the record itself.
CREATE TABLE flow_runs (
    flow_id TEXT NOT NULL PRIMARY KEY,
    shape TEXT,
    sync_mode TEXT NOT NULL DEFAULT 'managed',
    owner_key TEXT NOT NULL,
    requester_origin_json TEXT,
    controller_id TEXT,
    revision BIGINT NOT NULL DEFAULT 0,
    status TEXT NOT NULL,
    notify_policy TEXT NOT NULL,
    goal TEXT NOT NULL,
    current_step TEXT,
    blocked_task_id TEXT,
    blocked_summary TEXT,
    state_json TEXT,
    wait_json TEXT,
    cancel_requested_at BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    ended_at BIGINT,

    wake_json TEXT,
    -- When its wait has to be looked at.
    wake_at BIGINT,
    -- Orders the rows of one millisecond.
    serial BIGINT NOT NULL DEFAULT 0,
    -- Null while the flow is open.
    closed_at BIGINT GENERATED ALWAYS AS (CASE
        WHEN status IN ('succeeded', 'failed', 'cancelled', 'lost') THEN COALESCE(ended_at, updated_at)
        WHEN status = 'blocked' THEN ended_at END) VIRTUAL
);
CREATE INDEX flows_by_age ON flow_runs (created_at, serial);
CREATE INDEX flows_by_owner ON flow_runs (owner_key, created_at, serial);
CREATE INDEX flows_by_status ON flow_runs (status, created_at, serial);
CREATE INDEX flows_by_wake ON flow_runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX flows_by_close ON flow_runs (closed_at) WHERE closed_at IS NOT NULL;
CREATE INDEX flows_cancelling ON flow_runs (cancel_requested_at) WHERE cancel_requested_at IS NOT NULL AND closed_at IS NULL;

CREATE TABLE task_runs (
    task_id TEXT NOT NULL PRIMARY KEY,
    runtime TEXT NOT NULL,
    task_kind TEXT,
    source_id TEXT,
    requester_session_key TEXT,
    owner_key TEXT NOT NULL,
    scope_kind TEXT NOT NULL,
    child_session_key TEXT,
    parent_flow_id TEXT,
    parent_task_id TEXT,
    agent_id TEXT,
    requester_agent_id TEXT,
    run_id TEXT,
    execution_owner_host TEXT,
    execution_owner_pid BIGINT,
    execution_owner_start_identity BIGINT,
    label TEXT,
    task TEXT NOT NULL,
    status TEXT NOT NULL,
    delivery_status TEXT NOT NULL,
    notify_policy TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT,
    last_event_at BIGINT,
    cleanup_after BIGINT,
    tool_use_count BIGINT,
    last_tool_name TEXT,
    error TEXT,
    progress_summary TEXT,
    terminal_summary TEXT,
    terminal_outcome TEXT,
    detail_json TEXT,

    -- The gateway that does the work, or else the lease of an outside worker.
    host BIGINT,
    lease_end BIGINT,
    is_cancel_requested BIGINT NOT NULL DEFAULT 0,
    serial BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX tasks_by_age ON task_runs (created_at, serial);
CREATE INDEX tasks_by_update ON task_runs ((COALESCE(last_event_at, started_at, created_at)), serial);
CREATE INDEX tasks_by_end ON task_runs ((COALESCE(ended_at, 0)), serial);
CREATE INDEX tasks_by_owner ON task_runs (owner_key, created_at, serial);
CREATE INDEX tasks_by_status ON task_runs (status, created_at, serial);
-- The few that an audit may have something to say about.
CREATE INDEX tasks_suspect ON task_runs (created_at, serial) WHERE (status IN ('queued', 'running') OR status = 'lost'
    OR delivery_status = 'failed' OR cleanup_after IS NULL OR started_at < created_at OR ended_at < started_at OR ended_at < created_at);
CREATE INDEX tasks_by_flow ON task_runs (parent_flow_id) WHERE parent_flow_id IS NOT NULL;
CREATE INDEX tasks_by_run ON task_runs (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX tasks_by_child ON task_runs (child_session_key) WHERE child_session_key IS NOT NULL;
CREATE INDEX tasks_by_cleanup ON task_runs (cleanup_after);
CREATE INDEX tasks_active ON task_runs (lease_end) WHERE status IN ('queued', 'running');

CREATE TABLE task_delivery_state (
    task_id TEXT NOT NULL PRIMARY KEY,
    requester_origin_json TEXT,
    last_notified_event_at BIGINT
);

-- Signals that no wait has consumed yet.
CREATE TABLE flow_signals (
    flow_id TEXT NOT NULL,
    position BIGINT NOT NULL,
    name TEXT NOT NULL,
    payload_json TEXT,
    PRIMARY KEY (flow_id, position)
);

-- Idempotency keys. Each lives as long as the flow or task that is its subject.
CREATE TABLE flow_requests (
    owner_key TEXT NOT NULL,
    method TEXT NOT NULL,
    request_key TEXT NOT NULL,
    subject_id TEXT NOT NULL,
    has_woken BIGINT NOT NULL,
    PRIMARY KEY (owner_key, method, request_key)
);
CREATE INDEX flow_requests_by_subject ON flow_requests (subject_id);
