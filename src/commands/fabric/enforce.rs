//! `fabric enforce` and `fabric undo`.

use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Result;
use enumset::{EnumSet, EnumSetType};
use fabric::change::Plan;
use model::fabric::{Force, LinkPolicy, Matching, Selection};
use model::text::listed;
use model::{LinkSpeed, LinkWidth};

use super::change::Options;
use crate::output::tell;

/// Give every link the intended widths and speeds, and retrain those that need it
///
/// It prints a plan, and changes nothing without --apply. A mask is `all`, a name such as `edr` for
/// that and all below it, a list such as `fdr,hdr` for just those, or a number as in opensm.conf.
/// With no mask given, it retrains the links that run at what they have not enabled.
#[derive(clap::Args)]
pub struct Args {
    /// The base speeds to enable: sdr, ddr, qdr
    #[arg(long, value_name = "MASK", value_parser = speed)]
    speed: Option<Force<LinkSpeed>>,
    /// The extended speeds to enable: fdr, edr, hdr, ndr, or none
    #[arg(long, value_name = "MASK", value_parser = speed_ext)]
    speed_ext: Option<Force<LinkSpeed>>,
    /// The widths to enable: 1x, 2x, 4x, 8x, 12x
    #[arg(long, value_name = "MASK", value_parser = width_as_typed)]
    width: Option<(Force<LinkWidth>, String)>,
    /// Only the cables of this node or port: a name or a whole word of it, a GUID, a LID or a set
    /// such as gpu[01-16]. Can be repeated
    #[arg(long, visible_alias = "host", value_name = "NODE[:PORT]")]
    node: Vec<String>,
    #[command(flatten)]
    options: Options,
}

/// Give every port the masks and state that it had before `enforce` or `port` first changed it
///
/// It prints a plan, and changes nothing without --apply. It also works after a crash. With --demo
/// it takes back `fabric enforce --node leaf1:5 --speed-ext edr`.
#[derive(clap::Args)]
pub struct UndoArgs {
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if let Some((Force::Only(widths), typed)) = &self.width
            && ["2", "4", "8", "12"].contains(&typed.as_str())
        {
            let meant = listed(*widths, 2);
            tell(&format!(
                "--width {typed} is opensm.conf's mask for {meant}. For {typed} lanes, write {typed}x."
            ));
        }
        self.options.run(|fabric, conf, options| {
            let base = conf.unwrap_or(LinkPolicy::LEAVE_ALONE);
            let policy = LinkPolicy {
                width: self.width.as_ref().map_or(base.width, |(mask, _)| *mask),
                width_needs_2x: base.width_needs_2x && self.width.is_none(),
                speed: self.speed.unwrap_or(base.speed),
                speed_ext: self.speed_ext.unwrap_or(base.speed_ext),
                fdr10: base.fdr10,
            };
            let selection = Selection::of(fabric, &self.node, Matching::Strict)?;
            Ok(Plan::enforce(fabric, &policy, |link| selection.has_link(link), options))
        })
    }
}

impl UndoArgs {
    pub fn run(self) -> Result<ExitCode> {
        self.options.undo()
    }
}

fn speed(text: &str) -> Result<Force<LinkSpeed>, &'static str> {
    mask(text, Force::speed, 7).ok_or(
        "expected all, sdr, ddr, qdr, a list of these, 0 to 7, or 15. FDR and above take --speed-ext",
    )
}

fn speed_ext(text: &str) -> Result<Force<LinkSpeed>, &'static str> {
    let text = if text.trim().eq_ignore_ascii_case("none") { "30" } else { text };
    mask(text, Force::speed_ext, 15)
        .ok_or("expected all, none, fdr, edr, hdr, ndr, a list of these, 0 to 15, 30 or 31")
}

fn width(text: &str) -> Result<Force<LinkWidth>, &'static str> {
    mask(text, Force::width, 31)
        .ok_or("expected all, 1x, 2x, 4x, 8x, 12x, a list of these, 0 to 31, or 255")
}

fn width_as_typed(text: &str) -> Result<(Force<LinkWidth>, String), &'static str> {
    Ok((width(text)?, text.trim().to_owned()))
}

/// `by_number` reads OpenSM's values, of which `every_bit` names all that the mask can hold.
fn mask<T: EnumSetType + FromStr + Ord>(
    text: &str,
    by_number: fn(u8) -> Option<Force<T>>,
    every_bit: u8,
) -> Option<Force<T>> {
    let text = text.trim().to_ascii_lowercase();
    let number =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u8::from_str_radix(hex, 16));
    if let Ok(number) = number {
        return by_number(number);
    } else if text == "all" {
        return Some(Force::AllSupported);
    }
    let Force::Only(known) = by_number(every_bit)? else { return None };
    let names = text.split_terminator(',').map(|name| name.trim().parse::<T>().ok());
    let named: EnumSet<T> = names.collect::<Option<_>>()?;
    let top = named.iter().max().filter(|_| named.is_subset(known))?;
    let up_to = || known.iter().filter(|value| *value <= top).collect();
    Some(Force::Only(if text.contains(',') { named } else { up_to() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_mean_the_same_as_opensm_s_numbers() {
        assert_eq!([" QDR", "sdr, qdr", "all"].map(speed), ["7", "5", "15"].map(speed));
        assert_eq!(["edr", "edr,", "None"].map(speed_ext), ["3", "2", "0x1e"].map(speed_ext));
        assert_eq!(["4x", "1X,4X", "2x"].map(width), ["19", "3", "17"].map(width));
        assert_eq!(speed("7"), Ok(Force::Only(LinkSpeed::Sdr | LinkSpeed::Ddr | LinkSpeed::Qdr)));
        assert!(["edr", "8", "", ",", "none", "300"].iter().all(|text| speed(text).is_err()));
    }
}
