//! Width and speed, which are negotiated alike and so are judged by the same code.

use std::fmt::Display;

use enumset::{EnumSet, EnumSetType};
use model::fabric::{Link, Masks, Port};
use model::{LinkRate, LinkSpeed, LinkWidth};

use crate::Rule;

rules! {
    SPEED_UNENABLED = "link.speed-unenabled" {
        meaning: "A link runs at a speed that an end has not enabled. Writing a mask does not \
                  retrain a link, so it changes speed when it next comes up.",
        fix: "If the mask is a mistake, correct it. If it is intended, retrain the link, which \
              takes it down for a few seconds.",
    }
    WIDTH_UNENABLED = "link.width-unenabled" {
        meaning: "A link runs at a width that an end has not enabled. Writing a mask does not \
                  retrain a link, so it changes width when it next comes up.",
        fix: "If the mask is a mistake, correct it. If it is intended, retrain the link, which \
              takes it down for a few seconds.",
    }
    SPEED_REDUCED = "link.speed-reduced" {
        meaning: "A link runs below the best speed that both ends have enabled.",
        fix: "Check that the cable is rated for the speed, reseat both ends and retrain the link. \
              If it stays slow, replace the cable.",
    }
    WIDTH_REDUCED = "link.width-reduced" {
        meaning: "A link runs on fewer lanes than both ends have enabled.",
        fix: "Reseat both ends of the cable and retrain the link. If it stays narrow, replace the \
              cable.",
    }
}

/// Where a value is enabled.
pub struct Setting {
    pub field: &'static str,
    /// Its key in opensm.conf.
    pub key: &'static str,
    /// The flags with which `fabric enforce` enables all that the ports support.
    pub flags: &'static str,
}

pub trait Dimension: EnumSetType + Ord + Display {
    const UNENABLED: &'static Rule;
    const REDUCED: &'static Rule;

    fn active(port: &Port) -> Option<Self>;
    fn could_be(port: &Port) -> Option<Self>;
    fn in_masks(masks: Masks) -> EnumSet<Self>;
    fn in_rate(rate: LinkRate) -> Self;
    fn put_into(self, rate: LinkRate) -> LinkRate;
    fn setting(self) -> Setting;

    /// Whether ports that support it are usually cabled for it.
    fn is_ordinary(self) -> bool;

    /// An empty mask is one that the port did not fill in.
    fn enabled(port: &Port) -> Option<EnumSet<Self>> {
        port.enabled.map(Self::in_masks).filter(|set| !set.is_empty())
    }

    fn supported(port: &Port) -> Option<EnumSet<Self>> {
        port.supported.map(Self::in_masks).filter(|set| !set.is_empty())
    }

    fn supported_by_both(link: Link) -> Option<EnumSet<Self>> {
        Some(Self::supported(link.near.port)? & Self::supported(link.far?.port)?)
    }

    /// A mask may be written with bits that its port does not support. Those do not count.
    fn enabled_at_both(link: Link) -> Option<EnumSet<Self>> {
        let usable =
            |port| Some(Self::enabled(port)? & Self::supported(port).unwrap_or(EnumSet::all()));
        Some(usable(link.near.port)? & usable(link.far?.port)?)
    }

    /// The best that both ends support, from their masks or from iblinkinfo.
    fn ceiling(link: Link) -> Option<Self> {
        match Self::supported_by_both(link) {
            Some(supported) => supported.iter().max(),
            None => link.ends().filter_map(|end| Self::could_be(end.port)).max(),
        }
    }
}

impl Dimension for LinkWidth {
    const UNENABLED: &'static Rule = &WIDTH_UNENABLED;
    const REDUCED: &'static Rule = &WIDTH_REDUCED;

    fn active(port: &Port) -> Option<Self> {
        port.width
    }

    fn could_be(port: &Port) -> Option<Self> {
        port.could_be_width
    }

    fn in_masks(masks: Masks) -> EnumSet<Self> {
        masks.widths
    }

    fn in_rate(rate: LinkRate) -> Self {
        rate.width
    }

    fn put_into(self, rate: LinkRate) -> LinkRate {
        LinkRate { width: self, ..rate }
    }

    fn setting(self) -> Setting {
        Setting { field: "LinkWidthEnabled", key: "force_link_width", flags: "--width all" }
    }

    /// 8X and 12X take the lanes of neighbouring ports, and ibsim claims them for every port.
    fn is_ordinary(self) -> bool {
        self <= Self::X4
    }
}

impl Dimension for LinkSpeed {
    const UNENABLED: &'static Rule = &SPEED_UNENABLED;
    const REDUCED: &'static Rule = &SPEED_REDUCED;

    fn active(port: &Port) -> Option<Self> {
        port.speed
    }

    fn could_be(port: &Port) -> Option<Self> {
        port.could_be_speed
    }

    fn in_masks(masks: Masks) -> EnumSet<Self> {
        masks.speeds
    }

    fn in_rate(rate: LinkRate) -> Self {
        rate.speed
    }

    fn put_into(self, rate: LinkRate) -> LinkRate {
        LinkRate { speed: self, ..rate }
    }

    fn setting(self) -> Setting {
        let (field, key, flags) = match self {
            Self::Sdr | Self::Ddr | Self::Qdr => {
                ("LinkSpeedEnabled", "force_link_speed", "--speed all")
            }
            Self::Fdr10 => ("the vendor's LinkSpeedEnabled", "fdr10", FROM_OPENSM_CONF),
            _ => ("LinkSpeedExtEnabled", "force_link_speed_ext", "--speed-ext all"),
        };
        Setting { field, key, flags }
    }

    fn is_ordinary(self) -> bool {
        true
    }
}

pub const FROM_OPENSM_CONF: &str = "--opensm-conf /etc/opensm/opensm.conf";
