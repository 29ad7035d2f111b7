-- What became of a request, for an answer that comes late.
CREATE TABLE closed_requests (
    request_id TEXT NOT NULL PRIMARY KEY,
    closed_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX closed_requests_by_age ON closed_requests (closed_at);

CREATE TABLE alert_rules (
    rule_id TEXT NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL
);

-- One for each occasion and rule. It outlives its sending, for the buttons and replies that follow.
CREATE TABLE alerts (
    alert_id TEXT NOT NULL PRIMARY KEY,
    rule_id TEXT NOT NULL,
    occasion TEXT,
    -- Its chat and its id there.
    message TEXT,
    due_at BIGINT,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX alerts_by_occasion ON alerts (occasion) WHERE occasion IS NOT NULL;
CREATE INDEX alerts_by_message ON alerts (message) WHERE message IS NOT NULL;
CREATE INDEX alerts_by_due_time ON alerts (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX alerts_by_age ON alerts (created_at);

-- A link that gives a device a token, once. Only the hash of its code is kept.
CREATE TABLE pairings (
    code_hash TEXT NOT NULL PRIMARY KEY,
    made_by TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
