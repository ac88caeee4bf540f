//! The paths between two ends: one for each rail, where an end is a host of several adapters.

use std::fmt::Display;

use super::{Fabric, PathTrace, PortId};
use crate::Gap;
use crate::text::listed;

#[derive(Debug, Clone)]
pub struct Traces {
    /// Never empty.
    pub paths: Vec<PathTrace>,
    pub is_by_rail: bool,
    /// The rails that could not be followed.
    pub gaps: Vec<Gap>,
}

impl From<PathTrace> for Traces {
    fn from(path: PathTrace) -> Self {
        Self { paths: vec![path], is_by_rail: false, gaps: Vec::new() }
    }
}

impl Traces {
    /// `trace` follows one path, between two names.
    pub fn between<E: Display>(
        fabric: &Fabric,
        [from, to]: [&str; 2],
        mut trace: impl FnMut(&str, &str) -> Result<PathTrace, E>,
    ) -> Result<Self, E> {
        let rails = fabric.rails_between(from, to).filter(|(pairs, _)| !pairs.is_empty());
        let Some((pairs, unpaired)) = rails else { return trace(from, to).map(Self::from) };
        let name = |id: PortId| match fabric.end(id).guid() {
            Some(guid) => format!("{guid}:{}", id.port),
            None => fabric.port_name(id),
        };
        let (mut paths, mut gaps, mut failure) = (Vec::new(), Vec::new(), None);
        for [from, to] in pairs {
            match trace(&name(from), &name(to)) {
                Ok(path) => paths.push(path),
                Err(error) => {
                    let what = format!("The rail of {}", fabric.port_name(from));
                    gaps.push(Gap::new(
                        what,
                        error.to_string(),
                        "`ibscope check --fabric` judges its link.",
                    ));
                    failure = Some(error);
                }
            }
        }
        if !unpaired.is_empty() {
            let what = listed(unpaired.iter().map(|id| fabric.port_name(*id)), 8);
            gaps.push(Gap::new(what, "the other host has no such rail", "See whether it should."));
        }
        match failure {
            Some(error) if paths.is_empty() => Err(error),
            _ => Ok(Self { paths, is_by_rail: true, gaps }),
        }
    }

    pub fn ports(&self) -> impl Iterator<Item = PortId> + '_ {
        self.paths.iter().flat_map(PathTrace::ports)
    }
}
