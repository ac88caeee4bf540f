//! What the targets share.

/// Reads and judges the bytes as `check` does. What was read must open again once it is saved.
pub fn check(bytes: &[u8]) {
    let Ok(snapshot) = import::read(bytes) else { return };
    // A label such as n[1-99999] is slow by right, and would take all the fuzzer's time.
    if snapshot.host_count() + snapshot.silent_hosts.len() > 100 {
        return;
    }
    checks::Report::of(&snapshot);
    let saved = import::snapshot::write(&snapshot);
    let opened = import::read(&saved).expect("a saved snapshot opens");
    assert_eq!(opened.host_count(), snapshot.host_count());
}
