//! Every decoder of a MAD.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    mad::decode_all(bytes);
});
