-- One for each session. `grams` is NULL from a change of its texts until it has been indexed again.
CREATE TABLE search_entries (
    entry_id INTEGER PRIMARY KEY,
    session_key TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    grams TEXT,
    UNIQUE (session_key, agent_id)
);
INSERT INTO search_entries (session_key, agent_id) SELECT session_key, agent_id FROM sessions;
CREATE INDEX search_entries_stale ON search_entries (session_key, agent_id) WHERE grams IS NULL;

CREATE TRIGGER search_entry_added AFTER INSERT ON sessions BEGIN
    INSERT INTO search_entries (session_key, agent_id) VALUES (new.session_key, new.agent_id);
END;
CREATE TRIGGER search_entry_outdated AFTER UPDATE OF search_text, private_text ON sessions
WHEN new.search_text <> old.search_text OR new.private_text IS NOT old.private_text BEGIN
    UPDATE search_entries SET grams = NULL WHERE session_key = new.session_key AND agent_id = new.agent_id AND grams IS NOT NULL;
END;
CREATE TRIGGER search_entry_deleted AFTER DELETE ON sessions BEGIN
    DELETE FROM search_entries WHERE session_key = old.session_key AND agent_id = old.agent_id;
END;

CREATE VIRTUAL TABLE search_grams USING fts5 (grams, content = '', columnsize = 0, detail = none, tokenize = ascii);
CREATE TRIGGER search_grams_changed AFTER UPDATE OF grams ON search_entries BEGIN
    INSERT INTO search_grams (search_grams, rowid, grams) SELECT 'delete', old.entry_id, old.grams WHERE old.grams IS NOT NULL;
    INSERT INTO search_grams (rowid, grams) SELECT new.entry_id, new.grams WHERE new.grams IS NOT NULL;
END;
CREATE TRIGGER search_grams_deleted AFTER DELETE ON search_entries WHEN old.grams IS NOT NULL BEGIN
    INSERT INTO search_grams (search_grams, rowid, grams) VALUES ('delete', old.entry_id, old.grams);
END;

-- The few flows that an audit may have something to say about.
CREATE INDEX flows_suspect ON flow_runs (created_at, serial) WHERE (closed_at IS NULL OR updated_at < created_at OR ended_at < updated_at
    OR (ended_at IS NULL AND blocked_task_id IS NOT NULL)
    OR sync_mode NOT IN ('managed', 'task_mirrored') OR notify_policy NOT IN ('done_only', 'state_changes', 'silent')
    OR NOT json_valid(COALESCE(state_json, '0')) OR NOT json_valid(COALESCE(wait_json, '0'))
    OR NOT json_valid(COALESCE(wake_json, '0')) OR NOT json_valid(COALESCE(requester_origin_json, '0')));
