//! For the tests beside each parser. Their bytes were recorded in ibsim, under OpenSM, with
//! `smpdump`, `perfquery -ddd` and `strace`, and their values are those that the tools print.

use std::fmt::Debug;

use super::{Attribute, Mad};

/// Hexadecimal, with the zeros at its end left out.
pub fn bytes(hex: &str) -> [u8; Mad::SIZE] {
    let digits = hex.replace(char::is_whitespace, "");
    let byte =
        |n: usize| digits.get(2 * n..2 * n + 2).map(|it| u8::from_str_radix(it, 16).unwrap());
    std::array::from_fn(|n| byte(n).unwrap_or(0))
}

/// The value written onto zeros gives these bytes, and they read as a value that does so too.
#[track_caller]
pub fn assert_golden<A: Attribute + Debug>(hex: &str, value: A) {
    for value in [value, A::parse(&bytes(hex))] {
        let mut written = [0; Mad::SIZE];
        value.emit(&mut written);
        assert_eq!(written, bytes(hex), "{value:?}");
    }
}
