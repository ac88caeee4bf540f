//! Rules about an adapter's interrupts and the queue pairs behind them.

use model::Host;

use crate::{Judgement, Rule};

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    std::iter::empty()
}

pub fn judge(_host: &Host) -> Judgement {
    Judgement::default()
}
