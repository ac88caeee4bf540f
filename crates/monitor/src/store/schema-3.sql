-- When the last sweep began, from which the first one after a restart counts.
ALTER TABLE daemon ADD COLUMN swept_at INTEGER;

-- The errors of the last day: a list of totals::StoredEntry in postcard's encoding.
ALTER TABLE nodes ADD COLUMN recent BLOB;

-- The nodes and cables that have gone, as JSON.
ALTER TABLE topology ADD COLUMN losses TEXT;

-- The findings that stand and since when, as JSON.
CREATE TABLE memory (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    memory TEXT NOT NULL
) STRICT;

-- The events that one stands for follow it directly.
ALTER TABLE events ADD COLUMN host TEXT;
ALTER TABLE events ADD COLUMN finding TEXT;
ALTER TABLE events ADD COLUMN caused_by INTEGER;
ALTER TABLE events ADD COLUMN headline TEXT;
