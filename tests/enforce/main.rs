//! `fabric enforce`, `fabric undo` and `port`: over the simulator, on the demo, and in ibsim.

mod commands;
mod crashes;
mod live;
mod plans;

use std::io;

use fabric::Detail;
use fabric::change::{ApplyOptions, Journal, LinkChange, Outcome, Plan, Witness};
use mad::{Client, Settings, Transport};
use model::fabric::{Force, LinkPolicy, Masks, PortId};
use model::{Fabric, LinkRate, LinkSpeed};
use sim::Subnet;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

fn client<T: Transport>(transport: T) -> Client<T> {
    Client::new(transport, Settings::default())
}

fn managed(mut subnet: Subnet) -> Client<Subnet> {
    subnet.start_manager();
    client(subnet)
}

fn discover(client: &mut Client) -> Fabric {
    fabric::discover(client, Detail::Masks).unwrap().fabric
}

fn up_to_edr() -> LinkPolicy {
    LinkPolicy {
        speed_ext: Force::Only(LinkSpeed::Fdr | LinkSpeed::Edr),
        ..LinkPolicy::LEAVE_ALONE
    }
}

fn forced() -> ApplyOptions {
    ApplyOptions { force: true, ..ApplyOptions::default() }
}

/// Every port's masks and rate, as the simulator has them.
fn truth(subnet: &Subnet) -> Vec<(PortId, Masks, Option<LinkRate>)> {
    subnet.ports().map(|id| (id, subnet[id].enabled, subnet[id].rate())).collect()
}

#[derive(Default)]
struct Notes {
    journal: Journal,
    outcomes: Vec<Outcome>,
}

impl Witness for Notes {
    fn save(&mut self, journal: &Journal) -> io::Result<()> {
        self.journal = serde_json::from_slice(&serde_json::to_vec(journal)?)?;
        Ok(())
    }

    fn finished(&mut self, _: &LinkChange, outcome: Outcome) {
        self.outcomes.push(outcome);
    }
}

impl Notes {
    fn carry_out(
        &mut self,
        client: &mut Client,
        care: ApplyOptions,
        planner: impl Fn(&Fabric) -> Plan,
    ) -> Plan {
        let fabric = discover(client);
        let plan = planner(&fabric);
        self.outcomes.clear();
        fabric::change::apply(client, &fabric, &plan, care, self.journal.clone(), self).unwrap();
        plan
    }

    fn enforce(&mut self, client: &mut Client, policy: LinkPolicy, care: ApplyOptions) -> Plan {
        self.carry_out(client, care, |fabric| Plan::enforce(fabric, &policy, |_| true, care))
    }

    fn undo(&mut self, client: &mut Client, care: ApplyOptions) {
        let fabric = discover(client);
        self.outcomes.clear();
        fabric::change::undo(client, fabric, care, self.journal.clone(), self).unwrap();
    }

    #[track_caller]
    fn all_went_well(&self) {
        let is_done = |outcome: &Outcome| matches!(outcome, Outcome::Done(_));
        assert!(
            !self.outcomes.is_empty() && self.outcomes.iter().all(is_done),
            "{:?}",
            self.outcomes
        );
    }
}
