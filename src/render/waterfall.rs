//! Where the bandwidth goes, from the signalling rate to what an application sees.

use model::Gbps;
use model::bandwidth::{Ceiling, LARGE_MESSAGE, PcieBudget, Range, Step, WireBudget};
use model::text::grouped;
use serde::Serialize;

use super::{Page, Table, style};

#[derive(Serialize, PartialEq)]
pub struct Waterfall {
    /// `None` stands for large messages.
    pub message_bytes: Option<u32>,
    pub pcie: Option<PcieBudget>,
    /// One for each active port.
    pub links: Vec<WireBudget>,
    /// What was not given, and the value taken for it.
    pub assumed: Vec<String>,
}

impl Waterfall {
    pub fn size(message_bytes: Option<u32>) -> u32 {
        message_bytes.unwrap_or(LARGE_MESSAGE)
    }
}

impl Page {
    /// The sentence that sums a waterfall up.
    pub fn ceiling(&mut self, ceiling: Ceiling) {
        let Some(range) = ceiling.range() else { return };
        let [_, megabytes, mebibytes] = figures(range.ceiling);
        let why = match (ceiling.limited_by(), ceiling.pcie) {
            (Some(limit), _) => format!("{limit} is the limit"),
            (None, Some(_)) => "this counts PCIe alone".to_owned(),
            (None, None) => "this counts the link alone".to_owned(),
        };
        self.styled(
            style::STRONG,
            &format!(
                "At most {} one way ({megabytes} MB/s, {mebibytes} MiB/s); {why}.",
                range.ceiling
            ),
        );
        self.paragraph(&format!("A healthy host measures {} or more.", range.conservative));
    }

    pub fn waterfall(&mut self, waterfall: &Waterfall) {
        if let Some(pcie) = &waterfall.pcie {
            let setup = pcie.setup;
            self.heading(&format!(
                "PCIe {}, MaxPayload {}, MaxReadReq {}",
                setup.link, setup.max_payload, setup.max_read_request
            ));
            self.steps(&pcie.steps);
            self.directions(pcie);
        }
        for link in &waterfall.links {
            self.heading(&format!(
                "Link {}, MTU {}, the same both ways at once",
                link.setup.wire, link.setup.mtu
            ));
            self.steps(&link.steps);
        }
        self.gap();
        if let Some(size) = waterfall.message_bytes {
            self.paragraph(&format!("These figures are for messages of {size} bytes. They count headers alone: an adapter also has a limit on messages a second."));
        }
        if !waterfall.assumed.is_empty() {
            self.paragraph(&format!("Not given, so assumed: {}.", waterfall.assumed.join("; ")));
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        let mut table = Table::new(&["Left after", ">Gb/s", ">MB/s", ">MiB/s", ">Lost"]);
        let mut before = None;
        for step in steps {
            let lost =
                before.map(|before: Gbps| format!("{:.1}%", 100.0 * (1.0 - step.gbps / before)));
            let [gigabits, megabytes, mebibytes] = figures(step.gbps);
            table.row([
                step.after.clone(),
                gigabits,
                megabytes,
                mebibytes,
                lost.unwrap_or_default(),
            ]);
            before = Some(step.gbps);
        }
        self.table(&table);
    }

    fn directions(&mut self, pcie: &PcieBudget) {
        let split = format!(
            "read, if the chipset answers in {}-byte pieces",
            pcie.setup.completion_boundary
        );
        let mut table =
            Table::new(&["By direction", ">Ceiling Gb/s", ">MB/s", ">MiB/s", ">Conservative Gb/s"]);
        for (direction, Range { ceiling, conservative }) in [
            ("write: the adapter receives", pcie.write),
            ("read: the adapter sends", pcie.read),
            (&split, pcie.read_split),
            ("both ways at once, each way", pcie.both_ways),
        ] {
            let [gigabits, megabytes, mebibytes] = figures(ceiling);
            table.row([
                direction.to_owned(),
                gigabits,
                megabytes,
                mebibytes,
                format!("{:.2}", conservative.0),
            ]);
        }
        self.gap();
        self.table(&table);
    }
}

fn figures(rate: Gbps) -> [String; 3] {
    let whole = |figure: f64| grouped(figure.round() as u64);
    [format!("{:.2}", rate.0), whole(rate.mb_per_second()), whole(rate.mib_per_second())]
}
