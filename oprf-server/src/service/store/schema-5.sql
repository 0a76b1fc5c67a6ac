-- The rest of what servers believe of the clock, which clock/mod.rs explains.
ALTER TABLE server DROP COLUMN went_back_to;
ALTER TABLE server ADD COLUMN clock_offset BIGINT NOT NULL DEFAULT 0;
ALTER TABLE server ADD COLUMN doubted_since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE server ADD COLUMN clock_shift BIGINT NOT NULL DEFAULT 0;
-- The steps by which lifetime counts are forgotten, which lifetime.rs explains.
ALTER TABLE server ADD COLUMN step BIGINT NOT NULL DEFAULT 0;
ALTER TABLE server ADD COLUMN step_began_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE server ADD COLUMN step_ends_at BIGINT NOT NULL DEFAULT 0;

-- The renaming makes the charges of a replica on schema 4 fail.
ALTER TABLE charges RENAME COLUMN doubt TO ahead_by;
-- Names the charge of a login that a receipt can give back. Empty for any other.
ALTER TABLE charges ADD COLUMN mark BYTEA NOT NULL DEFAULT '';

ALTER TABLE lifetime_counts ADD COLUMN first_step BIGINT NOT NULL DEFAULT 0;
CREATE INDEX lifetime_counts_by_last_step ON lifetime_counts (key_number, (first_step + inputs));

-- A tenant's own rate for its tags.
CREATE TABLE tag_rates (
    tenant TEXT NOT NULL PRIMARY KEY,
    rate_count BIGINT NOT NULL,
    rate_period BIGINT NOT NULL,
    mac BYTEA NOT NULL
);

-- The other tables have primary keys.
ALTER TABLE charges REPLICA IDENTITY USING INDEX charges_by_number;
ALTER TABLE dmoprf_migrations REPLICA IDENTITY FULL;
