-- A browser that has signed in. Only hashes of its secrets are kept.
CREATE TABLE sign_ins (
    sign_in_id TEXT NOT NULL PRIMARY KEY,
    token_name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX sign_ins_by_token ON sign_ins (token_name, created_at);

-- A subagent's label is made of its task, so only those who may read that can search it.
UPDATE sessions SET private_text = search_text, search_text = session_key WHERE parent_key IS NOT NULL;

-- A share link to a key that ends in a star means that key, and no prefix.
UPDATE tokens SET record = REPLACE(record, '"sessions":["agent:', '"sessions":["=agent:')
WHERE name LIKE 'link-________' AND record LIKE '%"scope":"view"%' AND record LIKE '%*"]%' AND record NOT LIKE '%","agent:%';

CREATE INDEX tasks_active_by_flow ON task_runs (parent_flow_id, status) WHERE status IN ('queued', 'running');
