//! The daemon's settings: the defaults, then `opensm.conf`, then the flags.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use import::fabric::{name_map, opensm_conf};
use itertools::Itertools;
use monitor::{Settings, Shard};
use tracing::{info, warn};

use crate::expected::Expected;
use crate::output::seconds;
use crate::source::{name_of, read_bytes};
use crate::subnet::{Access, site_name_map};

/// Reading sysfs costs the fabric nothing.
pub const LOCAL_SWEEP_TIME: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// Seconds from the start of one sweep to the next [default: 180; 15 with --local]
    #[arg(long, value_name = "S", value_parser = seconds)]
    sweep_time: Option<Duration>,

    /// Ask no channel adapter for its counters. The switch port that faces it is still watched
    #[arg(long)]
    ignore_cas: bool,

    /// Clear counters as they near their maximum. Another performance manager would count twice
    #[arg(long)]
    clear: bool,

    /// Watch only part I of N of the nodes, split by GUID
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Follow this file's perfmgr keys, max_wire_smps and link settings. Flags win; SIGHUP reloads
    #[arg(long, value_name = "FILE")]
    pub opensm_conf: Option<PathBuf>,

    #[command(flatten)]
    expected: Expected,

    #[command(flatten)]
    pub access: Access,
    /// Whether the subnet manager follows the other keys of opensm.conf.
    #[arg(skip)]
    pub has_manager: bool,
}

impl Flags {
    /// Reads the files again.
    pub fn settings(&self, usual_sweep_time: Option<Duration>) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.perfmgr.sweep_time = usual_sweep_time.unwrap_or(settings.perfmgr.sweep_time);
        let mut name_map = self.access.node_name_map().map(PathBuf::from);
        if let Some(file) = &self.opensm_conf {
            let content = read_bytes(file)?;
            let conf = opensm_conf::read(&content).with_context(|| name_of(file))?;
            settings.note_file(file, &content);
            settings.follow_conf(&conf);
            let others = opensm_conf::other_keys(&content);
            if !others.is_empty() && !self.has_manager {
                info!(
                    "{}: these keys are not honoured: {}",
                    name_of(file),
                    others.iter().join(", ")
                );
            }
            // The file may come from the subnet manager's host, and name a map that only that has.
            name_map = name_map.or_else(|| {
                conf.node_name_map.filter(|map| {
                    map.exists() || {
                        warn!("{} names {}, which is not here", name_of(file), map.display());
                        false
                    }
                })
            });
        }
        if let Some(file) = name_map {
            let content = read_bytes(&file)?;
            settings.note_file(&file, &content);
            settings.names = name_map::read(&content).with_context(|| name_of(&file))?;
        } else {
            settings.names = site_name_map();
        }
        (settings.baseline, settings.ignores) =
            (self.expected.baseline()?.into(), self.expected.ignores()?);
        settings.mad = self.access.settings_over(settings.mad)?;
        settings.perfmgr.sweep_time = self.sweep_time.unwrap_or(settings.perfmgr.sweep_time);
        settings.perfmgr.ignore_cas |= self.ignore_cas;
        (settings.clear, settings.shard) = (self.clear, self.shard.unwrap_or_default());
        if settings.clear && settings.perfmgr.enabled {
            warn!("opensm.conf has `perfmgr TRUE`: while that runs, --clear makes it count twice");
        }
        Ok(settings)
    }
}
