//! `port`: shows or changes one port.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use fabric::change::{Action, Plan};
use fabric::{Depth, Scope};
use model::fabric::{Matching, PortId};
use model::{Fabric, Gap};
use monitor::{Store, StoreError};
use report::port::PortReport;

use super::fabric::change::Options;
use crate::fabric_source::FabricSource;
use crate::source::Source;

/// Show, enable, disable or retrain one port
///
/// A change prints its plan, and is made only with --apply. `disable` always acts on the cable's
/// switch end, since a disabled adapter port could not be reached to enable it again.
#[derive(clap::Args)]
pub struct Args {
    /// A name, GUID or LID, and the port's number. An adapter with one cable needs no number
    #[arg(value_name = "NODE:PORT")]
    port: String,
    #[arg(value_enum, default_value = "show", ignore_case = true)]
    action: Verb,
    /// For show: snapshots or other tools' saved output. With none, the live subnet is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Verb {
    /// Both ends' states, masks and counters, what is wrong with the link, and its history
    Show,
    /// Let a disabled port look for a link
    Enable,
    /// Take the link down until it is enabled
    Disable,
    /// Take the link down and let it come up at the best that both ends have enabled
    Retrain,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let action = match self.action {
            Verb::Show => return self.show(),
            Verb::Enable => Action::Enable,
            Verb::Disable => Action::Disable,
            Verb::Retrain => Action::Retrain,
        };
        ensure!(self.files.is_empty(), "only `show` takes files; a change needs the live subnet.");
        self.options.run(|fabric, _, options| {
            let port = match find(fabric, &self.port, Matching::Strict) {
                Err(error) if action == Action::Enable => {
                    bail!("{error}. A host behind a disabled port cannot be found: name the switch's port.")
                }
                found => found?,
            };
            Ok(Plan::for_port(fabric, port, action, options))
        })
    }

    fn show(&self) -> Result<ExitCode> {
        let Options { apply, demo, output, fail_on, access, state, .. } = &self.options;
        ensure!(!apply, "`show` changes nothing, so there is nothing to --apply.");
        let source = Source::new(self.files.clone(), *demo)?;
        let mut subnet = FabricSource::open(&source, access, Depth::Ports)?;
        let id = find(&subnet.fabric, &self.port, Matching::Loose)?;
        let peer = subnet.fabric[id].peer;
        subnet.read_counters(|port| port == id || Some(port) == peer, Scope::Everything, None)?;
        let (fabric, simulated) = subnet.finish();
        let mut report = PortReport::of(&fabric, id, simulated);
        if let Some(key) = fabric.end(id).key().filter(|_| !simulated) {
            let history = Store::open_to_read(state).and_then(|store| store.link_history(key));
            let why = match history {
                Err(StoreError::Folder(error)) if error.kind() == ErrorKind::NotFound => {
                    format!("{} holds no state of `ibscope serve`", state.display())
                }
                Err(error) => format!("cannot read {}: {error}", state.display()),
                Ok(history) => {
                    report.history = history;
                    "the daemon has not seen this port".into()
                }
            };
            let gap = Gap::new(
                "The link's history",
                why,
                "Run this on the daemon's host, with its --state.",
            );
            report.judgement.not_checked.extend(report.history.is_none().then_some(gap));
        }
        output.show(&report.json(), |page| report.write(page))?;
        Ok(fail_on.status(&report.judgement.findings))
    }
}

fn find(fabric: &Fabric, wanted: &str, matching: Matching) -> Result<PortId> {
    let id = fabric.select_port(wanted, matching)?;
    ensure!(fabric.end(id).is_socket(), "{} takes no cable", fabric.port_name(id));
    Ok(id)
}
