//! `ibstat`, `ibstatus` and `ibv_devinfo`, which all list devices and ports as labelled values.

use itertools::Itertools;
use model::host::{HostPort, RdmaDevice};
use model::{Host, LinkSpeed, PortNum, Snapshot, Text};

use crate::words::Words;
use crate::{Error, Paste, port_fields};

const MELLANOX_OUI: &str = "0x02c9";

/// One host, or several if the paste shows one device name with different GUIDs or states.
pub fn read(paste: &Paste, found: &mut Snapshot) -> Result<(), Error> {
    let mut blocks = vec![Block::default()];
    let mut words = Words::new(paste);
    loop {
        let block = blocks.last_mut().expect("it starts with one");
        if let Some(opened) = heading(&mut words) {
            blocks.push(opened);
        } else if let Some(number) = port_heading(&mut words) {
            if block.device.ports.contains_key(&number) {
                blocks.push(Block { port: Some(number), ..Block::default() });
            } else {
                (block.port, block.lists_ports) = (Some(number), true);
            }
        } else if let Some(more) = port_field(&mut words) {
            // Only where grep has left a device's heading and cut its ports' is this its next port.
            if (block.name.is_none() || block.lists_ports) && block.repeats(&more) {
                blocks.push(Block::default());
            }
            blocks.last_mut().expect("it starts with one").add(more);
        } else if !block.take_device_field(&mut words) {
            match words.next() {
                Some(_) => continue,
                None => return crate::add_in_order(found, assemble(blocks, paste)),
            }
        }
        blocks.last_mut().expect("it starts with one").offsets.push(words.offset());
    }
}

/// What stands under one device's heading.
#[derive(Default)]
struct Block {
    name: Option<Text>,
    device: RdmaDevice,
    port: Option<PortNum>,
    lists_ports: bool,
    other_vendor: bool,
    /// Where its fields stand in the paste.
    offsets: Vec<usize>,
}

impl Block {
    /// Where grep has cut the ports' headings, a second state or rate means another port.
    fn repeats(&self, more: &HostPort) -> bool {
        self.port.and_then(|number| self.device.ports.get(&number)).is_some_and(|known| {
            known.state.and(more.state).is_some()
                || known.nominal_rate.and(more.nominal_rate).is_some()
        })
    }

    fn add(&mut self, more: HostPort) {
        let is_next = self.repeats(&more);
        let number = self.port.get_or_insert(PortNum(1));
        number.0 = number.0.saturating_add(is_next.into());
        self.device.ports.entry(*number).or_default().fill(more);
    }

    fn take_device_field(&mut self, words: &mut Words) -> bool {
        let device = &mut self.device;
        let mut labelled = |labels: &[&str]| labels.iter().any(|label| words.take_label(label));
        if labelled(&["ca type"]) {
            device.part_id = words.peek().and_then(port_fields::part_id);
            // Many drivers give no type, but only a software device has no firmware either.
            let mut ahead = *words;
            if ahead.take_label("number of ports")
                && ahead.next().is_some()
                && ahead.take_label("firmware version")
                && ahead.take_label("hardware version")
            {
                device.software = Some(true);
            }
        } else if labelled(&["firmware version", "fw_ver"]) {
            let version = words.peek().is_some_and(|word| word.starts_with(char::is_numeric));
            device.firmware = words.written_value().filter(|_| version).map(Text::from);
        } else if labelled(&["node guid", "node_guid"]) {
            device.node_guid = words.value();
        } else if labelled(&["system image guid", "sys_image_guid"]) {
            device.system_guid = words.value();
        } else if labelled(&["board_id"]) {
            device.board_id = words.written_value().map(Text::from);
        } else if labelled(&["vendor_id"]) {
            self.other_vendor = words.peek() != Some(MELLANOX_OUI);
            // The kernel's software devices have made-up vendors.
            let is_made_up = matches!(words.peek(), Some("0xffffff" | "0x626d74"));
            device.software = device.software.or(is_made_up.then_some(true));
        } else if labelled(&["vendor_part_id"]) {
            device.part_id = words.value().filter(|_| !self.other_vendor);
        } else {
            return false;
        }
        true
    }
}

/// `CA 'mlx5_0'`, `Infiniband device 'mlx5_0'` or `hca_id: mlx5_0`.
fn heading(words: &mut Words) -> Option<Block> {
    let mut ahead = *words;
    let name = if ahead.take_label("hca_id") {
        ahead.written_value()?
    } else if ahead.take_phrase("ca")
        || ahead.take_phrase("ca:")
        || ahead.take_phrase("infiniband device")
    {
        let name = ahead.written_value()?.strip_prefix('\'')?.strip_suffix('\'')?;
        // `ibnetdiscover -p` ends its lines with quoted names too, inside brackets.
        Some(name).filter(|_| !matches!(ahead.peek(), Some(")" | "-")))?
    } else {
        return None;
    };
    *words = ahead;
    let device = RdmaDevice { software: port_fields::is_software(name), ..RdmaDevice::default() };
    Some(Block { name: Some(name.into()), device, ..Block::default() })
}

