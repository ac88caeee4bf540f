//! The fabric by tier, as SVG, with hosts folded into their leaf.
//!
//! A large fabric has more cables than a screen has pixels. There, the cables between two blocks
//! of switches are one ribbon, and only those that stand out are drawn.

mod layout;
mod rows;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use maud::{Markup, html};
use model::Fabric;
use model::fabric::{Graph, Link, Names, NodeId};
use model::text::count;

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
}

/// Links that are drawn as one, which looks as the worst of them does.
#[derive(Clone, Copy)]
struct Bundle<'a> {
    worst: Link<'a>,
    rank: (Grade, u64),
    links: usize,
}

impl<'a> Bundle<'a> {
    fn add(&mut self, other: Self) {
        let links = self.links + other.links;
        *self = Self { links, ..if other.rank > self.rank { other } else { *self } };
    }

    fn grade(&self) -> Grade {
        self.rank.0
    }
}

struct Map<'a, L> {
    lens: &'a L,
    names: Names<'a>,
    layout: Layout,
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
    let ranked = map.cables.iter().sorted_by_key(|(_, bundle)| bundle.rank).collect_vec();
    let standing_out = ranked.iter().rev().take_while(|(_, b)| b.grade() >= lens.scale().notable);
    let shown = if is_crowded { standing_out.take(MAX_STANDING_OUT).count() } else { ranked.len() };
    let lines = html! {
        @for (ends, bundle) in &ranked[ranked.len() - shown..] { (map.line(**ends, bundle)) }
    };
    let hosts = count(fabric.nodes.len() - switches.len(), "adapter");
    let contents = format!("{} and {hosts}", count(switches.len(), "switch"));
    html! {
        figure.map.(lens.scale().name).dense[!map.layout.is_roomy].crowded[is_crowded] {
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
            let one = Bundle { worst: link, rank: lens.grade(&link), links: 1 };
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
        Self { lens, names: Names::of(fabric), layout, cables, hosts, switches }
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
            a.cable.(grade) href=[self.lens.address_of_link(&bundle.worst)] tabindex=[self.tab_order(grade)] {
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
        let sign = self.lens.scale().sign(grade);
        if !self.layout.is_roomy {
            return html! {
                a.cell.(grade) href=[address] tabindex="-1" {
                    title { (name) @if hosts > 0 { ", " (count(hosts, "host")) } }
                    (shape(area, sign))
                }
            };
        }
        let under = Area { x: area.middle() - 48, y: area.bottom() + 24, width: 96, height: 26 };
        html! {
            @if let Some(bundle) = self.hosts.get(&id) {
                @let grade = bundle.grade();
                a.hosts.(grade) href=[&address] tabindex="-1" {
                    title { (self.title(bundle)) }
                    path d={ "M" (area.middle()) " " (area.bottom()) "V" (under.y) } {}
                    (shape(under, &format!("{} {}", self.lens.scale().sign(grade), count(hosts, "host"))))
                }
            }
            a.switch.(grade) href=[address] {
                title { (name) }
                (shape(area, &format!("{sign} {}", shortened(&name, area.width as usize / 9))))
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

/// Without its middle: switches' names differ at either end.
fn shortened(name: &str, most: usize) -> String {
    let letters = name.chars().collect_vec();
    if letters.len() <= most {
        return name.to_owned();
    }
    let (head, tail) = (&letters[..most / 2], &letters[letters.len() - (most - 1) / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}
