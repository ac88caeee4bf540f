//! The subnet manager's files: OpenSM's settings, and the LIDs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use import::fabric::guid2lid::{self, LidRanges};
use import::fabric::opensm_conf;
use import::fabric::partitions_conf::{self, Rule};
use import::fabric::sm_conf::{self, SmConf};
use mad::MKey;

use crate::source::{name_of, read_bytes};
use crate::subnet::site_file;

/// In the state folder, and in OpenSM's.
pub const LIDS: &str = "guid2lid";

/// Debian's place, and then Red Hat's.
fn usual(name: &str) -> Option<PathBuf> {
    ["opensm", "rdma"].into_iter().map(|folder| site_file(folder).join(name)).find(|it| it.exists())
}

pub fn read_conf(file: &Path) -> Result<(SmConf, Option<MKey>)> {
    let bytes = read_bytes(file)?;
    // The defaults could change the LMC or the M_Key of a running subnet.
    ensure!(
        !opensm_conf::is_empty(&bytes),
        "{} sets no key. For the defaults, leave --opensm-conf out",
        name_of(file)
    );
    let common = opensm_conf::read(&bytes).with_context(|| name_of(file))?;
    let keys = sm_conf::read(&bytes).with_context(|| name_of(file))?;
    let policy = keys.qos_policy_file.clone().or_else(|| usual("qos-policy.conf"));
    if let Some(policy) = policy.filter(|policy| keys.qos && policy.exists()) {
        ensure!(
            opensm_conf::is_empty(&read_bytes(&policy)?),
            "ibscope cannot follow the QoS policy in {}, and it is unsafe to ignore",
            policy.display()
        );
    }
    Ok((keys, common.m_key.map(|key| MKey::new(key.0))))
}

/// Where the partitions are, if anywhere. OpenSM's own template names a file that need not exist.
pub fn find_partitions(given: Option<&Path>, keys: &SmConf) -> Option<PathBuf> {
    match (given, &keys.partition_config_file) {
        (Some(given), _) => Some(given.into()),
        (None, Some(named)) => Some(named.clone()).filter(|file| file.exists()),
        (None, None) => usual("partitions.conf"),
    }
}

/// `None` for a file with no rule.
pub fn read_partitions(file: &Path) -> Result<Option<Vec<Rule>>> {
    let bytes = read_bytes(file)?;
    let rules = (!opensm_conf::is_empty(&bytes)).then(|| partitions_conf::read(&bytes));
    rules.transpose().with_context(|| name_of(file))
}

/// Gives whether they are from the state folder.
pub fn read_lids(state: Option<&Path>, given: Option<&Path>) -> Result<(LidRanges, bool)> {
    let Some(state) = state else { return Ok(Default::default()) };
    let cache = std::env::var_os("OSM_CACHE_DIR").unwrap_or("/var/cache/opensm".into());
    let (own, opensms) = (state.join(LIDS), Path::new(&cache).join(LIDS));
    let file = given.or([&*own, &opensms].into_iter().find(|file| file.exists()));
    let read = |file| guid2lid::read(&read_bytes(file)?).with_context(|| name_of(file));
    Ok((file.map(read).transpose()?.unwrap_or_default(), own.exists()))
}

pub fn lid_saver(state: Option<&Path>) -> sm::SaveLids {
    let file = state.map(|state| state.join(LIDS));
    Box::new(move |lids| {
        file.iter().try_for_each(|it| host::save_atomically(it, guid2lid::write(lids).as_bytes()))
    })
}
