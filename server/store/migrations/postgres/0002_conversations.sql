ALTER TABLE sessions ADD COLUMN parent_key TEXT;
-- The id of the hosted agent's turn, while it has one.
ALTER TABLE sessions ADD COLUMN turn_id TEXT;
CREATE INDEX sessions_with_turn ON sessions (turn_id) WHERE turn_id IS NOT NULL;

CREATE TABLE messages (
    session_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
);

-- Idempotency keys of messages and refreshes, with the card's revision when each was first used.
CREATE TABLE requests (
    session_id TEXT NOT NULL,
    request_id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    PRIMARY KEY (session_id, request_id)
);

CREATE TABLE boards (
    session_id TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- Things that have happened at least once.
CREATE TABLE milestones (
    name TEXT PRIMARY KEY
);
