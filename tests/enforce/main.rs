//! `fabric enforce`, `fabric undo` and `port`: over the simulator, on the demo, and in ibsim.

mod commands;
mod crashes;
mod guards;
mod live;
mod live_guards;
mod mixed;
mod plans;
mod watched;

use fabric::Detail;
use fabric::change::{ApplyOptions, Ending, Journal, LinkChange, Outcome, Plan, Progress};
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

struct Outcomes<'a>(&'a mut Vec<Outcome>);

impl Progress for Outcomes<'_> {
    fn finished(&mut self, _: &LinkChange, outcome: Outcome) {
        self.0.push(outcome);
    }
}

impl Notes {
    fn carry_out(
        &mut self,
        client: &mut Client,
        options: ApplyOptions,
        planner: impl Fn(&Fabric) -> Plan,
    ) -> Plan {
        let fabric = discover(client);
        let plan = planner(&fabric);
        self.outcomes.clear();
        let progress = &mut Outcomes(&mut self.outcomes);
        fabric::change::apply(client, &fabric, &plan, options, &mut self.journal, progress)
            .unwrap();
        plan
    }

    fn enforce(&mut self, client: &mut Client, policy: LinkPolicy, options: ApplyOptions) -> Plan {
        self.carry_out(client, options, |fabric| Plan::enforce(fabric, &policy, |_| true, options))
    }

    fn undo(&mut self, client: &mut Client, options: ApplyOptions) -> Ending {
        let fabric = discover(client);
        self.outcomes.clear();
        let progress = &mut Outcomes(&mut self.outcomes);
        fabric::change::undo(client, fabric, options, &mut self.journal, progress).unwrap()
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
