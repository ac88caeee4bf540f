//! The modules in the adapters' Ethernet ports, over ethtool netlink. IPoIB lacks the operation.

use std::io;

use model::cable::{CableEnd, Memory, Module, Phy, Span};
use model::{Gap, Host};

use crate::Root;
use crate::netlink::ethtool::Ethtool;
use crate::netlink::{attribute, find};

// From the kernel's `linux/ethtool_netlink.h`.
const MODULE_EEPROM_GET: u8 = 31;
const OFFSET: u16 = 2;
const LENGTH: u16 = 3;
const PAGE: u16 = 4;
const I2C_ADDRESS: u16 = 6;
const DATA: u16 = 7;

/// Adds to a host whose interfaces have been read.
pub fn read(root: &Root, host: &mut Host) {
    let hardware = host.devices.values().filter(|device| device.software.is_none());
    let wired =
        hardware.flat_map(|it| it.ports.values()).flat_map(|port| host.wired_interfaces(port));
    let wired = Vec::from_iter(wired.map(|(name, it)| (name.clone(), it.is_up)));
    let Some(ethtool) =
        (root.is_live() && !wired.is_empty()).then(Ethtool::open).and_then(Result::ok)
    else {
        return;
    };
    for (name, is_up) in wired {
        match module(&ethtool, &name) {
            Ok(module) => host.cable_ends.extend(module.map(|module| CableEnd {
                name: Some(name),
                is_up,
                phy: Phy { module: Some(Box::new(module)), ..Phy::default() },
                ..CableEnd::default()
            })),
            // An empty cage gives an error too.
            Err(_) if is_up != Some(true) => {}
            Err(error) => {
                let how = match error.kind() {
                    io::ErrorKind::PermissionDenied => "Run this again with sudo.",
                    _ => {
                        "Give the output of `sudo ethtool -m INTERFACE` or `sudo mlxlink -d DEVICE -m`."
                    }
                };
                host.gaps.push(Gap::new(
                    "The cables' modules",
                    format!("they cannot be read ({})", error.kind()),
                    how,
                ));
            }
        }
    }
}

fn module(ethtool: &Ethtool, interface: &str) -> io::Result<Option<Module>> {
    let read = |span: Span| {
        let request = [
            attribute(OFFSET, &u32::from(span.offset).to_ne_bytes()),
            attribute(LENGTH, &u32::from(span.length).to_ne_bytes()),
            attribute(PAGE, &[span.page]),
            attribute(I2C_ADDRESS, &[span.address]),
        ];
        let answer = ethtool.get(MODULE_EEPROM_GET, interface, &request.concat())?;
        io::Result::Ok(find(&answer, DATA).unwrap_or_default().to_vec())
    };
    let mut memory = Memory::default();
    memory.put(Span::FIRST, &read(Span::FIRST)?);
    for round in 0..Memory::ROUNDS {
        // A page that the module lacks costs only its values.
        memory
            .wanted(round)
            .iter()
            .for_each(|span| memory.put(*span, &read(*span).unwrap_or_default()));
    }
    Ok(memory.decode())
}
