-- Each table maps a key to a JSON text. src/domain/record.rs says what each holds.
CREATE TABLE spending (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE channels (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE letters (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE announced (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE waiting_wakeups (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE watched (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE headless (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE summaries (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE reports (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE drills (key TEXT PRIMARY KEY, value TEXT NOT NULL);
