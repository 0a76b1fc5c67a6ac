-- A client's suite is 1 for tfhe or 2 for linear. A rate_count of 0 means the server's own rate.
ALTER TABLE clients ADD COLUMN suite BIGINT NOT NULL DEFAULT 1;
ALTER TABLE clients ADD COLUMN rate_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE clients ADD COLUMN rate_period BIGINT NOT NULL DEFAULT 0;
ALTER TABLE invitations ADD COLUMN rate_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE invitations ADD COLUMN rate_period BIGINT NOT NULL DEFAULT 0;

-- Each charge gains the sum of its counter's earlier ones. The renaming waits for any older replica
-- that is writing a charge, and its later ones fail for want of the new column.
ALTER TABLE charges RENAME TO old_charges;
CREATE TABLE charges (
    counter BYTEA NOT NULL,
    inputs_before BIGINT NOT NULL,
    inputs BIGINT NOT NULL,
    charged_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (counter, inputs_before)
);
INSERT INTO charges (counter, inputs_before, inputs, charged_at, expires_at)
SELECT counter,
       SUM(inputs) OVER (PARTITION BY counter ORDER BY charged_at ROWS UNBOUNDED PRECEDING) - inputs,
       inputs, charged_at, expires_at
FROM old_charges;
DROP TABLE old_charges;
CREATE INDEX charges_by_expiry ON charges (expires_at);

-- The time up to which a server believes the clock, or 0 if none has run. A nonce of schema 2 was
-- written 900 s before it expired.
ALTER TABLE server ADD COLUMN believed_time BIGINT NOT NULL DEFAULT 0;
UPDATE server SET believed_time = COALESCE(
    (SELECT MAX(expires_at) - 900000 FROM nonces), (SELECT MAX(charged_at) FROM charges), 0);
