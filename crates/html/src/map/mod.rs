//! The fabric by tier, as SVG, with hosts folded into their leaf.
//!
//! A large fabric has more cables than a screen has pixels. There, the cables between two blocks
//! of switches are one ribbon, and only those that stand out are drawn.

mod labels;
mod layout;
mod rows;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use maud::{Markup, html};
use model::Fabric;
use model::fabric::{Graph, Link, Names, NodeId};
use model::text::count;

use super::scale::{LOST_SIGN, lost_badge};
use super::{Grade, Scale};
use layout::{Area, Block, Layout};
use rows::Rows;

const MAX_LINES: usize = 400;
const MAX_STANDING_OUT: usize = 12;

/// What the links are coloured by, and where a click leads.
pub trait Lens {
    fn scale(&self) -> &'static Scale;
    /// Its grade, and a figure that orders links of one grade.
    fn grade(&self, link: &Link) -> (Grade, u64);
    fn describe(&self, link: &Link) -> String;
    fn address_of_link(&self, link: &Link) -> Option<String>;
    fn address_of_node(&self, node: NodeId) -> Option<String>;

    fn is_link_lost(&self, _: &Link) -> bool {
        false
    }

    /// When the node left, in words, if it has.
    fn node_lost(&self, _: NodeId) -> Option<String> {
        None
    }
}

/// Links that are drawn as one, which looks as the worst of them does.
#[derive(Clone, Copy)]
struct Bundle<'a> {
    worst: Link<'a>,
    rank: (Grade, u64),
    links: usize,
    /// How many of them are lost, and whether the worst is.
    lost: usize,
    is_lost: bool,
}

impl<'a> Bundle<'a> {
    fn add(&mut self, other: Self) {
        let (links, lost) = (self.links + other.links, self.lost + other.lost);
        let is_worse = (other.rank, other.is_lost) > (self.rank, self.is_lost);
        *self = Self { links, lost, ..if is_worse { other } else { *self } };
    }

    fn grade(&self) -> Grade {
        self.rank.0
    }
}

struct Map<'a, L> {
    lens: &'a L,
    names: Names<'a>,
    layout: Layout,
    /// Of the switches, where there is room for names.
    labels: HashMap<NodeId, String>,
    cables: BTreeMap<[NodeId; 2], Bundle<'a>>,
    /// Each leaf's links to its hosts.
    hosts: HashMap<NodeId, Bundle<'a>>,
    /// All of each switch's links.
    switches: HashMap<NodeId, Bundle<'a>>,
}

pub fn draw(fabric: &Fabric, lens: &impl Lens) -> Markup {
    let graph = Graph::of(fabric);
    let tiers = Rows::of(fabric, &graph);
    let map = Map::new(fabric, lens, Layout::of(&tiers));
    let Layout { width, height, switches, blocks, .. } = &map.layout;
    if switches.is_empty() {
        return html! { p.quiet { "No switch is known, so there is no map." } };
    }
    let is_crowded = map.cables.len() > MAX_LINES;
    let stands_out = |bundle: &Bundle| bundle.lost > 0 || bundle.grade() >= lens.scale().notable;
    let ranked = map.cables.iter().filter(|(_, bundle)| !is_crowded || stands_out(bundle));
    let ranked =
        ranked.sorted_by_key(|(_, bundle)| (stands_out(bundle), bundle.rank)).collect_vec();
    let hidden = if is_crowded { ranked.len().saturating_sub(MAX_STANDING_OUT) } else { 0 };
    let lines = html! { @for (ends, bundle) in &ranked[hidden..] { (map.line(**ends, bundle)) } };
    let has_losses = map.switches.values().any(|bundle| bundle.lost > 0);
    // On a phone, short labels can be drawn larger.
    let is_short = |(id, label): (&NodeId, &String)| {
        (label.chars().count() as i32 + 2) * 22 < switches[id].0.width
    };
    let has_short_labels = map.layout.is_roomy && map.labels.iter().all(is_short);
    let hosts = count(fabric.nodes.len() - switches.len(), "adapter");
    let contents = format!("{} and {hosts}", count(switches.len(), "switch"));
    html! {
        figure.map.(lens.scale().name).dense[!map.layout.is_roomy].crowded[is_crowded].short[has_short_labels] {
            svg viewBox={ "0 0 " (width) " " (height) } role="group" aria-label={ "Map of " (contents) } {
                @for ((tier, _), area) in blocks.iter().dedup_by(|a, b| a.0.0 == b.0.0) {
                    text.tier x="0" y=(area.y + area.height / 2) { (tiers.name(*tier)) }
                }
                @if is_crowded { (map.ribbons()) } @else { (lines) }
                @for id in tiers.rows.iter().rev().flat_map(|row| row.values().flatten()) {
                    (map.switch(*id, graph.host_edges(*id).len()))
                }
                @if is_crowded { (lines) }
            }
            figcaption {
                (lens.scale().legend())
                @if has_losses { (lost_badge()) }
                span.quiet {
                    (contents) "."
                    @if !map.layout.is_roomy { " A square is a switch, and shows the worst of its links." }
                    @if is_crowded { " A ribbon holds the cables between two blocks; at most " (MAX_STANDING_OUT) " are drawn singly." }
                }
            }
        }
    }
}

