-- `record` is the whole session as JSON; the other columns are copies for finding it.
CREATE TABLE sessions (
    session_key TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    display_key TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    lease_end BIGINT,
    search_text TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session_key, agent_id)
);
CREATE INDEX sessions_by_update ON sessions (updated_at);
CREATE INDEX sessions_by_lease ON sessions (lease_end) WHERE lease_end IS NOT NULL;

CREATE TABLE card_revisions (
    session_id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session_id, revision)
);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
);
