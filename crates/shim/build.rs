//! Compiles `preload/` into a shared library, since stable Cargo cannot embed a sibling cdylib.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=preload");
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(embedded)");

    let given = |name| env::var(name).expect("Cargo sets it");
    let mut rustc = Command::new(given("RUSTC"));
    rustc.args(["preload/lib.rs", "--crate-name=ibscope_shim", "--crate-type=cdylib"]);
    rustc.args(["--edition=2024", "--cfg=embedded", "--target", &given("TARGET")]);
    rustc.args(["-Copt-level=2", "-Clto", "-Cpanic=abort", "-Cstrip=symbols"]);
    // `write` is a cancellation point, and a cancelled thread unwinds through the wrapper.
    rustc.arg("-Cforce-unwind-tables");
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(["-o", &format!("{}/shim.so", given("OUT_DIR"))]);
    assert!(rustc.status().expect("rustc starts").success(), "the shim did not compile");
}
