//! Fields by their first bit and their length, as the specification's tables give them.

use std::fmt;

use model::{Guid, Lid, PortNum};

/// Declares a record with one line per field, `name: type = first bit, bits;`. With an attribute
/// id after its name, it is an [`super::Attribute`].
macro_rules! layout {
    ($(#[$doc:meta])* pub struct $name:ident $(= $id:literal)? {
        $($(#[$about:meta])* $field:ident: $type:ty = $first:literal, $bits:literal;)+
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub struct $name {
            $($(#[$about])* pub $field: $type,)+
        }

        impl super::layout::Record for $name {
            #[inline]
            fn read(bytes: &[u8]) -> Self {
                Self { $($field: super::layout::Field::read(bytes, $first, $bits),)+ }
            }

            #[inline]
            fn write(&self, bytes: &mut [u8]) {
                $(super::layout::Field::write(self.$field, bytes, $first, $bits);)+
            }
        }

        impl Default for $name {
            fn default() -> Self {
                super::layout::Record::read(&[0; 256])
            }
        }

        $(impl super::Attribute for $name {
            const ID: u16 = $id;

            fn parse(data: &super::Data) -> Self {
                super::layout::Record::read(data)
            }

            fn emit(&self, data: &mut super::Data) {
                super::layout::Record::write(self, data);
            }
        })?
    };
}

/// Fields at fixed places in some bytes.
pub trait Record: Sized {
    fn read(bytes: &[u8]) -> Self;

    /// Bits that belong to no field are left as they are.
    fn write(&self, bytes: &mut [u8]);
}

pub(super) trait Field: Copy {
    fn read(bytes: &[u8], first: usize, bits: usize) -> Self;

    /// Bits that do not fit are dropped; the neighbouring fields are never touched.
    fn write(self, bytes: &mut [u8], first: usize, bits: usize);
}

impl Field for u64 {
    #[inline]
    fn read(bytes: &[u8], first: usize, bits: usize) -> Self {
        // One load, where the bytes allow it: a sweep reads millions of fields.
        if let Some(word) = bytes[first / 8..].first_chunk() {
            return u64::from_be_bytes(*word) << (first % 8) >> (64 - bits);
        }
        let end = first + bits;
        (big_endian(&bytes[first / 8..end.div_ceil(8)]) >> padding(end)) & ones(bits)
    }

    #[inline]
    fn write(self, bytes: &mut [u8], first: usize, bits: usize) {
        let end = first + bits;
        let bytes = &mut bytes[first / 8..end.div_ceil(8)];
        let mask = ones(bits) << padding(end);
        let merged = big_endian(bytes) & !mask | (self << padding(end)) & mask;
        bytes.copy_from_slice(&merged.to_be_bytes()[8 - bytes.len()..]);
    }
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// The bits between a field's end and the end of its last byte.
fn padding(end: usize) -> usize {
    end.next_multiple_of(8) - end
}

fn ones(bits: usize) -> u64 {
    u64::MAX >> (64 - bits)
}

macro_rules! numbers {
    ($($type:ty: $from:expr, $into:expr;)+) => {$(
        impl Field for $type {
            #[inline]
            fn read(bytes: &[u8], first: usize, bits: usize) -> Self {
                $from(u64::read(bytes, first, bits))
            }

            #[inline]
            fn write(self, bytes: &mut [u8], first: usize, bits: usize) {
                u64::write($into(self), bytes, first, bits);
            }
        }
    )+};
}

numbers! {
    bool: |n| n != 0, u64::from;
    u8: |n| n as u8, u64::from;
    u16: |n| n as u16, u64::from;
    u32: |n| n as u32, u64::from;
    Guid: Guid, |guid: Guid| guid.0;
    Lid: |n| Lid(n as u16), |lid: Lid| lid.0.into();
    PortNum: |n| PortNum(n as u8), |port: PortNum| port.0.into();
    super::MKey: super::MKey::new, super::MKey::reveal;
    super::SmKey: super::SmKey::new, super::SmKey::reveal;
    super::Class: |n| super::Class::from(n as u8), |class| u8::from(class).into();
    super::Method: |n| super::Method::from(n as u8), |method| u8::from(method).into();
    super::Status: |n| super::Status(n as u16), |status: super::Status| status.0.into();
}

/// The elements share the bits equally.
impl<T: Field, const N: usize> Field for [T; N] {
    #[inline]
    fn read(bytes: &[u8], first: usize, bits: usize) -> Self {
        std::array::from_fn(|n| T::read(bytes, first + n * (bits / N), bits / N))
    }

    #[inline]
    fn write(self, bytes: &mut [u8], first: usize, bits: usize) {
        for (n, element) in self.into_iter().enumerate() {
            element.write(bytes, first + n * (bits / N), bits / N);
        }
    }
}

/// An attribute's bytes, which may hold a key and so are never shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hidden<const N: usize = 64>(pub [u8; N]);

impl<const N: usize> fmt::Debug for Hidden<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

impl<const N: usize> Field for Hidden<N> {
    fn read(bytes: &[u8], first: usize, _: usize) -> Self {
        Self(bytes[first / 8..][..N].try_into().expect("the slice has that length"))
    }

    fn write(self, bytes: &mut [u8], first: usize, _: usize) {
        bytes[first / 8..][..N].copy_from_slice(&self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_leaves_its_neighbours_alone() {
        let mut bytes = [0xff; 3];
        0xf00_u16.write(&mut bytes, 6, 9);
        assert_eq!(bytes, [0b1111_1110, 0b0000_0001, 0xff]);
        assert_eq!(u16::read(&bytes, 6, 9), 0x100);
    }
}
