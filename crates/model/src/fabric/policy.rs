//! The widths and speeds that a site intends, as OpenSM's `force_link_*` and `fdr10` keys say it.

use enumset::{EnumSet, EnumSetType};

use super::{End, Link, Masks};
use crate::LinkSpeed::{self, *};
use crate::LinkWidth::{self, *};

/// The values of each mask, from its lowest bit.
const WIDTH_BITS: [LinkWidth; 5] = [X1, X4, X8, X12, X2];
const SPEED_BITS: [LinkSpeed; 3] = [Sdr, Ddr, Qdr];
const EXTENDED_BITS: [LinkSpeed; 4] = [Fdr, Edr, Hdr, Ndr];

/// What is to be written into one of a port's enabled masks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Force<T: EnumSetType> {
    LeaveAlone,
    #[default]
    AllSupported,
    Only(EnumSet<T>),
}

impl<T: EnumSetType> Force<T> {
    fn from_mask(value: u8, all_supported: u8, bits: &[T]) -> Option<Self> {
        let set = (0..).zip(bits).filter(|(bit, _)| value >> bit & 1 == 1).map(|(_, item)| *item);
        match value {
            0 => Some(Self::LeaveAlone),
            _ if value == all_supported => Some(Self::AllSupported),
            _ => (value >> bits.len() == 0).then(|| Self::Only(set.collect())),
        }
    }

    /// Those of the mask's `values` that it rules out.
    fn forbidden(self, values: &[T]) -> EnumSet<T> {
        match self {
            Self::Only(only) => EnumSet::from_iter(values.iter().copied()) - only,
            _ => EnumSet::empty(),
        }
    }

    fn named(self) -> EnumSet<T> {
        if let Self::Only(only) = self { only } else { EnumSet::empty() }
    }
}

impl Force<LinkWidth> {
    /// From a value of `force_link_width`; `None` for a reserved one.
    pub fn width(value: u8) -> Option<Self> {
        Self::from_mask(value, 255, &WIDTH_BITS)
    }
}

impl Force<LinkSpeed> {
    /// From a value of `force_link_speed`; `None` for a reserved one.
    pub fn speed(value: u8) -> Option<Self> {
        Self::from_mask(value, 15, &SPEED_BITS)
    }

    /// From a value of `force_link_speed_ext`; `None` for a reserved one.
    pub fn speed_ext(value: u8) -> Option<Self> {
        match value {
            30 => Some(Self::Only(EnumSet::empty())),
            _ => Self::from_mask(value, 31, &EXTENDED_BITS),
        }
    }

    /// From a value of `fdr10`; `None` for a reserved one.
    pub fn fdr10(value: u8) -> Option<Self> {
        let meanings = [Self::LeaveAlone, Self::AllSupported, Self::Only(EnumSet::empty())];
        meanings.get(usize::from(value)).copied()
    }
}

/// The default is all that a port supports.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LinkPolicy {
    pub width: Force<LinkWidth>,
    /// Whether `width` passes over the ports that lack 2X. OpenSM does that for a
    /// `force_link_width` of 16 and above, which includes its default of 255.
    pub width_needs_2x: bool,
    /// SDR, DDR and QDR.
    pub speed: Force<LinkSpeed>,
    /// FDR to NDR. XDR has a mask of its own, for which OpenSM has no key.
    pub speed_ext: Force<LinkSpeed>,
    pub fdr10: Force<LinkSpeed>,
}

impl LinkPolicy {
    pub const LEAVE_ALONE: Self = Self {
        width: Force::LeaveAlone,
        width_needs_2x: false,
        speed: Force::LeaveAlone,
        speed_ext: Force::LeaveAlone,
        fdr10: Force::LeaveAlone,
    };

    /// What OpenSM writes when its configuration has none of the keys.
    pub const OPENSM_DEFAULT: Self = Self {
        width: Force::AllSupported,
        width_needs_2x: true,
        speed: Force::AllSupported,
        speed_ext: Force::AllSupported,
        fdr10: Force::AllSupported,
    };

    /// What is written into the width mask of a port that supports this.
    pub fn width_for(&self, supported: Masks) -> Force<LinkWidth> {
        let is_passed_over = self.width_needs_2x && !supported.widths.contains(X2);
        if is_passed_over { Force::LeaveAlone } else { self.width }
    }

    /// The policy as it bears on one link, which either end's mask can limit. A port whose
    /// supported widths are unknown is taken to lack 2X, unless it runs at 2X.
    pub fn for_link(&self, link: &Link) -> Self {
        let has_2x = |end: End| {
            end.port.width == Some(X2)
                || end.port.supported.is_some_and(|it| it.widths.contains(X2))
        };
        let is_passed_over = self.width_needs_2x && !link.ends().any(has_2x);
        Self { width: if is_passed_over { Force::LeaveAlone } else { self.width }, ..*self }
    }

    /// All that it does not rule out.
    pub fn allowed(&self) -> Masks {
        let speeds = self.speed.forbidden(&SPEED_BITS)
            | self.speed_ext.forbidden(&EXTENDED_BITS)
            | self.fdr10.forbidden(&[Fdr10]);
        Masks { widths: !self.width.forbidden(&WIDTH_BITS), speeds: !speeds }
    }

    /// What it asks for by name, and not as "all supported".
    pub fn named(&self) -> Masks {
        Masks { widths: self.width.named(), speeds: self.speed.named() | self.speed_ext.named() }
    }
}
