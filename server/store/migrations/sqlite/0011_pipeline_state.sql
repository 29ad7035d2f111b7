-- What the stages state.set and diff.last keep from one run to the next.
CREATE TABLE pipeline_state (
    state_key TEXT NOT NULL PRIMARY KEY,
    record TEXT NOT NULL
);
