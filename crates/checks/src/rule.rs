//! The kinds of finding.

use serde::Serialize;

/// A kind of finding. Its id is public and lasting.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    pub id: &'static str,
    pub meaning: &'static str,
    /// The fix in general; a finding gives it for the case at hand.
    pub fix: &'static str,
}

impl Rule {
    /// `pcie`, for `pcie.width-reduced`.
    pub fn family(&self) -> &'static str {
        self.id.split_once('.').map_or(self.id, |(family, _)| family)
    }
}

/// Declares a file's rules, and lists them in its `RULES`.
macro_rules! rules {
    ($($name:ident = $id:literal { meaning: $meaning:literal, fix: $fix:literal $(,)? })+) => {
        $(pub const $name: $crate::Rule = $crate::Rule { id: $id, meaning: $meaning, fix: $fix };)+
        pub(crate) const RULES: &[$crate::Rule] = &[$($name),+];
    };
}
