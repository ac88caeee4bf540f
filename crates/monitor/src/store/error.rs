//! Why the state cannot be opened, read or saved.

use std::io;

use crate::Mode;

pub const FILE: &str = "state.db";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "another `ibscope serve` or `ibscope sm` is using it. Stop that one, or give this one its own --state"
    )]
    InUse,
    #[error(
        "{FILE} has schema {0}, from a newer ibscope. It was left as it is. Upgrade, or give \
         another --state"
    )]
    Newer(usize),
    #[error("{FILE} is not an ibscope database. It was left as it is; give another --state")]
    Foreign,
    #[error(
        "{FILE} is the state of {}, and this is {}. It was left as it is; give another --state",
        .stored.described(), .wanted.described()
    )]
    OtherMode { stored: Mode, wanted: Mode },
    #[error("{FILE} is damaged ({0})")]
    Damaged(String),
    #[error(transparent)]
    Database(rusqlite::Error),
    #[error(transparent)]
    Folder(#[from] io::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::NotADatabase) => Self::Foreign,
            Some(rusqlite::ErrorCode::DatabaseCorrupt) => damaged(error),
            // Not from SQLite: a stored value is not of its column's type.
            None => damaged(error),
            _ => Self::Database(error),
        }
    }
}

pub fn damaged(error: impl ToString) -> StoreError {
    StoreError::Damaged(error.to_string())
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;
