//! What a subnet would lose under this manager, and when that needs `--force`.

use std::sync::Arc;

use fabric::{DiscoverError, Subnet};
use mad::wire::{Attribute, Class, Header, Method, SaClassPortInfo};
use mad::{Query, Target};
use model::fabric::Problem;
use model::text::{count, listed};
use model::{Fabric, Guid, LinkSpeed, PortState};
use schema::sm::{Changes, Manager, State};

use crate::Mode;
use crate::context::{Context, own_lid};
use crate::master::Master;
use crate::peers::Peer;
use crate::sa::CLASS_PORT_INFO;

/// Quantum-2 and Quantum-3.
const NDR_SWITCHES: [u16; 2] = [0xd2f2, 0xd2f4];
/// The one capability that OpenSM can have and we lack.
const QOS_SUPPORTED: u32 = 1 << 1;

const VENDOR_FEATURES: &str = "adaptive routing, SHIELD, SHARP and virtual ports";

/// How a dry run, or a single sweep, ended.
#[derive(Debug)]
pub struct Outcome {
    pub state: State,
    pub fabric: Fabric,
    pub problems: Arc<[Problem]>,
    pub managers: Vec<Manager>,
    pub changes: Changes,
    pub losses: Vec<String>,
    pub needs_force: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Discovery(#[from] DiscoverError),
    #[error("the local port has no link to a subnet")]
    NoLink,
    #[error("opensm.conf is for the port {0}, and this is {1}. Choose the port with -C and -P")]
    OtherPort(Guid, Guid),
    #[error("{0} manages this subnet, so nothing was changed. Stop it, or leave --once out")]
    OtherMaster(String),
    #[error("nothing was changed. {} With --force, it takes the subnet over anyway", .0.join(" "))]
    NeedsForce(Vec<String>),
}

pub fn outcome(cx: &Context, master: &Master) -> Outcome {
    let (key, shared) = (cx.sm_key(), cx.shared());
    Outcome {
        state: shared.state,
        fabric: master.subnet().fabric.clone(),
        problems: shared.problems.clone(),
        managers: shared.peers.iter().map(|peer| peer.describe(key)).collect(),
        changes: master.changes(),
        losses: Vec::new(),
        needs_force: Vec::new(),
    }
}

pub async fn dry_run(cx: &Context, mut master: Master, peers: &[Peer], leads: bool) -> Outcome {
    let needs_force = hazards(cx, &mut master, peers).await;
    let harm = master.harm().await;
    let mut losses = Vec::from_iter(harm.sentences());
    master.rehearse().await;
    let fabric = &master.subnet().fabric;
    if is_running(fabric) {
        losses.push("Hosts must join their multicast groups again, so IPoIB pauses.".into());
    }
    let is_sharp = |node: &&model::fabric::Node| node.name().contains("Aggregation Node");
    if fabric.nodes.iter().any(|node| is_sharp(&node)) || has_ndr(fabric) || !needs_force.is_empty()
    {
        losses.push(format!("If it uses {VENDOR_FEATURES}, it loses them."));
    }
    if has_ndr(fabric) && needs_force.is_empty() {
        losses.push(NDR.into());
    }
    let state = if leads { State::Master } else { State::Standby };
    Outcome { state, losses, needs_force, ..outcome(cx, &master) }
}

/// Decides before the first Set whether this manager may ever lead.
pub async fn clear(cx: &Context, master: &mut Master, peers: &[Peer]) -> Result<(), Refusal> {
    let other = peers.iter().find(|peer| peer.is(State::Master));
    if let Some(other) = other.filter(|_| cx.config.mode == Mode::Once) {
        return Err(Refusal::OtherMaster(other.name.clone()));
    }
    let hazards = if cx.config.force { Vec::new() } else { hazards(cx, master, peers).await };
    if hazards.is_empty() { Ok(()) } else { Err(Refusal::NeedsForce(hazards)) }
}

const NDR: &str = "The switches are NDR or later. On those, large packets are reported to fail \
                   under the open OpenSM. The cause is unknown, so they may fail here too.";

async fn hazards(cx: &Context, master: &mut Master, peers: &[Peer]) -> Vec<String> {
    let subnet = master.subnet();
    let mut hazards = Vec::new();
    let other = peers.iter().find(|peer| peer.is(State::Master));
    if let Some(other) = other
        && let Some(sign) = sign_of_a_vendor(cx, other).await
    {
        hazards.push(format!(
            "The master, {}, is a vendor's: {sign}. ibscope does not set up {VENDOR_FEATURES}.",
            other.name
        ));
    }
    if !is_running(&subnet.fabric) {
        return hazards;
    }
    if has_ndr(&subnet.fabric) && (other.is_some() || !was_ours(cx, subnet)) {
        hazards.push(NDR.into());
    }
    let harm = master.harm().await;
    if let (Some(sentence), None) = (harm.of_partitions(), &cx.config.partitions) {
        hazards
            .push(format!("{sentence} No partitions.conf was found: give it with --partitions."));
    }
    if let (Some(sentence), false) = (harm.of_addresses(), cx.config.has_keys) {
        hazards.push(format!("{sentence} Give the site's settings with --opensm-conf."));
    }
    hazards
}

fn is_running(fabric: &Fabric) -> bool {
    fabric.ports().any(|(_, port)| port.peer.is_some() && port.state == Some(PortState::Active))
}

fn was_ours(cx: &Context, subnet: &Subnet) -> bool {
    let own = subnet.fabric.origin.and_then(|origin| subnet.port_info(subnet.owner(origin)));
    cx.config.has_run_before && own.map(|own| own.sm_lid) == own_lid(subnet)
}

fn has_ndr(fabric: &Fabric) -> bool {
    fabric.nodes.iter().filter(|node| node.is_switch()).any(|switch| {
        switch.device_id.is_some_and(|id| NDR_SWITCHES.contains(&id))
            || switch.ports.iter().any(|port| port.speed >= Some(LinkSpeed::Ndr))
    })
}

async fn sign_of_a_vendor(cx: &Context, master: &Peer) -> Option<String> {
    if master.is_in_switch {
        return Some("it runs in a switch".into());
    }
    let get = Header::new(Class::Administration, Method::Get);
    let query =
        Query::plain(Target::Lid(master.lid), Header { attribute: SaClassPortInfo::ID, ..get });
    let theirs: SaClassPortInfo = cx.wire.ask_one(query).await.ok()?;
    let (ours, ours2) =
        (CLASS_PORT_INFO.capabilities, CLASS_PORT_INFO.capabilities2 | QOS_SUPPORTED);
    let more = [u32::from(theirs.capabilities & !ours), theirs.capabilities2 & !ours2];
    let bits = more.iter().map(|bits| bits.count_ones()).sum::<u32>() as usize;
    let masks = listed(more.iter().filter(|bits| **bits != 0).map(|bits| format!("{bits:#x}")), 2);
    (bits > 0 && (theirs.base_version, theirs.class_version) == (1, 2)).then(|| {
        format!("its SA has {} that OpenSM lacks ({masks})", count(bits, "capability bit"))
    })
}
