//! Compressed files and archives, made by the stock tools, give what their unpacked form gives.

use std::path::Path;
use std::process::Command;

use lab::{Ran, need};
use serde_json::Value;

use crate::{IBSCOPE, TICKET};

fn shell(folder: &Path, line: &str) -> Ran {
    let line = line.replace("ibscope", "\"$0\"");
    Ran::of(Command::new("sh").args(["-ec", &line, IBSCOPE]).current_dir(folder))
}

fn report(folder: &Path, input: &str) -> Value {
    let mut report = shell(folder, &format!("ibscope check --json {input}")).json();
    let unread = report["unread"].as_array_mut().unwrap();
    unread.iter_mut().for_each(|part| part["file"].take().as_str().map(drop).unwrap());
    report
}

fn packers() -> Result<(), lab::Missing> {
    ["xz", "zstd", "bzip2", "zip"].into_iter().try_for_each(|name| lab::tool(name).map(drop))
}

fn all_forms_agree(folder: &Path) -> Value {
    let expected = report(folder, "in");
    for (pack, input) in [
        ("cp -a in gz; find gz -type f -exec gzip {} +", "gz"),
        ("tar cJf in.tar.xz in", "in.tar.xz"),
        ("tar cjf flat.tbz -C in .", "flat.tbz"),
        ("tar cf - gz | zstd -q > no-suffix", "no-suffix"),
        ("zip -qry in.zip in", "in.zip"),
        ("mkdir outer; tar cf outer/in.tar in", "outer"),
        ("true", "- < in.tar.xz"),
    ] {
        shell(folder, pack).success();
        assert_eq!(report(folder, input), expected, "{input}");
    }
    expected
}

#[test]
fn a_folder_of_pastes_gives_the_same_in_every_form() {
    need!(packers());
    let folder = tempfile::tempdir().unwrap();
    shell(folder.path(), "mkdir -p in/more; echo 'Thanks for the help' > in/more/notes.txt")
        .success();
    std::fs::write(folder.path().join("in/ticket.txt"), TICKET).unwrap();
    let report = all_forms_agree(folder.path());
    assert_eq!(report["findings"][0]["id"], "pcie.width-reduced");
    let unread = shell(folder.path(), "ibscope check --json in.tar.xz").json()["unread"].clone();
    assert_eq!(unread[0]["file"], "in.tar.xz/in/more/notes.txt");
}

#[test]
fn a_saved_sysfs_gives_the_same_in_every_form() {
    need!(packers());
    let (folder, saved) =
        (tempfile::tempdir().unwrap(), need!(lab::capture("sysfs/hwloc-mlx4-2numa.tar.gz")));
    shell(folder.path(), &format!("mkdir in; tar xzf '{}' -C in", saved.display())).success();
    assert_eq!(all_forms_agree(folder.path())["adapters"][0]["ports"][0]["rate"], "4xFDR");
}

#[test]
fn of_a_sosreport_only_what_bears_on_rdma_is_read() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("ticket"), TICKET).unwrap();
    let pack = "mkdir -p sosreport-n1/sos_commands/pci sosreport-n1/var; mv ticket sosreport-n1/sos_commands/pci/lspci_-nnvv
        echo 'LnkSta: Speed 8GT/s, Width x1 (downgraded)' > sosreport-n1/var/log; tar czf sos.tgz sosreport-n1";
    shell(folder.path(), pack).success();
    let packed = report(folder.path(), "sos.tgz");
    assert_eq!(packed, report(folder.path(), "sosreport-n1"));
    assert_eq!(packed["adapters"].as_array().unwrap().len(), 1);
    assert_eq!(packed["unread"][0]["looks_like"], "the rest of a sosreport");
}

#[test]
fn an_archive_past_a_limit_is_refused_under_a_cap_on_memory() {
    need!(packers());
    let folder = tempfile::tempdir().unwrap();
    for (pack, limit) in [
        (
            "head -c 8M /dev/zero | gzip > one; for n in $(seq 999); do cat one; done > bomb",
            "512 MiB",
        ),
        (
            "head -c 8M /dev/zero | zstd > one; for n in $(seq 999); do cat one; done > bomb",
            "512 MiB",
        ),
        ("truncate -s 9G big; tar cf - big | head -c 1M | xz > bomb", "512 MiB"),
        ("echo x > bomb; for n in $(seq 7); do gzip bomb; mv bomb.gz bomb; done", "6 times"),
        ("echo x | xz --lzma2=dict=1536MiB,mf=hc3 > bomb", "memory limit"),
        ("seq 9999 | xz | head -c 900 > bomb", "cannot unpack"),
    ] {
        shell(folder.path(), pack).success();
        let ran = shell(folder.path(), "ulimit -v 1000000; ibscope check bomb").exits(2);
        assert!(ran.stderr.replace('\n', " ").contains(limit), "{pack}: {ran:?}");
    }
}

#[test]
fn no_member_leads_out_of_its_archive() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("ticket"), TICKET).unwrap();
    shell(folder.path(), "ln -s \"$PWD/ticket\" link; ln -s loop loop; tar cf a.tar link loop")
        .success();
    assert!(
        shell(folder.path(), "ibscope check a.tar").exits(2).stderr.contains("nothing in a.tar")
    );
}
