CREATE TABLE form_receipts (
    id label PRIMARY KEY,
    sealed bytea NOT NULL,
    expires bigint NOT NULL
);
