-- `mode` is fabric, local or demo. `run_time` is how long daemons have run on this state, in
-- milliseconds. Unlike the time of day, it cannot jump.
CREATE TABLE daemon (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    mode TEXT NOT NULL,
    run_time INTEGER NOT NULL
) STRICT;

ALTER TABLE nodes ADD COLUMN left_at_run_time INTEGER NOT NULL DEFAULT 0;

-- The clears that may have been sent since `accounts` was read: a list of a port and a mask of
-- counters, in postcard's encoding.
ALTER TABLE nodes ADD COLUMN clearing BLOB;
