-- The file of each run, as JSON. A run that an earlier release saved last has it in its checkpoint.
CREATE TABLE pipeline_definitions (
    flow_id TEXT NOT NULL PRIMARY KEY,
    record TEXT NOT NULL
);
