//! Where each switch goes: a row of named boxes for a small tier, blocks of cells for a large one.

use std::collections::{BTreeMap, HashMap};

use model::fabric::NodeId;

use super::rows::{Pod, Rows};

/// Room for the tiers' names.
const MARGIN: i32 = 80;
const WIDTH: i32 = 1120;
const MAX_NAMED: usize = 10;
const BETWEEN_PODS: i32 = 5;

#[derive(Clone, Copy)]
pub struct Area {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Area {
    pub fn middle(self) -> i32 {
        self.x + self.width / 2
    }

    pub fn bottom(self) -> i32 {
        self.y + self.height
    }
}

/// The switches of one pod in one tier.
pub type Block = (usize, Pod);

#[derive(Default)]
pub struct Layout {
    /// Whether there is room for names.
    pub is_roomy: bool,
    pub switches: HashMap<NodeId, (Area, Block)>,
    pub blocks: BTreeMap<Block, Area>,
    pub width: i32,
    pub height: i32,
}

impl Layout {
    pub fn of(tiers: &Rows) -> Self {
        let widest = tiers.rows.iter().map(|row| row.values().map(Vec::len).sum()).max();
        match widest.unwrap_or(0) {
            widest @ ..=MAX_NAMED => Self::named(tiers, widest),
            ..=36 => Self::cells(tiers, 30),
            37..=250 => Self::cells(tiers, 19),
            _ => Self::cells(tiers, 13),
        }
    }

    /// The corners of a band from one block up to another, or to its share of one that spans all.
    pub fn ribbon(&self, blocks: [Block; 2]) -> String {
        let [lower, upper] = blocks.map(|block| self.blocks[&block]);
        let [left, right] = [lower.x, lower.x + lower.width];
        let [from, to] = match blocks[0].1 == blocks[1].1 {
            true => [0, upper.width],
            false => [left, right].map(|x| (x - MARGIN) * upper.width / (self.width - MARGIN)),
        };
        let (low, high) = (lower.y - 2, upper.bottom() + 2);
        format!("{left},{low} {right},{low} {},{high} {},{high}", upper.x + to, upper.x + from)
    }

    fn named(tiers: &Rows, widest: usize) -> Self {
        let mut layout = Self { is_roomy: true, width: MARGIN + WIDTH, ..Self::default() };
        let width = (WIDTH / widest.max(1) as i32 - 8).min(220);
        for (y, (tier, row)) in (10..).step_by(170).zip(tiers.rows.iter().enumerate().rev()) {
            let pitch = WIDTH / row.values().map(Vec::len).sum::<usize>().max(1) as i32;
            for (place, id) in (0..).zip(row.values().flatten()) {
                let x = MARGIN + place * pitch + (pitch - width) / 2;
                layout.switches.insert(*id, (Area { x, y, width, height: 40 }, (tier, None)));
            }
            layout.blocks.insert((tier, None), Area { x: MARGIN, y, width: WIDTH, height: 40 });
            layout.height = y + 110;
        }
        layout
    }

    fn cells(tiers: &Rows, pitch: i32) -> Self {
        let mut layout = Self::default();
        let pods = columns(tiers, pitch);
        let width = pods.values().map(|(x, columns)| x + columns * pitch).fold(WIDTH, i32::max);
        let mut y = 10;
        for (tier, row) in tiers.rows.iter().enumerate().rev() {
            for (pod, switches) in row {
                let (left, room) = pods.get(pod).copied().unwrap_or((0, width / pitch));
                let count = switches.len() as i32;
                let rows = (count + room - 1) / room;
                let columns = (count + rows - 1) / rows;
                // One row is spread out, so that its cables can be followed.
                let step = if rows == 1 { room * pitch / columns } else { pitch };
                let x = MARGIN + left + (room * pitch - columns * step) / 2;
                let inset = (step - pitch) / 2;
                let block = Area {
                    x: x + inset,
                    y,
                    width: columns * step - 2 * inset,
                    height: rows * pitch,
                };
                for (place, id) in (0..).zip(switches) {
                    let x = block.x + place % columns * step + 1;
                    let y = y + place / columns * pitch + 1;
                    let cell = Area { x, y, width: pitch - 2, height: pitch - 2 };
                    layout.switches.insert(*id, (cell, (tier, *pod)));
                }
                layout.height = layout.height.max(block.bottom());
                layout.blocks.insert((tier, *pod), block);
            }
            y = layout.height + 110;
        }
        Self { width: MARGIN + width, height: layout.height + 40, ..layout }
    }
}

/// Each pod's left edge and its columns of cells, which go by its share of the switches.
fn columns(tiers: &Rows, pitch: i32) -> BTreeMap<Pod, (i32, i32)> {
    let mut sizes = BTreeMap::<Pod, i32>::new();
    for (pod, switches) in tiers.rows.iter().flatten().filter(|(pod, _)| pod.is_some()) {
        let size = sizes.entry(*pod).or_default();
        *size = (*size).max(switches.len() as i32);
    }
    let (all, pods) = (sizes.values().sum::<i32>(), sizes.len() as i32);
    let room = (WIDTH - pods * BETWEEN_PODS) / pitch;
    sizes.values_mut().for_each(|size| *size = (*size * room / all).max(1));
    let spare = WIDTH - sizes.values().sum::<i32>() * pitch;
    let gap = (spare / pods.max(1)).max(BETWEEN_PODS);
    let placed = sizes.into_iter().scan(gap / 2, |x, (pod, columns)| {
        Some((pod, (std::mem::replace(x, *x + columns * pitch + gap), columns)))
    });
    placed.collect()
}
