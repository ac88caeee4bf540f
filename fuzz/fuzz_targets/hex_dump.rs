//! A PCI function's configuration space: as sysfs gives it, and as `lspci -xxxx` prints it.
#![no_main]

libfuzzer_sys::fuzz_target!(|config: &[u8]| {
    import::pci_config::decode(config);
    let mut dump = String::from("3b:00.0 Infiniband controller: Mellanox Technologies\n");
    for (row, bytes) in config.chunks(16).enumerate() {
        let bytes: String = bytes.iter().map(|byte| format!(" {byte:02x}")).collect();
        dump += &format!("{:02x}:{bytes}\n", row * 16);
    }
    ibscope_fuzz::check(dump.as_bytes());
});
