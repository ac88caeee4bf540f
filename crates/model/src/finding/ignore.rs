//! Findings that an operator knows of, and does not want to be told again.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use super::Subject;
use crate::fabric::NameSet;
use crate::{Fabric, ParseError, Text, nodeset};

/// In place of an id: every finding about the names that follow.
const MAINTENANCE: &str = "maintenance";

/// `ID[:NAME]`, where the id may be `FAMILY.*` or `maintenance`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ignore {
    id: String,
    names: Option<NameSet>,
    pub until: Option<Timestamp>,
    pub reason: Option<Text>,
}

#[derive(Debug, thiserror::Error)]
pub enum IgnoreError {
    #[error(transparent)]
    Malformed(#[from] ParseError),
    #[error(transparent)]
    BadSet(#[from] nodeset::Error),
}

impl Ignore {
    pub fn has_id(&self, id: &str) -> bool {
        match self.id.strip_suffix('*') {
            Some(family) => id.starts_with(family),
            None => self.id == id || self.id == MAINTENANCE,
        }
    }

    pub fn covers(&self, id: &str, subject: &Subject, fabric: &Fabric) -> bool {
        self.has_id(id) && self.names.as_ref().is_none_or(|names| subject.is_in(names, fabric))
    }

    pub fn has_ended(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until <= now)
    }
}

impl FromStr for Ignore {
    type Err = IgnoreError;

    fn from_str(text: &str) -> Result<Self, IgnoreError> {
        let (id, names) = text.split_once(':').map_or((text, None), |(id, it)| (id, Some(it)));
        let (id, names) = (id.trim().to_lowercase(), names.map(str::trim));
        // An empty variable in a script must not turn one host into all.
        let needs_names = [MAINTENANCE, "*"].contains(&id.as_str());
        if id.is_empty() || names == Some("") || (needs_names && names.is_none()) {
            let expected = "ID[:NAME], such as port.down:gpu07, or maintenance:gpu[01-04]";
            return Err(ParseError::new(text, expected).into());
        }
        Ok(Self { id, names: names.map(str::parse).transpose()?, until: None, reason: None })
    }
}

impl fmt::Display for Ignore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::printable(&self.id))?;
        self.names.as_ref().map_or(Ok(()), |names| write!(f, ":{names}"))
    }
}
