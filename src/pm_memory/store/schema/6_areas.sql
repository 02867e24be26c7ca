-- The start pack takes a fair share from each part of the repository, in each file's own order.
ALTER TABLE memories ADD COLUMN area TEXT NOT NULL DEFAULT '';  -- the top folders of its first file
ALTER TABLE memories ADD COLUMN line INTEGER NOT NULL DEFAULT 0;  -- where it was imported from
-- `area` comes before `type`, or SQLite would take this index where memories_by_type saves a sort.
CREATE INDEX memories_by_area
    ON memories (status, in_project, area, type, weight DESC, line, updated_at DESC);
-- For the latest summaries, which the start pack looks through.
CREATE INDEX memories_by_time ON memories (type, updated_at);

-- Words are indexed differently too, so the next opening folds the log again.
INSERT OR REPLACE INTO meta SELECT 'rebuild', 1 WHERE EXISTS (SELECT 1 FROM ops);
