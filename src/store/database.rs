//! The daemon's SQLite database. Only the daemon writes it; a client may read a row.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};

use crate::domain::record::{Row, Table};

/// The database's version is the number of these that it has had.
const MIGRATIONS: [&str; 2] =
    [include_str!("migrations/1-tables.sql"), include_str!("migrations/2-checkpoints-tasks-and-reviews.sql")];

/// Reports are a cache, and nothing else removes one.
const REPORTS_KEPT: u32 = 2_000;

#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error("{0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it has format {0}, which only a newer dsh-watch knows")]
    Newer(usize),
}

impl DatabaseError {
    pub fn is_damage(&self) -> bool {
        let Self::Sqlite(error) = self else { return false };
        // A missing table is reported as an error of the statement.
        matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
        ) || matches!(error, rusqlite::Error::InvalidColumnType(..) | rusqlite::Error::SqlInputError { .. })
    }
}

pub struct Database(Connection);

pub fn path(state_dir: &Path) -> PathBuf {
    state_dir.join("state.db")
}

impl Database {
    pub fn open(state_dir: &Path) -> Result<Self, DatabaseError> {
        super::create_private_dir(state_dir)?;
        // SQLite gives the files beside it the same mode.
        drop(OpenOptions::new().append(true).create(true).mode(0o600).open(path(state_dir))?);
        let mut connection = Connection::open(path(state_dir))?;
        // A power cut can then lose the last writes, but damages nothing.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256")?;
        let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
        for (done, migration) in MIGRATIONS.get(version..).ok_or(DatabaseError::Newer(version))?.iter().enumerate() {
            let transaction = connection.transaction()?;
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", (version + done + 1) as u32)?;
            transaction.commit()?;
        }
        Ok(Self(connection))
    }

    /// `None` where there is no database that can be read.
    pub fn open_to_read(state_dir: &Path) -> Option<Self> {
        Connection::open_with_flags(path(state_dir), OpenFlags::SQLITE_OPEN_READ_ONLY).ok().map(Self)
    }

    /// Moves a damaged database out of the way, and returns where to.
    pub fn set_aside(state_dir: &Path, stamp: i64) -> std::io::Result<PathBuf> {
        let aside = state_dir.join(format!("state.damaged-{stamp}.db"));
        std::fs::rename(path(state_dir), &aside)?;
        for ending in ["db-wal", "db-shm"] {
            let _ = std::fs::rename(path(state_dir).with_extension(ending), aside.with_extension(ending));
        }
        Ok(aside)
    }

    pub fn rows(&self, table: Table) -> Result<Vec<Row>, DatabaseError> {
        let mut select = self.0.prepare(&format!("SELECT key, value FROM {} ORDER BY rowid", table.name()))?;
        let rows = select.query_map([], |row| Ok(Row { table, key: row.get(0)?, value: row.get(1)? }))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn get(&self, table: Table, key: &str) -> Result<Option<String>, DatabaseError> {
        let select = format!("SELECT value FROM {} WHERE key = ?1", table.name());
        Ok(self.0.query_row(&select, [key], |row| row.get(0)).optional()?)
    }

    /// All of them, or none.
    pub fn write(&mut self, rows: impl IntoIterator<Item = Row>) -> Result<(), DatabaseError> {
        let transaction = self.0.transaction()?;
        for Row { table, key, value } in rows {
            let name = table.name();
            match value {
                Some(value) => transaction.execute(
                    &format!("INSERT INTO {name} VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"),
                    [key, value],
                )?,
                None => transaction.execute(&format!("DELETE FROM {name} WHERE key = ?1"), [key])?,
            };
            if table == Table::Reports {
                let drop_oldest = "DELETE FROM reports WHERE rowid <= (SELECT max(rowid) FROM reports) - ?1";
                transaction.execute(drop_oldest, [REPORTS_KEPT])?;
            }
        }
        Ok(transaction.commit()?)
    }
}
