-- A record was a JSON array in the order of its fields. It is an object now.
CREATE TEMP TABLE field_names AS SELECT key AS place, value AS name FROM json_each('[
    "id", "content", "status", "pinned", "visibility", "revision", "created_at", "updated_at",
    "source", "anchors", "superseded_by", "conflicts", "freshness", "endings"
]');
UPDATE memories SET data = (
    SELECT json_group_object(name, json(iif(type IN ('true', 'false'), type, json_quote(value))))
    FROM json_each(data) JOIN field_names ON place = key
);
UPDATE graph_entities SET record = (
    SELECT json_group_object(name, json(iif(f.type IN ('true', 'false'), f.type, json_quote(value))))
    FROM json_each(record) f JOIN field_names ON place = key
);
DROP TABLE field_names;

-- All that a hook needs of the rules with a check, without reading their rows.
CREATE INDEX memories_with_checks ON memories (
    status, in_project, type, id,
    json_extract(data, '$.content.files'), json_extract(data, '$.content.check')
) WHERE json_extract(data, '$.content.check') IS NOT NULL;

-- The start pack no longer takes a share from each part of the repository.
DROP INDEX memories_by_area;
ALTER TABLE memories DROP COLUMN area;

-- The operations that came by sync. `weighty` is NULL until that sync has worked it out.
CREATE TABLE arrivals (seq INTEGER PRIMARY KEY, weighty INTEGER);
CREATE INDEX arrivals_by_weight ON arrivals (weighty);

-- Concurrent confirmations are folded differently, so the next opening folds the log again.
INSERT OR REPLACE INTO meta SELECT 'rebuild', 1 WHERE EXISTS (SELECT 1 FROM ops);
