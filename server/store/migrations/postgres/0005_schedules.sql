-- How far each run of a pipeline has come. `record` holds its definition too.
CREATE TABLE pipeline_runs (
    flow_id TEXT NOT NULL PRIMARY KEY,
    is_open BIGINT NOT NULL,
    task_id TEXT,
    resume_token TEXT,
    approval_id TEXT,
    record TEXT NOT NULL
);
CREATE INDEX pipelines_open ON pipeline_runs (flow_id) WHERE is_open = 1;
CREATE INDEX pipelines_by_token ON pipeline_runs (resume_token) WHERE resume_token IS NOT NULL;
CREATE INDEX pipelines_by_approval ON pipeline_runs (approval_id) WHERE approval_id IS NOT NULL;

CREATE TABLE pipeline_results (
    flow_id TEXT NOT NULL,
    position BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (flow_id, position)
);

CREATE TABLE cron_jobs (
    job_id TEXT NOT NULL PRIMARY KEY,
    -- Null while it is disabled or running.
    due_at BIGINT,
    task_id TEXT,
    record TEXT NOT NULL
);
CREATE INDEX jobs_by_due ON cron_jobs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX jobs_running ON cron_jobs (task_id) WHERE task_id IS NOT NULL;

CREATE TABLE cron_runs (
    run_id TEXT NOT NULL PRIMARY KEY,
    job_id TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    -- The pipeline that stopped at a gate, until it has ended.
    awaited_flow_id TEXT,
    record TEXT NOT NULL
);
CREATE INDEX runs_by_job ON cron_runs (job_id, ended_at);
CREATE INDEX runs_by_age ON cron_runs (ended_at);
CREATE INDEX runs_awaiting ON cron_runs (awaited_flow_id) WHERE awaited_flow_id IS NOT NULL;
