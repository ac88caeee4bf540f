//! At which rates the links between the same kinds of hardware run.

use std::cell::OnceCell;

use model::fabric::{End, Link, NodeKind};
use model::{Fabric, LinkRate, LinkSpeed, LinkWidth};
use rustc_hash::FxHashMap;

use super::dimension::Dimension;

/// A node's kind, vendor and device id, as far as they are known.
type Model = (Option<NodeKind>, Option<u32>, Option<u16>);

#[derive(PartialEq, Eq, Hash)]
struct Class {
    models: [Option<Model>; 2],
    ceiling: (Option<LinkWidth>, Option<LinkSpeed>),
}

impl Class {
    fn of(link: Link) -> Self {
        let model = |end: End| {
            // A GUID begins with its vendor's id.
            let vendor_in_guid = || end.node.any_guid().map(|guid| (guid.0 >> 40) as u32);
            (end.node.kind, end.node.vendor_id.or_else(vendor_in_guid), end.node.device_id)
        };
        let mut models = [Some(model(link.near)), link.far.map(model)];
        models.sort();
        Self { models, ceiling: (LinkWidth::ceiling(link), LinkSpeed::ceiling(link)) }
    }
}

/// How many links run at each rate.
#[derive(Default)]
pub struct RateCounts(Vec<(LinkRate, usize)>);

impl RateCounts {
    fn add(&mut self, rate: LinkRate) {
        match self.0.iter_mut().find(|(known, _)| *known == rate) {
            Some((_, links)) => *links += 1,
            None => self.0.push((rate, 1)),
        }
    }

    pub fn count(&self, counts: impl Fn(LinkRate) -> bool) -> usize {
        self.0.iter().filter(|(rate, _)| counts(*rate)).map(|(_, links)| links).sum()
    }

    /// The most common rate; of two as common, the faster.
    pub fn usual(&self) -> Option<LinkRate> {
        let order = |(rate, links): &&(LinkRate, usize)| (*links, rate.data().0 as u64);
        self.0.iter().max_by_key(order).map(|(rate, _)| *rate)
    }
}

#[derive(Default)]
struct Counts {
    by_class: FxHashMap<Class, RateCounts>,
    all: RateCounts,
}

/// Counted when first asked for, which a healthy fabric with known masks never is.
pub struct RatesInUse<'a> {
    fabric: &'a Fabric,
    counts: OnceCell<Counts>,
}

impl<'a> RatesInUse<'a> {
    pub fn of(fabric: &'a Fabric) -> Self {
        Self { fabric, counts: OnceCell::new() }
    }

    /// The links like this one, which must have a rate, and itself.
    pub fn like(&self, link: Link) -> &RateCounts {
        &self.counts().by_class[&Class::of(link)]
    }

    pub fn all(&self) -> &RateCounts {
        &self.counts().all
    }

    fn counts(&self) -> &Counts {
        self.counts.get_or_init(|| {
            let mut counts = Counts::default();
            for (link, rate) in self.fabric.links().filter_map(|link| Some((link, link.rate()?))) {
                counts.by_class.entry(Class::of(link)).or_default().add(rate);
                counts.all.add(rate);
            }
            counts
        })
    }
}
