//! The addresses of InfiniBand, which are all small numbers and easy to mix up.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ParseError;

/// The factory-set identity of a node or a port, written `0x506b4b03005c2740`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u64);

serde_as_text!(Guid);

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

impl FromStr for Guid {
    type Err = ParseError;

    /// Hexadecimal, with or without `0x`, or in sysfs's groups: `0002:c903:004b:feee`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let digits = without_hex_prefix(text).unwrap_or(text).replace(':', "");
        u64::from_str_radix(&digits, 16)
            .map(Self)
            .map_err(|_| ParseError::new(text, "a GUID such as 0x0002c903004bfeee"))
    }
}

/// The address that a subnet manager gives to a port.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(JsonSchema)]
pub struct Lid(pub u16);

impl Lid {
    /// A port reads 0 or 0xffff until a subnet manager has given it a LID.
    pub fn is_assigned(self) -> bool {
        (1..0xc000).contains(&self.0)
    }
}

impl fmt::Display for Lid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Lid {
    type Err = ParseError;

    /// Decimal, or hexadecimal after `0x`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        without_hex_prefix(text)
            .map_or_else(|| text.parse(), |digits| u16::from_str_radix(digits, 16))
            .map(Self)
            .map_err(|_| ParseError::new(text, "a LID such as 17 or 0x11"))
    }
}

/// A port's number on its node. Port 0 is a switch's own management port.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PortNum(pub u8);

impl fmt::Display for PortNum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for PortNum {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse().map(Self).map_err(|_| ParseError::new(text, "a port number from 0 to 255"))
    }
}

fn without_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_s_spelling_of_a_guid_is_read() {
        for text in ["0x2c903004bfeee", "0002:c903:004b:feee", "0X0002C903004BFEEE"] {
            assert_eq!(text.parse::<Guid>().unwrap().to_string(), "0x0002c903004bfeee");
        }
        assert!("0x".parse::<Guid>().is_err());
    }

    #[test]
    fn lids_are_decimal_unless_marked() {
        assert_eq!("81".parse(), Ok(Lid(81)));
        assert_eq!("0x81".parse(), Ok(Lid(129)));
        assert!(!Lid(0xffff).is_assigned());
    }
}
