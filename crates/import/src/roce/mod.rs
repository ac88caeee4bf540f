//! The tools that show RoCE's settings and counters.

pub mod ethtool;
pub mod ports;
pub mod qos;

use itertools::Itertools;
use model::roce::{Interface, UNNAMED};
use model::{Host, Snapshot, Text};
use regex::Regex;

use crate::{Error, Paste};

/// Any letter case, and any white space for a space, since a mailer may have wrapped the line there.
fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?im){}", text.replace(' ', r"\s+"))).expect("it is valid")
}

/// What a tool showed of one host each time that it ran. What cannot be a later reading of the
/// last host starts the next.
#[derive(Default)]
struct Readings(Vec<Host>);

impl Readings {
    fn add(&mut self, later: Host) {
        let agrees = |known: &&mut Host| {
            let mut devices = later.devices.iter();
            let mut interfaces = later.interfaces.iter();
            !devices.any(|(name, it)| known.devices.get(name).is_some_and(|k| k.conflicts_with(it)))
                && !interfaces.any(|(name, it)| {
                    known.interfaces.get(name).is_some_and(|k| k.conflicts_with(it))
                })
        };
        match self.0.last_mut().filter(agrees) {
            Some(known) => known.merge_later(later),
            None => self.0.push(later),
        }
    }

    /// Times that a `sleep` gives count from the start of their own command, and not from the boot.
    fn forget_time(&mut self) {
        let timed = self.0.iter_mut().rev().take_while(|host| host.counted_at.is_some());
        timed.for_each(|host| host.counted_at = None);
    }

    fn add_to(self, found: &mut Snapshot) -> Result<(), Error> {
        crate::add_in_order(found, self.0)
    }
}

/// The seconds between the readings of `A; sleep 10; A`.
fn sleep_in(command: &str) -> Option<f64> {
    let seconds = command.split([' ', ';', '&']).skip_while(|word| *word != "sleep").nth(1)?;
    seconds.trim_end_matches('s').parse::<u32>().ok().map(f64::from)
}

/// What a command line says of the output that follows it.
#[derive(Default)]
struct Command<'a> {
    interfaces: Vec<&'a str>,
    sleep: Option<f64>,
}

impl<'a> Command<'a> {
    /// `naming` matches the command, with the interface as its first group.
    fn of(line: &'a str, naming: &Regex) -> Self {
        let names = naming.captures_iter(line).filter_map(|found| Some(found.get(1)?.as_str()));
        Self { interfaces: names.collect(), sleep: sleep_in(line) }
    }

    /// The name of each of `count` readings. `$i` of a loop stands for another one each time.
    fn names(&self, count: usize) -> Vec<Text> {
        let is_plain = |name: &&str| !name.contains(['$', '{', '`', '"', '\'']);
        let are_plain = self.interfaces.iter().all(is_plain);
        match self.interfaces.iter().all_equal_value() {
            Ok(name) if are_plain => vec![(*name).into(); count],
            _ if are_plain && self.interfaces.len() == count => {
                self.interfaces.iter().map(|name| (*name).into()).collect()
            }
            _ if self.interfaces.is_empty() || count == 1 => vec![UNNAMED.into(); count],
            _ => (1..=count).map(|place| format!("{UNNAMED}{place}").into()).collect(),
        }
    }
}

/// Reads a tool that is told an interface and does not print its name.
fn read_interfaces(
    paste: &Paste,
    found: &mut Snapshot,
    naming: &Regex,
    readings_in: impl Fn(&str) -> Vec<Interface>,
) -> Result<(), Error> {
    let (mut readings, mut command) = (Readings::default(), Command::default());
    for (offset, block) in paste.blocks() {
        let first = Command::of(block.lines().next().unwrap_or_default(), naming);
        if !first.interfaces.is_empty() {
            command = first;
        }
        let interfaces = readings_in(block);
        // A warning may stand between a command and its output.
        if interfaces.is_empty() {
            continue;
        }
        paste.took(offset);
        let command = std::mem::take(&mut command);
        let named = command.names(interfaces.len()).into_iter().zip(interfaces);
        for (place, interface) in (0..).zip(named) {
            let counted_at = command.sleep.map(|seconds| seconds * f64::from(place));
            readings.add(Host { interfaces: [interface].into(), counted_at, ..Host::default() });
        }
        readings.forget_time();
    }
    readings.add_to(found)
}