impl<'a, L: Lens> Map<'a, L> {
    fn new(fabric: &'a Fabric, lens: &'a L, layout: Layout) -> Self {
        let (mut cables, mut hosts, mut switches) = Default::default();
        for link in fabric.links() {
            let is_lost = lens.is_link_lost(&link);
            let one = Bundle {
                worst: link,
                rank: lens.grade(&link),
                links: 1,
                lost: is_lost.into(),
                is_lost,
            };
            let join = |bundle: &mut Bundle<'a>| bundle.add(one);
            let ends = link.ends().filter(|end| end.node.is_switch()).map(|end| end.id.node);
            let ends = ends.sorted().collect_vec();
            match ends[..] {
                [a, b] => {
                    BTreeMap::entry(&mut cables, [a, b]).and_modify(join).or_insert(one);
                }
                [leaf] if link.far.is_some() => {
                    HashMap::entry(&mut hosts, leaf).and_modify(join).or_insert(one);
                }
                _ => {}
            }
            for id in ends {
                HashMap::entry(&mut switches, id).and_modify(join).or_insert(one);
            }
        }
        let names = Names::of(fabric);
        let boxes = layout.switches.iter().filter(|_| layout.is_roomy);
        let (ids, full): (Vec<_>, Vec<_>) = boxes.map(|(id, _)| (*id, names.node(*id))).unzip();
        // Two letters' room is for the sign.
        let room = layout.switches.values().map(|(area, _)| area.width as usize / 10).min();
        let labels = labels::shortened(full, room.unwrap_or(0).saturating_sub(2));
        let labels = ids.into_iter().zip(labels).collect();
        Self { lens, names, layout, labels, cables, hosts, switches }
    }

    fn title(&self, Bundle { worst, links, .. }: &Bundle) -> String {
        let among = if *links > 1 { format!(" (the worst of {links})") } else { String::new() };
        format!("{}: {}{among}", self.names.link(worst.near.id), self.lens.describe(worst))
    }

    /// Only what stands out is a stop for the Tab key; search reaches the rest.
    fn tab_order(&self, grade: Grade) -> Option<i8> {
        (grade < self.lens.scale().notable || !self.layout.is_roomy).then_some(-1)
    }

    fn line(&self, ends: [NodeId; 2], bundle: &Bundle) -> Markup {
        let areas = ends.map(|id| self.layout.switches[&id].0);
        let [upper, lower] = if areas[0].y <= areas[1].y { areas } else { [areas[1], areas[0]] };
        let (x1, y1, x2) = (upper.middle(), upper.bottom(), lower.middle());
        let course = match upper.y == lower.y {
            true => format!("M{x1} {y1}Q{} {} {x2} {y1}", (x1 + x2) / 2, y1 + 70),
            false => format!("M{x1} {y1}L{x2} {}", lower.y),
        };
        let grade = bundle.grade();
        html! {
            a.cable.(grade).lost[bundle.is_lost] href=[self.lens.address_of_link(&bundle.worst)] tabindex=[self.tab_order(grade)] {
                title { (self.title(bundle)) }
                path.reach d=(course) {}
                path d=(course) {}
            }
        }
    }

    fn ribbons(&self) -> Markup {
        let mut ribbons = BTreeMap::<[Block; 2], Bundle>::new();
        for (ends, bundle) in &self.cables {
            let mut blocks = ends.map(|id| self.layout.switches[&id].1);
            blocks.sort();
            ribbons.entry(blocks).and_modify(|ribbon| ribbon.add(*bundle)).or_insert(*bundle);
        }
        html! {
            @for (blocks, bundle) in ribbons.iter().filter(|([a, b], _)| a.0 != b.0) {
                a.ribbon.(bundle.grade()) href=[self.lens.address_of_link(&bundle.worst)] tabindex="-1" {
                    title { (self.title(bundle)) }
                    polygon points=(self.layout.ribbon(*blocks)) {}
                }
            }
        }
    }

    fn switch(&self, id: NodeId, hosts: usize) -> Markup {
        let (area, name) = (self.layout.switches[&id].0, self.names.node(id));
        let address = self.lens.address_of_node(id);
        let grade = self.switches.get(&id).map_or(Grade::Unknown, Bundle::grade);
        let lost = self.lens.node_lost(id);
        let sign = if lost.is_some() { LOST_SIGN } else { self.lens.scale().sign(grade) };
        let lost_hosts = self.hosts.get(&id).map_or(0, |bundle| bundle.lost);
        let title = html! {
            title {
                (name)
                @if hosts > 0 { ", " (count(hosts, "host")) }
                @if let Some(lost) = &lost { ", " (lost) } @else if lost_hosts > 0 { ", " (lost_hosts) " lost" }
            }
        };
        if !self.layout.is_roomy {
            return html! {
                a.cell.(grade).lost[lost.is_some()] href=[address] tabindex="-1" {
                    (title)
                    (shape(area, sign))
                }
            };
        }
        let width = area.width.min(170);
        let under = Area { x: area.middle() - width / 2, y: area.bottom() + 24, width, height: 34 };
        let hosts = if lost_hosts > 0 {
            format!("{lost_hosts} of {hosts} lost")
        } else {
            count(hosts, "host")
        };
        html! {
            @if let Some(bundle) = self.hosts.get(&id) {
                @let grade = bundle.grade();
                a.hosts.(grade).lost[lost_hosts > 0] href=[&address] tabindex="-1" {
                    title { (self.title(bundle)) }
                    path d={ "M" (area.middle()) " " (area.bottom()) "V" (under.y) } {}
                    (shape(under, &format!("{} {hosts}", self.lens.scale().sign(grade))))
                }
            }
            a.switch.(grade).lost[lost.is_some()] href=[address] {
                (title)
                (shape(area, &format!("{sign} {}", self.labels[&id])))
            }
        }
    }
}

fn shape(area: Area, label: &str) -> Markup {
    html! {
        rect x=(area.x) y=(area.y) width=(area.width) height=(area.height) {}
        @if !label.is_empty() { text x=(area.middle()) y=(area.y + area.height / 2) { (label) } }
    }
}
