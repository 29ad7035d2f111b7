-- Messages that are edited in place to show a session.
CREATE TABLE drafts (
    draft_id TEXT NOT NULL PRIMARY KEY,
    lane TEXT NOT NULL,
    session_key TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    -- Its session was deleted, and its message is still to be removed.
    is_ended BIGINT NOT NULL DEFAULT 0,
    record TEXT NOT NULL
);
CREATE INDEX drafts_by_lane ON drafts (lane);
CREATE INDEX drafts_by_session ON drafts (session_key, agent_id);

-- Messages that wait to be sent.
CREATE TABLE outbox (
    letter_id TEXT NOT NULL PRIMARY KEY,
    lane TEXT NOT NULL,
    position BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX outbox_by_lane ON outbox (lane, position);

-- Telegram's offset, and each channel's latest trouble.
CREATE TABLE channel_notes (
    name TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);
