//! BTF, as the kernel's and as a module's on top of it.
#![no_main]

use host::irq::kernel::Btf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(base) = Btf::parse(bytes.to_vec(), None) else { return };
    let module = Btf::parse(bytes.to_vec(), Some(&base));
    for types in module.iter().chain([&base]) {
        types.size_of("s");
        types.constant("e", "a");
        for path in ["a", "b", "b.a", "missing"] {
            types.field("s", path);
        }
    }
});
