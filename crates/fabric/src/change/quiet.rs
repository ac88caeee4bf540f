//! Waits for the subnet manager to end its sweep.
//!
//! A changed link starts a sweep. The manager reads every PortInfo, computes routes, and then writes
//! whole PortInfos back as it read them. That takes back a mask that was written in between, so a
//! reading counts only once the sweep is over. It shows in SMInfo's ActCount, which counts its SMPs.

use std::io;
use std::time::Duration;

use mad::Client;
use mad::wire::SmInfo;
use model::Fabric;

use super::Progress;
use crate::dr_paths::DrPaths;

const BETWEEN_POLLS: Duration = Duration::from_millis(500);

/// A manager sends nothing while it computes routes, so a short silence proves nothing.
const MIN_SILENCE: Duration = Duration::from_secs(2);
const SILENCE_PER_NODE: Duration = Duration::from_millis(3);

/// An idle OpenSM still asks each switch for its SwitchInfo this often.
const LIGHT_SWEEP: Duration = Duration::from_secs(10);

/// Whether the subnet became quiet. It gives up after `timeout`, or when it is interrupted.
pub(super) fn wait_until_quiet(
    client: &mut Client,
    fabric: &Fabric,
    timeout: Duration,
    progress: &mut dyn Progress,
) -> io::Result<bool> {
    let managers = Vec::from_iter(fabric.walk.iter().flat_map(|walk| &walk.subnet_managers));
    if managers.is_empty() {
        return Ok(true);
    }
    let master = managers.iter().find(|manager| manager.is_master == Some(true));
    let path = master.and_then(|master| DrPaths::new(fabric).to(master.port));
    let silence = MIN_SILENCE + SILENCE_PER_NODE * fabric.nodes.len() as u32;
    let switches = fabric.nodes.iter().filter(|node| node.is_switch()).count() as u32;
    // Its replies to these polls count too, and so do those to a standby's.
    let polls = silence.div_duration_f32(BETWEEN_POLLS) as u32 + 1;
    let light_sweeps = silence.div_duration_f32(LIGHT_SWEEP) as u32 + 1;
    let when_idle = polls + light_sweeps * (switches + managers.len() as u32);

    let deadline = client.transport.now() + silence + timeout;
    // When the present silence began, and the count at that time.
    let mut since: Option<(Duration, u32)> = None;
    while !progress.is_interrupted() {
        let count = match path {
            Some(path) => client.ask_one(SmInfo::get(path))?.ok().map(|info| info.activity),
            // With no master to ask, the time alone must do.
            None => Some(0),
        };
        let now = client.transport.now();
        match (since, count) {
            (Some((start, first)), Some(count)) if count.wrapping_sub(first) <= when_idle => {
                if now >= start + silence {
                    return Ok(true);
                }
            }
            _ => since = count.map(|count| (now, count)),
        }
        if now >= deadline {
            break;
        }
        client.wait_until(now + BETWEEN_POLLS)?;
    }
    Ok(false)
}
