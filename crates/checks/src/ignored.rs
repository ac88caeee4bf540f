//! Takes out the cases that an operator has asked not to be told of.

use std::collections::BTreeMap;

use model::finding::{Finding, Ignore};

use crate::fold::{fold, split_by_cause};
use crate::{Case, Wording};

#[derive(Debug, Clone, PartialEq)]
pub struct Ignored {
    pub finding: Finding,
    pub by: Ignore,
}

/// Fails for an id that no rule has, since such an ignore would silently do nothing.
pub fn check_ignore(ignore: &Ignore) -> Result<(), String> {
    match crate::rules().any(|rule| ignore.has_id(rule.id)) {
        true => Ok(()),
        false => Err(format!("{ignore} names no finding's id; `ibscope explain` lists them")),
    }
}

/// The findings that stand, and those that are ignored. What follows from an ignored case is
/// ignored with it.
pub fn fold_ignoring(
    cases: &[&Case],
    ignores: &[Ignore],
    wording: &Wording,
) -> (Vec<Finding>, Vec<Ignored>) {
    let ignore_of = |case: &&Case| {
        ignores.iter().position(|it| it.covers(case.rule.id, &case.subject, wording.fabric()))
    };
    let mut by = Vec::from_iter(cases.iter().map(ignore_of));
    if by.iter().any(Option::is_some) {
        for (cause, effects) in split_by_cause(cases).1 {
            effects.into_iter().for_each(|effect| by[effect] = by[cause].or(by[effect]));
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    cases.iter().zip(by).for_each(|(case, by)| groups.entry(by).or_default().push(*case));
    let standing = fold(groups.remove(&None).unwrap_or_default(), wording);
    let ignored = groups.into_iter().filter_map(|(by, cases)| Some((&ignores[by?], cases)));
    let ignored = ignored.flat_map(|(by, cases)| {
        fold(cases, wording).into_iter().map(|finding| Ignored { finding, by: by.clone() })
    });
    (standing, ignored.collect())
}

impl Ignored {
    /// With at most `limit` hosts, lines of evidence and ports.
    pub fn json(&self, limit: usize) -> schema::finding::IgnoredFinding {
        schema::finding::IgnoredFinding {
            finding: schema::Finding::new(&self.finding, None, limit),
            ignored_by: self.by.to_string().into(),
            reason: self.by.reason.clone(),
            until: self.by.until,
        }
    }
}
