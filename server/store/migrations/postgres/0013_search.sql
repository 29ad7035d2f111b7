-- Keeps the writers of running gateways out, whose table locks could deadlock with these.
SELECT pg_advisory_xact_lock(18790, hashtext(current_schema()));

-- One for each session. `grams` is NULL from a change of its texts until it has been indexed again.
CREATE TABLE search_entries (
    session_key TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    grams TEXT,
    PRIMARY KEY (session_key, agent_id)
);

CREATE FUNCTION follow_session_texts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE TG_OP
    WHEN 'INSERT' THEN
        INSERT INTO search_entries (session_key, agent_id) VALUES (NEW.session_key, NEW.agent_id);
    WHEN 'UPDATE' THEN
        UPDATE search_entries SET grams = NULL WHERE session_key = NEW.session_key AND agent_id = NEW.agent_id AND grams IS NOT NULL;
    ELSE
        DELETE FROM search_entries WHERE session_key = OLD.session_key AND agent_id = OLD.agent_id;
    END CASE;
    RETURN NULL;
END $$;
CREATE TRIGGER search_entry_kept AFTER INSERT OR DELETE ON sessions FOR EACH ROW EXECUTE FUNCTION follow_session_texts();
CREATE TRIGGER search_entry_outdated AFTER UPDATE OF search_text, private_text ON sessions FOR EACH ROW
WHEN (NEW.search_text <> OLD.search_text OR NEW.private_text IS DISTINCT FROM OLD.private_text)
EXECUTE FUNCTION follow_session_texts();

INSERT INTO search_entries (session_key, agent_id) SELECT session_key, agent_id FROM sessions;
CREATE INDEX search_entries_stale ON search_entries (session_key, agent_id) WHERE grams IS NULL;
CREATE INDEX search_grams ON search_entries USING gin (string_to_array(grams, ' ')) WITH (fastupdate = off);

-- As SQLite has it.
CREATE FUNCTION json_valid(value TEXT) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN value::json IS NOT NULL;
EXCEPTION WHEN invalid_text_representation THEN
    RETURN false;
END $$;

-- The few flows that an audit may have something to say about.
CREATE INDEX flows_suspect ON flow_runs (created_at, serial) WHERE (closed_at IS NULL OR updated_at < created_at OR ended_at < updated_at
    OR (ended_at IS NULL AND blocked_task_id IS NOT NULL)
    OR sync_mode NOT IN ('managed', 'task_mirrored') OR notify_policy NOT IN ('done_only', 'state_changes', 'silent')
    OR NOT json_valid(COALESCE(state_json, '0')) OR NOT json_valid(COALESCE(wait_json, '0'))
    OR NOT json_valid(COALESCE(wake_json, '0')) OR NOT json_valid(COALESCE(requester_origin_json, '0')));
