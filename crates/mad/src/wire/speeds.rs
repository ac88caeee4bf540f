//! Which bit stands for which width or speed.

use enumset::{EnumSet, EnumSetType};
use model::LinkSpeed::{self, *};
use model::LinkWidth::{self, *};

/// The meanings of a mask's bits, from the lowest up.
pub struct LinkBits<T: 'static>(&'static [T]);

impl LinkBits<LinkWidth> {
    pub const WIDTH: Self = Self(&[X1, X4, X8, X12, X2]);
}

impl LinkBits<LinkSpeed> {
    pub const BASE: Self = Self(&[Sdr, Ddr, Qdr]);
    pub const EXTENDED: Self = Self(&[Fdr, Edr, Hdr, Ndr]);
    pub const EXTENDED2: Self = Self(&[Xdr]);
}

impl<T: EnumSetType> LinkBits<T> {
    pub fn set(&self, bits: u8) -> EnumSet<T> {
        self.meanings().filter(|(bit, _)| bits & bit != 0).map(|(_, value)| value).collect()
    }

    /// The meaning of an active field, in which exactly one bit is set.
    pub fn one(&self, bits: u8) -> Option<T> {
        self.meanings().find(|(bit, _)| *bit == bits).map(|(_, value)| value)
    }

    /// The bits for those of `values` that belong in this mask.
    pub fn bits(&self, values: impl Into<EnumSet<T>>) -> u8 {
        let values = values.into();
        self.meanings().filter(|(_, value)| values.contains(*value)).map(|(bit, _)| bit).sum()
    }

    fn meanings(&self) -> impl Iterator<Item = (u8, T)> {
        (0..).zip(self.0).map(|(place, value)| (1 << place, *value))
    }
}
