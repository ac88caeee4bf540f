//! Links that carry no traffic.

use model::PhysicalState::{self, *};
use model::PortState;
use model::fabric::{End, Link, PortId};
use rustc_hash::FxHashSet;

use crate::Severity::{Error, Note};
use crate::{Action, Case, Seen};

rules! {
    DISABLED = "link.disabled" {
        meaning: "Someone, or a fabric manager, has switched a port off.",
        fix: "If it is meant to carry traffic, find out why it was disabled, and enable it.",
    }
    NOT_ACTIVE = "link.not-active" {
        meaning: "A cable is in, but the link carries no traffic: the subnet manager has not made \
                  it Active, or it does not finish training.",
        fix: "Look for the port in the subnet manager's log. Retraining the link makes the \
              manager try again.",
    }
}

/// Leaves out the links whose state another finding explains.
pub struct Judge {
    has_no_manager: bool,
    unreachable: FxHashSet<PortId>,
}

impl Judge {
    pub fn new(has_no_manager: bool, unreachable: &[Case]) -> Self {
        let ports = unreachable.iter().filter_map(|case| case.subject.ports().next());
        Self { has_no_manager, unreachable: ports.map(|port| port.id).collect() }
    }

    pub fn case(&self, link: Link) -> Option<Case> {
        let end_that_is = |states: &[PhysicalState]| {
            link.ends().find(|end| end.port.physical_state.is_some_and(|s| states.contains(&s)))
        };
        let case = match link.state().filter(|_| link.near.is_socket())? {
            PortState::Active => return None,
            PortState::Down => match end_that_is(&[Disabled]) {
                Some(end) => Case {
                    culprit: Some(end.id),
                    action: Action::Port("enable"),
                    ..DISABLED.link_case(Note, link, "is disabled")
                },
                None => {
                    // A port that is Polling has no cable, or a host that is switched off.
                    let trying = |end: &End| end.port.state == Some(PortState::Down);
                    end_that_is(&[Training, LinkErrorRecovery]).filter(trying)?;
                    let says = "had a cable in but was still training when it was read";
                    let fix = "If it stays so, reseat or replace the cable and retrain it.";
                    Case {
                        action: Action::RETRAIN,
                        ..NOT_ACTIVE.link_case(Note, link, says).fix(fix)
                    }
                }
            },
            _ if self.has_no_manager || self.unreachable.contains(&link.near.id) => return None,
            state => {
                let says = format!("is up but in state {state}, so it carries no traffic");
                Case { action: Action::RETRAIN, ..NOT_ACTIVE.link_case(Error, link, says) }
            }
        };
        Some(Case { seen: Seen::Alike(states), ..case })
    }
}

pub fn states(end: End) -> Option<String> {
    Some(format!("{}, {}", end.port.state?, end.port.physical_state?))
}
