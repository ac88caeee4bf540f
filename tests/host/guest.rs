//! The live reader on a real kernel, against lspci on the same.

use lab::need;
use model::pci::PciDevice;
use serde_json::Value;

use crate::IBSCOPE;

const SCRIPT: &str = r#"
part() { echo "@@@"; "$@" || [[ $? == 1 ]]; }
# A setting away from its default, so that agreement means something.
setpci -s 80:00.0 ECAP_ACS+6.w=000c:000c
part lspci -nnvvv
part ibscope snapshot
part ibscope check --json
ibscope snapshot -o /tmp/saved.json
part ibscope check --json /tmp/saved.json
part setpriv --reuid 65534 --regid 65534 --clear-groups ibscope snapshot
rdma link delete rxe0
part sh -c 'ibscope check 2>&1; echo "exit $?"'
"#;

fn devices(text: &str) -> Vec<PciDevice> {
    import::read(text.as_bytes()).unwrap().hosts.remove(0).pci
}

/// Without what only one of the two sources gives.
fn comparable(device: PciDevice) -> PciDevice {
    PciDevice { name: None, parent: None, local_cpus: None, errors: None, ..device }
}

#[test]
fn the_live_reader_agrees_with_lspci_and_with_its_own_snapshot() {
    let ran =
        need!(lab::in_guest(&format!("install {IBSCOPE} /usr/bin/ibscope\n{SCRIPT}"))).success();
    let [_, lspci, saved, live_report, saved_report, unprivileged, no_adapter] =
        ran.stdout.split("@@@\n").collect::<Vec<_>>()[..]
    else {
        panic!("{ran:?}")
    };

    let (ours, theirs) = (devices(saved), devices(lspci));
    assert_eq!(ours.len(), theirs.len());
    assert!(ours.iter().filter(|device| device.link.is_some()).count() >= 7);
    assert!(ours.iter().any(|device| device.acs_redirect == Some(true)));
    ours.iter()
        .zip(theirs)
        .for_each(|(ours, theirs)| assert_eq!(comparable(ours.clone()), comparable(theirs)));

    let [live, from_snapshot] =
        [live_report, saved_report].map(|json| serde_json::from_str::<Value>(json).unwrap());
    let adapter = &live["adapters"][0];
    assert!(
        adapter["name"] == "rxe0"
            && adapter["ports"][0]["mtu"] == 1024
            && adapter["ceiling_gbps"].is_null()
    );
    assert_eq!(live, from_snapshot);

    for (as_user, as_root) in devices(unprivileged).iter().zip(&ours) {
        assert_eq!((as_user.link, as_user.max_payload), (as_root.link, None));
    }
    assert!(
        no_adapter.contains("this machine has no RDMA adapter") && no_adapter.ends_with("exit 2\n")
    );
}
