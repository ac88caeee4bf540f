//! What the manager has been told to do.

use import::fabric::guid2lid::LidRanges;
use import::fabric::name_map::NameMap;
use import::fabric::partitions_conf::Rule;
use import::fabric::sm_conf::SmConf;
use model::fabric::LinkPolicy;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Sends no Set, and does not claim the port.
    DryRun,
    /// Brings the subnet up, and ends.
    Once,
    Stay,
}

#[derive(Debug, Clone)]
pub struct Config {
    pub mode: Mode,
    /// Take the subnet over in spite of what it would lose.
    pub force: bool,
    pub keys: SmConf,
    /// Whether the keys come from a file of the site's, and so are meant.
    pub has_keys: bool,
    pub links: LinkPolicy,
    pub mad: mad::Settings,
    /// `None` without a file.
    pub partitions: Option<Vec<Rule>>,
    pub names: NameMap,
    /// The LIDs that ports had before.
    pub lids: LidRanges,
    /// Whether those are from an earlier run of this manager.
    pub has_run_before: bool,
    /// Compute routes on another thread, so that requests are answered meanwhile. Virtual time
    /// would not wait for it.
    pub uses_threads: bool,
}

impl Config {
    /// With OpenSM's defaults.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            force: false,
            keys: SmConf::default(),
            has_keys: false,
            links: LinkPolicy::OPENSM_DEFAULT,
            mad: mad::Settings::default(),
            partitions: None,
            names: NameMap::default(),
            lids: LidRanges::new(),
            has_run_before: false,
            uses_threads: false,
        }
    }
}
