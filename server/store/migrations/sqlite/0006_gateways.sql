-- The gateways that share this database. The one that joined first leads.
CREATE TABLE gateways (
    gateway_id BIGINT NOT NULL PRIMARY KEY,
    seniority BIGINT NOT NULL,
    beats BIGINT NOT NULL
);

-- What each commit announced, for the other processes to pass on. `seq` has no gaps.
CREATE TABLE relay (
    seq BIGINT NOT NULL PRIMARY KEY,
    record TEXT NOT NULL
);
