//! Rules about a subnet's links and nodes.

use model::Fabric;

use crate::{Judgement, Rule};

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    std::iter::empty()
}

pub fn judge(_fabric: &Fabric) -> Judgement {
    Judgement::default()
}
