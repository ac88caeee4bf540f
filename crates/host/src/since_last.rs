//! The snapshot that `check --since-last` keeps from one run to the next.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use model::Snapshot;

use crate::save::replace;

/// Leaves in the snapshot's counters only their rise since the last reading in `state`, and puts
/// this reading in its place.
pub fn keep_rise_since_last(snapshot: &mut Snapshot, state: &Path) -> Result<()> {
    // A host's epilog and a job that checks the fabric must not take each other's place.
    let path = state.join(if snapshot.fabric.is_some() {
        "last-fabric-check.json"
    } else {
        "last-check.json"
    });
    let earlier = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Snapshot::default()),
        read => read.map_err(anyhow::Error::from).and_then(|bytes| Ok(import::read(&bytes)?)),
    };
    let earlier = earlier
        .with_context(|| format!("cannot read {}, which --since-last wrote", path.display()))?;
    let now = *snapshot.taken_at.get_or_insert_with(Timestamp::now);
    fs::create_dir_all(state)
        .and_then(|()| replace(&path, &|out| import::snapshot::write_to(snapshot, out)))
        .with_context(|| {
            format!("cannot write {}; --state names another folder", path.display())
        })?;
    let seconds = earlier.taken_at.map_or(0.0, |then| now.duration_since(then).as_secs_f64());
    snapshot.keep_only_rise(&earlier, seconds.max(0.0));
    Ok(())
}
