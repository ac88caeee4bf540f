//! The line about a port that iblinkinfo and `ibqueryerrors -r` share.
//!
//! ```text
//! 6   22[  ] ==( 1X  25.78125 Gbps Active/  LinkUp)==>   4    1[  ] "node7" (Could be 4X )
//! ```

use model::fabric::Port;
use model::{LinkSpeed, LinkWidth, PortState};

use super::listing::Mention;
use super::scan::Scan;

/// The port, and the far end of its cable.
pub fn parse(scan: &mut Scan) -> Option<(Port, Option<Mention>)> {
    let mut port = address(scan)?;
    scan.tag("==(")?;
    let (active_width, active_speed) = (scan.attempt(width), scan.attempt(speed));
    port.state = Some(scan.word()?.parse().ok()?);
    port.physical_state = scan.tag("/")?.word().and_then(|state| state.parse().ok());
    scan.until(b'>', |_| Some(()))?;
    if port.state == Some(PortState::Down) {
        return Some((port, None));
    }
    (port.width, port.speed) = (active_width.flatten(), active_speed.flatten());

    let far = scan.attempt(|scan| {
        let guid = scan.guid();
        let far = Port { guid, ..address(scan)? };
        let ends_name =
            |scan: &mut Scan| scan.line_end().or_else(|| scan.clone().tag("(").map(drop));
        let name = scan.quoted(ends_name).and_then(|(name, ())| name);
        Some(Mention { kind: None, name, port: far })
    });
    if far.is_some() {
        scan.attempt(|scan| could_be(&mut port, scan));
    }
    Some((port, far))
}

/// `6 22[  ]`: a LID, a port, and its number on a chassis. The port may be a label such as
/// `B65D0F0/1/1`, which ends with its number.
fn address(scan: &mut Scan) -> Option<Port> {
    let lid = scan.number()?;
    let label = scan.run(|byte| byte.is_ascii_alphanumeric() || byte == b'/')?;
    let number = label.rsplit('/').next()?.parse().ok()?;
    let external_number = scan.between("[", |scan| Some(scan.number()), "]")?;
    Some(Port { number, lid: Some(lid), external_number, ..Port::default() })
}

/// Empty brackets say that the link runs at the best that both ends support.
fn could_be(port: &mut Port, scan: &mut Scan) -> Option<()> {
    scan.tag("(")?;
    let best_width = scan.attempt(|scan| width(scan.tag("Could be")?));
    let best_speed = scan.attempt(|scan| speed(scan.tag("Could be")?));
    let complete = scan.has(")") || best_speed.is_some();
    port.could_be_width = best_width.unwrap_or(port.width.filter(|_| complete));
    port.could_be_speed = best_speed.unwrap_or(port.speed.filter(|_| complete));
    Some(())
}

/// `4X`. The inner `None` is a width that the tool, or ibscope, does not know.
pub fn width(scan: &mut Scan) -> Option<Option<LinkWidth>> {
    if undefined(scan) {
        return Some(None);
    }
    let lanes: u8 = scan.number()?;
    scan.tag("x")?;
    Some(enumset::EnumSet::<LinkWidth>::all().iter().find(|width| width.lanes() == lanes))
}

/// `25.78125 Gbps`, `10.0 Gbps (FDR10)` or `FDR10`.
fn speed(scan: &mut Scan) -> Option<Option<LinkSpeed>> {
    if undefined(scan) {
        return Some(None);
    }
    if scan.has("FDR10") {
        return Some(Some(LinkSpeed::Fdr10));
    }
    let lane = scan.run(|byte| byte.is_ascii_digit() || byte == b'.')?.parse().ok()?;
    let is_fdr10 = scan.tag("Gbps")?.has("(FDR10)");
    Some(if is_fdr10 { Some(LinkSpeed::Fdr10) } else { LinkSpeed::from_lane_gbps(lane) })
}

fn undefined(scan: &mut Scan) -> bool {
    scan.between("undefined (", Scan::number::<u32>, ")").is_some()
}
