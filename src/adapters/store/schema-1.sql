-- One row for each goal, rewritten with every append to its journal, so that no list has to fold one.
CREATE TABLE goals (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    folder     TEXT NOT NULL,
    unfinished INTEGER NOT NULL,
    live       INTEGER NOT NULL,
    status     TEXT NOT NULL
) STRICT;
CREATE INDEX goals_by_folder ON goals (folder, number);
CREATE INDEX unfinished_goals ON goals (folder, number) WHERE unfinished;

-- Kept by a trigger, so that a scrape costs the same however many goals are past.
CREATE TABLE outcomes (outcome TEXT PRIMARY KEY, goals INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TRIGGER count_outcomes AFTER UPDATE ON goals WHEN NOT (old.unfinished AND new.unfinished) BEGIN
    UPDATE outcomes SET goals = goals - 1 WHERE outcome = old.status ->> 'outcome';
    INSERT INTO outcomes SELECT new.status ->> 'outcome', 1 WHERE NOT new.unfinished
        ON CONFLICT (outcome) DO UPDATE SET goals = goals + 1;
END;

CREATE TABLE journal (
    seq   INTEGER PRIMARY KEY,
    goal  INTEGER NOT NULL REFERENCES goals,
    at_ms INTEGER NOT NULL,
    event TEXT NOT NULL,
    line  TEXT
) STRICT;
CREATE INDEX journal_by_goal ON journal (goal, seq);

-- What belongs to no one goal: each folder's auto mode, held accounts and schedules.
CREATE TABLE records (
    kind  TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, name)
) STRICT, WITHOUT ROWID;
