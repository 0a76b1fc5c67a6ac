-- A client's suite is 1 for tfhe or 2 for linear. A rate_count of 0 means the server's own rate.
ALTER TABLE clients ADD COLUMN suite BIGINT NOT NULL DEFAULT 1;
ALTER TABLE clients ADD COLUMN rate_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE clients ADD COLUMN rate_period BIGINT NOT NULL DEFAULT 0;
ALTER TABLE invitations ADD COLUMN rate_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE invitations ADD COLUMN rate_period BIGINT NOT NULL DEFAULT 0;

-- Counts the uploads of a client's key, so that a reader without a lock can tell a torn read.
ALTER TABLE clients ADD COLUMN key_uploads BIGINT NOT NULL DEFAULT 0;

-- The table changes in place, and so keeps its grants. The renaming waits for any charge that is being
-- written, and makes the charges and sweeps of a replica on schema 2 fail.
ALTER TABLE charges RENAME COLUMN expires_at TO kept_until;
-- The sum of the counter's earlier charges.
ALTER TABLE charges ADD COLUMN inputs_before BIGINT NOT NULL DEFAULT 0;
-- How far charged_at was ahead of what the servers believed.
ALTER TABLE charges ADD COLUMN doubt BIGINT NOT NULL DEFAULT 0;
DROP INDEX charges_by_counter;
CREATE TABLE old_charges AS SELECT * FROM charges;
ALTER TABLE charges REPLICA IDENTITY FULL;
DELETE FROM charges;
INSERT INTO charges (counter, inputs_before, inputs, charged_at, kept_until)
SELECT counter,
       SUM(inputs) OVER (PARTITION BY counter ORDER BY charged_at ROWS UNBOUNDED PRECEDING) - inputs,
       inputs, charged_at, kept_until
FROM old_charges;
DROP TABLE old_charges;
CREATE UNIQUE INDEX charges_by_number ON charges (counter, inputs_before);
CREATE INDEX charges_by_date ON charges (charged_at);

-- Where the believed time last landed after a jump back.
ALTER TABLE server ADD COLUMN went_back_to BIGINT NOT NULL DEFAULT 0;
-- Since when the clock has been earlier than restored_at, or 0 if it is not.
ALTER TABLE server ADD COLUMN early_since BIGINT NOT NULL DEFAULT 0;

-- The time up to which a server believes the clock, or 0 if none has run. A nonce of schema 2 was
-- written 900 s before it expired.
ALTER TABLE server ADD COLUMN believed_time BIGINT NOT NULL DEFAULT 0;
UPDATE server SET believed_time = COALESCE(
    (SELECT MAX(expires_at) - 900000 FROM nonces), (SELECT MAX(charged_at) FROM charges), 0);
