//! Where the bandwidth goes, from the signalling rate to what an application sees.

use model::bandwidth::{Ceiling, PcieBudget, Range, Step};
use schema::bandwidth::Waterfall;

use super::words::{self, figures};
use super::{Page, Table, style};

impl Page {
    /// The sentence that sums a waterfall up.
    pub fn ceiling(&mut self, ceiling: Ceiling) {
        if let Some([most, healthy]) = words::ceiling(ceiling) {
            self.styled(style::STRONG, &most);
            self.paragraph(&healthy);
        }
    }

    pub fn waterfall(&mut self, waterfall: &Waterfall) {
        if let Some(pcie) = &waterfall.pcie {
            self.heading(&words::pcie_setup(pcie));
            self.steps(&pcie.steps);
            self.directions(pcie);
        }
        for link in &waterfall.links {
            self.heading(&words::link_setup(link));
            self.steps(&link.steps);
        }
        self.gap();
        if let Some(size) = waterfall.message_bytes {
            self.paragraph(&format!("These figures are for messages of {size} bytes. They count headers alone: an adapter also has a limit on messages a second."));
        }
        if let Some(assumed) = words::assumed(waterfall) {
            self.paragraph(&assumed);
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        let mut table = Table::new(&["Left after", ">Gb/s", ">MB/s", ">MiB/s", ">Lost"]);
        let mut before = None;
        for step in steps {
            let lost = before.map(|before| words::lost(before, step.gbps));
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
