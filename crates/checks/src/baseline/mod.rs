//! Holds hosts and a fabric to a baseline. Only what the baseline covers is judged.

mod cables;
mod conflicts;
mod hosts;
mod matching;
mod miscabled;
mod missing;

use model::fabric::CablingPlan;
use model::{Fabric, Gap};

use crate::{Case, Judgement};

pub use hosts::judge as judge_hosts;

rules! {
    NODE_MISSING = "baseline.node-missing" {
        meaning: "A switch or a host of the baseline is not in the subnet.",
        fix: "Check its power and its cables. If it is there under another name, correct the \
              baseline or give a node name map.",
    }
    CABLE_MISSING = "baseline.cable-missing" {
        meaning: "A cable of the baseline is not there, or has no link.",
        fix: "Plug the cable in, or reseat it at both ends. At a host, see that the adapter is \
              there and its driver is loaded.",
    }
    CABLES_SWAPPED = "baseline.cables-swapped" {
        meaning: "Two or more cables are in each other's ports. Swapped rails send a job's traffic \
                  over the spines.",
        fix: "Move the plugs as the finding says.",
    }
    CABLE_MOVED = "baseline.cable-moved" {
        meaning: "A cable leads to another port than the baseline says.",
        fix: "Move the plug as the finding says, or correct the baseline.",
    }
    LINK_SLOWER = "baseline.link-slower" {
        meaning: "A link is narrower or slower than in the baseline.",
        fix: "Reseat the cable and retrain the link. If it stays slow, replace the cable.",
    }
    ADAPTER_MISSING = "baseline.adapter-missing" {
        meaning: "The baseline's host has an adapter that this host lacks.",
        fix: "See in the kernel's log whether the card left the bus or its driver failed. Power \
              the host off and on, and then reseat the card.",
    }
    PORT_DOWN = "baseline.port-down" {
        meaning: "A port that is Active on the baseline's host is not Active here.",
        fix: "Check the cable at both ends, and that the switch's port is enabled.",
    }
    DIFFERS = "baseline.differs" {
        meaning: "Firmware, a driver or a setting is not as in the baseline. Another kernel, BIOS \
                  or machine is a note, and so is a node that was replaced.",
        fix: "Give the host the baseline's value. If the change was meant, save a new baseline.",
    }
    CONFLICT = "baseline.conflict" {
        meaning: "The plan gives one port two cables, or one cable two rates. Those cables are not \
                  judged.",
        fix: "Correct these lines of the plan.",
    }
}

/// Adds to what the fabric's other rules have `found`.
pub fn judge_cabling(fabric: &Fabric, plans: &[CablingPlan], found: &mut Judgement<Case>) {
    plans.iter().for_each(|plan| cables::judge(fabric, plan, found));
}

/// With no fabric, a plan can only contradict itself.
pub(crate) fn without_fabric(plans: &[CablingPlan]) -> Judgement<Case> {
    let gap =
        Gap::new("The baseline's cables", "no fabric was read", "Add --fabric, or a topology.");
    Judgement {
        findings: plans.iter().flat_map(|plan| conflicts::split(plan).1).collect(),
        not_checked: Vec::from_iter(plans.first().map(|_| gap)),
    }
}
