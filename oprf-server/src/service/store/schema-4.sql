-- The root secrets from before each rekey, sealed under the present one, and their identities.
ALTER TABLE server ADD COLUMN earlier_roots BYTEA NOT NULL DEFAULT '';
ALTER TABLE server ADD COLUMN earlier_identities BYTEA NOT NULL DEFAULT '';

-- A mac authenticates its row under the root secret. The migration then fills them in.
ALTER TABLE clients ADD COLUMN mac BYTEA NOT NULL DEFAULT '';
ALTER TABLE invitations ADD COLUMN mac BYTEA NOT NULL DEFAULT '';
ALTER TABLE prf_keys ADD COLUMN mac BYTEA NOT NULL DEFAULT '';

ALTER TABLE clients ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE invitations ADD COLUMN name TEXT NOT NULL DEFAULT '';

-- The last use, to the minute, or 0 if none is known. None is known from before upgraded_at.
ALTER TABLE clients ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE prf_keys ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE server ADD COLUMN upgraded_at BIGINT NOT NULL DEFAULT 0;
UPDATE server SET upgraded_at = now_ms();

-- A destroyed key has no seed. It keeps its id for each tenant here, as a JSON object.
ALTER TABLE prf_keys ADD COLUMN former_ids TEXT NOT NULL DEFAULT '';
