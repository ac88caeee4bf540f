//! `events`: what `serve` saw.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use itertools::Itertools;
use jiff::{Timestamp, Zoned};
use model::ParseError;
use monitor::{EventFilter, EventKind, Events, Store};

use super::console::USUAL_STATE;
use crate::output::Output;

/// List what `serve` saw: links and nodes that went or came, and findings that started or ended
///
/// It reads the state of a daemon that is running or has stopped. Events with one cause are given
/// as one.
#[derive(clap::Args)]
pub struct Args {
    /// From this time: 8h, 2d, yesterday, 22:00 or 2027-01-31T22:00
    #[arg(long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    until: Option<Timestamp>,
    /// Only about this node or host, which may have left: a name, a GUID, or a set such as
    /// gpu[01-16], perhaps with :PORT. Can be repeated
    #[arg(long, visible_alias = "host", value_name = "SET")]
    node: Vec<String>,
    /// Only of these kinds, such as link_down, node_went or finding_started
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = EventKind::parse)]
    kind: Vec<EventKind>,
    /// List each event, and not one for each cause
    #[arg(long)]
    unfolded: bool,
    /// The newest this many
    #[arg(long, value_name = "N", default_value = "1000")]
    limit: usize,
    /// The state folder of the daemon
    #[arg(long, value_name = "DIR", default_value = USUAL_STATE)]
    state: PathBuf,
    /// Ask the `ibscope serve` at HOST:PORT instead; by default 127.0.0.1:9315
    #[arg(long, value_name = "ADDRESS", value_parser = top::address, num_args = 0..=1)]
    #[arg(default_missing_value = top::USUAL_ADDRESS, conflicts_with = "state")]
    daemon: Option<String>,
    #[command(flatten)]
    output: Output,
}

fn time(text: &str) -> Result<Timestamp, ParseError> {
    model::time::parse_past(text, &Zoned::now())
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let found = match &self.daemon {
            Some(address) => self.ask(address).with_context(|| format!("cannot ask {address}"))?,
            None => self.read()?,
        };
        self.output.show(&found, |page| report::events::write(page, &found, !self.unfolded))?;
        Ok(ExitCode::SUCCESS)
    }

    fn read(&self) -> Result<Events> {
        let cannot_read = || {
            format!(
                "cannot read the state of `ibscope serve` in {} (--state, or --daemon)",
                self.state.display()
            )
        };
        let store = Store::open_to_read(&self.state).with_context(cannot_read)?;
        let mut filter = EventFilter::new(self.limit);
        (filter.since, filter.until, filter.is_folded) = (self.since, self.until, !self.unfolded);
        filter.kinds.clone_from(&self.kind);
        if !self.node.is_empty() {
            let fabric = store.known_fabric().with_context(cannot_read)?;
            self.node.iter().try_for_each(|node| filter.add_node(node, &fabric))?;
        }
        let found = store.search_events(&filter).with_context(cannot_read)?;
        filter.check_found(&found.events)?;
        Ok(found)
    }

    fn ask(&self, address: &str) -> Result<Events> {
        let time = |time: Option<Timestamp>| time.iter().join("");
        let query = [
            ("since", time(self.since)),
            ("until", time(self.until)),
            ("node", self.node.join(",")),
            ("kind", self.kind.iter().map(<&str>::from).join(",")),
            ("fold", (!self.unfolded).to_string()),
            ("limit", self.limit.to_string()),
        ];
        let query = query.iter().map(|(name, value)| (*name, value.as_str()));
        top::Client::new(address.into())
            .get("events", &query.filter(|(_, it)| !it.is_empty()).collect_vec())
    }
}
