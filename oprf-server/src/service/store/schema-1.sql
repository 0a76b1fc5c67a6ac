-- Times are milliseconds since 1970. SQLite and PostgreSQL both read this file.

CREATE TABLE server (identity BYTEA NOT NULL PRIMARY KEY);

-- The key with the highest number is the active one.
CREATE TABLE prf_keys (
    number BIGINT NOT NULL PRIMARY KEY,
    sealed_seed BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    retired BIGINT NOT NULL,
    backed_up BIGINT NOT NULL
);

CREATE TABLE invitations (
    public_key BYTEA NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- key_status is 0 without an evaluation key, 1 if its proof went unchecked, and 2 if it verified.
CREATE TABLE clients (
    id BYTEA NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    fingerprint BYTEA NOT NULL,
    key_status BIGINT NOT NULL,
    enrolled_at BIGINT NOT NULL,
    revoked BIGINT NOT NULL
);

CREATE TABLE evaluation_key_parts (
    client BYTEA NOT NULL,
    part BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (client, part)
);

CREATE TABLE nonces (
    client BYTEA NOT NULL,
    nonce BYTEA NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (client, nonce)
);
CREATE INDEX nonces_by_expiry ON nonces (expires_at);

-- A counter is a keyed hash of a tenant and a tag, or a hash of a client's id.
CREATE TABLE charges (
    counter BYTEA NOT NULL,
    charged_at BIGINT NOT NULL,
    inputs BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX charges_by_counter ON charges (counter, charged_at);
CREATE INDEX charges_by_expiry ON charges (expires_at);

CREATE TABLE lifetime_counts (
    counter BYTEA NOT NULL,
    key_number BIGINT NOT NULL,
    inputs BIGINT NOT NULL,
    PRIMARY KEY (counter, key_number)
);
