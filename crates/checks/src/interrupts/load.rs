//! How hard an adapter's IRQs work: by a measured rate if there is one, or else by their totals.

use model::Host;
use model::irq::{Adapter, Irq};
use model::text::grouped;

/// Interrupts a second at which their place begins to matter.
const IN_USE_RATE: u64 = 1000;
/// An average since boot hides bursts, so less will do; but the total must be more than start-up's.
const IN_USE_AVERAGE: u64 = 100;
const IN_USE_TOTAL: u64 = 100_000;
/// Interrupts a second at which completions queue up behind one another.
const BUSY_RATE: u64 = 10_000;

pub struct Loads<'a> {
    pub adapter: &'a Adapter,
    measured: bool,
    uptime: Option<u64>,
}

impl<'a> Loads<'a> {
    pub fn of(host: &Host, adapter: &'a Adapter) -> Self {
        let measured = adapter.completion_irqs().any(|irq| irq.per_second.is_some());
        Self { adapter, measured, uptime: host.system.uptime_seconds.filter(|up| *up > 0) }
    }

    /// Interrupts a second if those were measured, or else interrupts in all.
    pub fn sum<'i>(&self, irqs: impl IntoIterator<Item = &'i Irq>) -> u64 {
        let each = |irq: &Irq| if self.measured { irq.per_second } else { Some(irq.count) };
        irqs.into_iter().filter_map(each).fold(0, u64::saturating_add)
    }

    pub fn total(&self) -> u64 {
        self.sum(self.adapter.completion_irqs())
    }

    /// From 0 to 1.
    pub fn share(&self, load: u64) -> f64 {
        load as f64 / self.total().max(1) as f64
    }

    pub fn is_in_use(&self, load: u64) -> bool {
        if self.measured {
            load >= IN_USE_RATE
        } else {
            load >= IN_USE_TOTAL && self.uptime.is_none_or(|up| load / up >= IN_USE_AVERAGE)
        }
    }

    /// Unlike being in use, this is never taken from a total of unknown age.
    pub fn is_busy(&self, load: u64) -> bool {
        let seconds = if self.measured { Some(1) } else { self.uptime };
        seconds.is_some_and(|seconds| load / seconds >= BUSY_RATE)
    }

    /// `52,000 interrupts a second, 93% of the adapter's`.
    pub fn describe(&self, load: u64) -> String {
        let when = if self.measured { "a second" } else { "so far" };
        let share = format!(", {:.0}% of the adapter's", 100.0 * self.share(load));
        format!("{} interrupts {when}{}", grouped(load), if load > 0 { &share } else { "" })
    }
}
