-- When the store was filled from a backup, or 0 if it never was.
ALTER TABLE server ADD COLUMN restored_at BIGINT NOT NULL DEFAULT 0;
