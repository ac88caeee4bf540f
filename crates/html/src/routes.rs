//! The map's cables by the routes that they carry.

use std::collections::HashMap;

use model::fabric::{Link, NodeId, PortId};
use model::text::count;

use super::map::Lens;
use super::{Grade, Scale};

const ROUTES: Scale = Scale {
    name: "use",
    steps: [("", "up to the median"), ("·", "above it"), ("•", "1.25 times it"), ("●", "twice it")],
    notable: Grade::Middle,
};

pub struct ByRoutes {
    loads: HashMap<PortId, u64>,
    median: u64,
}

impl ByRoutes {
    pub fn new(loads: &[(PortId, u64)]) -> Self {
        let used = loads.iter().map(|(_, routes)| *routes).filter(|routes| *routes > 0);
        let median = checks::port_errors::median(used.collect()).unwrap_or(1);
        Self { loads: loads.iter().copied().collect(), median }
    }

    /// In its busier direction. A host's cable has none to count.
    fn routes(&self, link: &Link) -> Option<u64> {
        link.ends().filter_map(|end| self.loads.get(&end.id).copied()).max()
    }
}

impl Lens for ByRoutes {
    fn scale(&self) -> &'static Scale {
        &ROUTES
    }

    fn grade(&self, link: &Link) -> (Grade, u64) {
        let routes = self.routes(link).unwrap_or(0);
        let grade = match routes * 100 / self.median {
            ..=100 => Grade::Calm,
            101..125 => Grade::Low,
            125..200 => Grade::Middle,
            200.. => Grade::High,
        };
        (grade, routes)
    }

    fn describe(&self, link: &Link) -> String {
        self.routes(link).map_or("a host's own cable".into(), |it| count(it as usize, "route"))
    }

    fn address_of_link(&self, _: &Link) -> Option<String> {
        None
    }

    fn address_of_node(&self, _: NodeId) -> Option<String> {
        None
    }
}
