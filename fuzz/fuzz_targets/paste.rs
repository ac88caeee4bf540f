//! Every reader of other tools' output, and the rules behind them.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ibscope_fuzz::check(bytes));
