//! The content of a saved snapshot. Its marker is kept whole, so that no run ends there.
#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    let head = br#"{"kind":"ibscope-snapshot","format":1,"snapshot":"#;
    ibscope_fuzz::check(&[head, content, b"}"].concat());
});
