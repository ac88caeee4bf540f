//! Follows one host's log, and keeps which of its adapters' faults stand and which are over.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use model::PciAddress;
use model::health::{Fault, LoggedFault};

use super::messages::{self, Meaning};

#[derive(Clone, Copy)]
pub(super) enum Time<'a> {
    Unknown,
    SinceBoot(f64),
    Date(&'a str),
}

/// However long the log, it holds two entries at most for each fault of each function.
#[derive(Default)]
pub struct Log {
    standing: HashMap<(PciAddress, Fault), Entry>,
    over: HashMap<(PciAddress, Fault), Entry>,
    /// The functions whose next `synd` line belongs to a remark.
    remarked: HashSet<PciAddress>,
    messages: usize,
}

struct Entry {
    /// The number of its first message, and false for the reason that goes before that message.
    place: (usize, bool),
    has_reason: bool,
    logged: LoggedFault,
}

impl Log {
    /// A record of `/dev/kmsg`: `LEVEL,NUMBER,MICROSECONDS,FLAGS;TEXT`, and lines of keys.
    pub fn take_kmsg(&mut self, record: &str) {
        let Some((fields, text)) = record.split_once(';') else { return };
        let micros = fields.split(',').nth(2).and_then(|it| it.parse::<u64>().ok());
        let time = micros.map_or(Time::Unknown, |micros| Time::SinceBoot(micros as f64 / 1e6));
        self.take(text.lines().next().unwrap_or_default(), time);
    }

    pub(super) fn take(&mut self, text: &str, time: Time) {
        for (function, message) in messages::of_adapters(text) {
            self.messages += 1;
            match messages::meaning(message) {
                Some((Meaning::Begins(fault), words)) => {
                    self.begin(function, fault, &words, time);
                }
                Some((Meaning::Reason(fault), words)) => {
                    self.explain(function, fault, &words, time)
                }
                Some((Meaning::Remark, _)) => {
                    self.remarked.insert(function);
                }
                Some((Meaning::Ends(faults), _)) => {
                    faults.iter().for_each(|fault| self.end(function, *fault));
                }
                None => {}
            }
        }
    }

    pub(super) fn has_adapter(&self) -> bool {
        self.messages > 0
    }

    /// In the order in which they began, but each reason before what it explains.
    pub fn into_faults(mut self) -> Vec<LoggedFault> {
        self.over.retain(|key, _| !self.standing.contains_key(key));
        let all = self.over.into_values().chain(self.standing.into_values());
        let sorted = all.sorted_by_key(|entry| (entry.place, entry.logged.fault as u8));
        sorted.map(|entry| entry.logged).collect()
    }

    fn begin(&mut self, function: PciAddress, fault: Fault, words: &str, time: Time) -> &mut Entry {
        let entry = self.standing.entry((function, fault)).or_insert_with(|| {
            let at = match time {
                Time::Unknown => None,
                Time::SinceBoot(seconds) => {
                    Some(format!("{} s after boot", seconds.floor()).into())
                }
                Time::Date(date) => Some(date.split_whitespace().join(" ").into()),
            };
            let (message, last_seconds, is_over) = (words.into(), None, false);
            let logged = LoggedFault { function, fault, message, at, last_seconds, is_over };
            Entry { place: (self.messages, true), has_reason: false, logged }
        });
        if let Time::SinceBoot(seconds) = time {
            entry.logged.last_seconds = Some(seconds).filter(|it| it.is_finite());
        }
        entry
    }

    fn explain(&mut self, function: PciAddress, fault: Fault, words: &str, time: Time) {
        if self.remarked.remove(&function) && fault == Fault::FirmwareFailed {
            return;
        }
        let stopped = self.standing.get_mut(&(function, Fault::FirmwareFailed));
        let explained = stopped.filter(|it| !it.has_reason).map(|stopped| {
            stopped.has_reason = true;
            stopped.logged.message = format!("{}; {words}", stopped.logged.message).into();
            stopped.place
        });
        let entry = self.begin(function, fault, words, time);
        entry.has_reason = true;
        if let Some((number, _)) = explained {
            entry.place = entry.place.min((number, false));
        }
    }

    fn end(&mut self, function: PciAddress, fault: Fault) {
        let Some(mut entry) = self.standing.remove(&(function, fault)) else { return };
        // Nothing is left of a lack of power once it has ended.
        if !matches!(fault, Fault::SlotPower | Fault::Unknown) {
            entry.logged.is_over = true;
            self.over.insert((function, fault), entry);
        }
    }
}