/// `Port 1:`, `port 1 status:` or `port: 1`.
fn port_heading(words: &mut Words) -> Option<PortNum> {
    let mut ahead = *words;
    let labelled = ahead.take_label("port");
    (labelled || ahead.take_phrase("port")).then_some(())?;
    let number = ahead.value()?;
    (labelled || ahead.as_written().ends_with(':') || ahead.take_label("status")).then_some(())?;
    *words = ahead;
    Some(number)
}

fn port_field(words: &mut Words) -> Option<HostPort> {
    let mut port = HostPort::default();
    let mut ahead = *words;
    let mut labelled = |labels: &[&str]| labels.iter().any(|label| ahead.take_label(label));
    let two_words = |ahead: Words| ahead.take(2).join(" ");
    if labelled(&["physical state", "phys state", "phys_state"]) {
        port.physical_state = port_fields::state(&two_words(ahead));
    } else if labelled(&["state"]) {
        port.state = Some(port_fields::state(&two_words(ahead))?);
    } else if labelled(&["rate"]) {
        port = rate(ahead)?;
    } else if labelled(&["base lid", "port_lid"]) {
        port.lid = ahead.value();
    } else if labelled(&["sm lid", "sm_lid"]) {
        port.sm_lid = ahead.value();
    } else if labelled(&["port guid"]) {
        port.guid = ahead.value();
    } else if labelled(&["default gid"]) {
        port.guid = port_fields::guid_of_gid(ahead.peek()?);
    } else if labelled(&["link layer", "link_layer"]) {
        port.link_layer = ahead.value();
    } else if labelled(&["active_mtu"]) {
        port.mtu = ahead.value();
    } else if labelled(&["max_mtu"]) {
        port.max_mtu = ahead.value();
    } else if labelled(&["effective speed", "effective_speed"]) {
        port.effective_rate = port_fields::nominal_rate(ahead.peek()?);
    } else if labelled(&["active_width"]) {
        port.width = ahead.value();
    } else if labelled(&["active_speed"]) {
        let lane = LinkSpeed::from_lane_gbps(ahead.value()?);
        port.speed = if ahead.take_phrase("gbps (8)") { Some(LinkSpeed::Fdr10) } else { lane };
    } else {
        return None;
    }
    *words = ahead;
    Some(port)
}

/// `200 Gb/sec (4X HDR)`, or `ibstat`'s `40` and `40 (FDR10)`.
fn rate(mut words: Words) -> Option<HostPort> {
    let length = words.take(4).position(|word| word.ends_with(')')).map_or(1, |last| last + 1);
    let mut port = port_fields::rate(&words.take(length).join(" "));
    if words.nth(1) == Some("(fdr10)") && port.nominal_rate == Some(model::Gbps(40.0)) {
        (port.width, port.speed) = (Some(model::LinkWidth::X4), Some(LinkSpeed::Fdr10));
    }
    port.nominal_rate.map(|_| port)
}

fn assemble(blocks: Vec<Block>, paste: &Paste) -> Vec<Host> {
    let any_named = blocks.iter().any(|block| block.name.is_some());
    let is_alone = blocks.len() == 1;
    let mut hosts = Vec::from([Host::default()]);
    for (place, Block { name, device, offsets, .. }) in (1..).zip(blocks) {
        // Without a heading, one stray "state:" or "rate:" in prose is not a port.
        let is_port = |port: &HostPort| {
            port.state.is_some()
                && (port.nominal_rate.is_some()
                    || port.physical_state.is_some()
                    || port.mtu.is_some())
        };
        let by_place =
            || if is_alone { "adapter".into() } else { format!("adapter{place}").into() };
        let unnamed = || (!any_named && device.ports.values().any(is_port)).then(by_place);
        let Some(name) = name.or_else(unnamed) else { continue };
        offsets.into_iter().for_each(|offset| paste.took(offset));
        add(&mut hosts, name, device);
    }
    hosts.retain(Host::has_hardware);
    hosts
}

/// A device that cannot be the last host's of that name starts the next host.
pub(crate) fn add(hosts: &mut Vec<Host>, name: Text, device: RdmaDevice) {
    let known = hosts.last().and_then(|host| host.devices.get(&name));
    if known.is_some_and(|known| known.conflicts_with(&device)) {
        hosts.push(Host::default());
    }
    let host = hosts.last_mut().expect("it starts with one");
    host.devices.entry(name).or_default().fill(device);
}
