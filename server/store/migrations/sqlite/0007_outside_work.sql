-- Searched only for those who may read it: a title, a reply, a tool call.
ALTER TABLE sessions ADD COLUMN private_text TEXT;
-- 1 while a coding agent has a request open.
ALTER TABLE sessions ADD COLUMN is_asking BIGINT;
CREATE INDEX sessions_that_ask ON sessions (is_asking) WHERE is_asking IS NOT NULL;

-- Counts a coding agent's tool calls, of which only the latest are kept.
ALTER TABLE messages ADD COLUMN call_number BIGINT;
CREATE INDEX messages_by_call ON messages (session_id, call_number) WHERE call_number IS NOT NULL;

-- The diff or the output of a session's latest job.
CREATE TABLE job_results (
    session_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session_id, kind)
);
