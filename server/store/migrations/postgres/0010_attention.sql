-- 1 while a session needs its user, has failed or works. NULL until its search texts are of this version.
ALTER TABLE sessions ADD COLUMN attention BIGINT;
CREATE INDEX sessions_wanting_attention ON sessions (updated_at) WHERE attention = 1;
CREATE INDEX sessions_to_index ON sessions (session_key) WHERE attention IS NULL;
