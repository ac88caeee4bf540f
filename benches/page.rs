//! How soon the map of 11,664 hosts is usable in Chromium, beside the page that holds no map.

fn main() {
    let mut node = lab::need!(lab::node(env!("CARGO_BIN_EXE_ibscope")));
    assert!(node.arg("large-map.js").status().unwrap().success());
}
