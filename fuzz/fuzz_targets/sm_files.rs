//! The subnet manager's files: `partitions.conf`, `opensm.conf` and `guid2lid`.

#![no_main]

use import::fabric::{guid2lid, partitions_conf, sm_conf};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = (partitions_conf::read(bytes), sm_conf::read(bytes));
    if let Ok(lids) = guid2lid::read(bytes) {
        assert_eq!(guid2lid::read(guid2lid::write(&lids).as_bytes()).unwrap(), lids);
    }
});
