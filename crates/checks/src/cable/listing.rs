//! Each cable once, as reports list it.

use itertools::Itertools;
use model::cable::Phy;
use model::fabric::{End, Link, Names};
use schema::cables::{Cable, CableEnd};
use schema::links::Problem;

use crate::Case;

pub fn of_link<'a>(link: Link, names: &Names, cases: impl Iterator<Item = &'a Case>) -> Cable {
    let unknown = Phy::default();
    let end = |end: End| {
        CableEnd::new(
            names.port(end.id),
            Some(end.into()),
            end.port.phy.as_deref().unwrap_or(&unknown),
        )
    };
    Cable {
        ends: link.ends().map(end).collect(),
        rate: link.rate().map(|rate| rate.to_string()),
        fec: link.ends().find_map(|end| end.port.phy.as_ref()?.fec),
        problems: problems(cases),
    }
}

pub fn problems<'a>(cases: impl Iterator<Item = &'a Case>) -> Vec<Problem> {
    let each = cases.map(|case| (case.rule.id, case.severity)).unique();
    each.map(|(id, severity)| Problem { id: id.into(), severity }).collect()
}
