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
CREATE INDEX sessions_by_update ON sessions (updated_at DESC, session_key, agent_id);
CREATE INDEX sessions_by_lease ON sessions (lease_end) WHERE lease_end IS NOT NULL;

-- One row, since counting the sessions would take longer with each.
CREATE TABLE session_count (total BIGINT NOT NULL);
INSERT INTO session_count VALUES (0);
CREATE TRIGGER session_added AFTER INSERT ON sessions BEGIN UPDATE session_count SET total = total + 1; END;
CREATE TRIGGER session_deleted AFTER DELETE ON sessions BEGIN UPDATE session_count SET total = total - 1; END;

CREATE TABLE card_revisions (
    session_id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session_id, revision)
) WITHOUT ROWID;

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
);
