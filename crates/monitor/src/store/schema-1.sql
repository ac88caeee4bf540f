-- Times are milliseconds since 1970. A GUID is its 64 bits as a signed integer.

-- `accounts` is a list of totals::StoredPort in postcard's encoding.
CREATE TABLE nodes (
    guid INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT,
    left_at INTEGER,
    accounts BLOB NOT NULL
) STRICT;

-- The nodes and cables as last seen, as a snapshot's JSON has them.
CREATE TABLE topology (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    fabric TEXT NOT NULL
) STRICT;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    summary TEXT NOT NULL,
    guid INTEGER,
    port INTEGER,
    peer_guid INTEGER,
    peer_port INTEGER
) STRICT;

-- A run of sweeps in which one error counter rose, with no long pause between them.
CREATE TABLE bursts (
    guid INTEGER NOT NULL,
    port INTEGER NOT NULL,
    counter TEXT NOT NULL,
    first_at INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (guid, port, counter, first_at)
) STRICT, WITHOUT ROWID;

-- The sweeps that the history still holds. The higher its level, the longer one is kept.
CREATE TABLE sweeps (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    level INTEGER NOT NULL
) STRICT;

-- `ports` is a history::Sample in postcard's encoding.
CREATE TABLE samples (
    sweep INTEGER NOT NULL,
    guid INTEGER NOT NULL,
    ports BLOB NOT NULL,
    PRIMARY KEY (sweep, guid)
) STRICT, WITHOUT ROWID;
