-- The reasoning behind a reply in `messages`, which goes back to its model and to nobody else.
CREATE TABLE thoughts (
    session_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
);
