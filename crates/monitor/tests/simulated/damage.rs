//! A state that is damaged, cut short or replaced, before a start or under a running daemon.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use model::Counter::*;
use rusqlite::Connection;

use crate::{Rig, tree};

const PAGE: u64 = 16384;

/// Only the state knows of leaf1:2's 500 errors.
fn with_cleared_errors(folder: &Path) -> Rig {
    let mut rig = Rig::in_folder(tree(), folder);
    rig.count("leaf1:2", SymbolErrors, 500);
    rig.sweep();
    rig.at("leaf1:2", |subnet, port| subnet.clear(port, SymbolErrors.into()));
    rig.sweep();
    rig
}

fn file(folder: &Path) -> File {
    File::options().write(true).open(folder.join("state.db")).unwrap()
}

fn first_page(folder: &Path, table: &str) -> u64 {
    let query = "SELECT rootpage FROM sqlite_schema WHERE name = ?";
    let database = Connection::open(folder.join("state.db")).unwrap();
    database.query_row(query, [table], |row| row.get(0)).unwrap()
}

fn garble(folder: &Path, page: u64) {
    file(folder).write_all_at(&[0xa5; PAGE as usize], (page - 1) * PAGE).unwrap();
}

fn summary(rig: &Rig) -> String {
    rig.0.status.rebuilt.clone().expect("it says so").summary
}

fn kept_file(rig: &Rig) -> Vec<u8> {
    fs::read(summary(rig).split_once("kept as ").unwrap().1).unwrap()
}

/// It saves, and the next daemon finds nothing wrong.
fn total_after_restart(rig: Rig, folder: &Path) -> Option<u64> {
    assert_eq!(rig.0.status.save_error, None);
    let mut rig = Rig::in_folder(rig.stop(), folder);
    assert!(rig.0.status.rebuilt.is_none());
    rig.total("leaf1:2", SymbolErrors)
}

#[test]
fn a_garbled_page_costs_only_its_own_table_and_the_file_is_kept() {
    for (table, lost, total) in [
        ("samples", "history", 500),
        ("sweeps", "history", 500),
        ("events", "events", 500),
        ("bursts", "bursts", 500),
        ("topology", "the last topology", 500),
        ("nodes", "totals", 0),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let subnet = with_cleared_errors(folder.path()).stop();
        garble(folder.path(), first_page(folder.path(), table));
        let garbled = fs::read(folder.path().join("state.db")).unwrap();

        let rig = Rig::in_folder(subnet, folder.path());
        assert!(summary(&rig).contains(&format!("in part: {lost}. ")), "{}", summary(&rig));
        assert!(kept_file(&rig) == garbled);
        assert_eq!(total_after_restart(rig, folder.path()), Some(total), "{table}");
    }
}

#[test]
fn a_damaged_row_costs_only_that_row() {
    for damage in [
        "UPDATE nodes SET accounts = x'ff' WHERE name = 'leaf2'",
        "UPDATE nodes SET left_at = 9223372036854775807 WHERE name = 'leaf2'",
        "UPDATE nodes SET name = CAST(x'ff' AS TEXT) WHERE name = 'leaf2'",
        r#"UPDATE topology SET fabric = '{"origin": {"node": 7, "port": 1}}'"#,
    ] {
        let folder = tempfile::tempdir().unwrap();
        let subnet = with_cleared_errors(folder.path()).stop();
        Connection::open(folder.path().join("state.db")).unwrap().execute_batch(damage).unwrap();
        let rig = Rig::in_folder(subnet, folder.path());
        assert!(summary(&rig).contains("is damaged"), "{damage}");
        assert_eq!(total_after_restart(rig, folder.path()), Some(500), "{damage}");
    }
}

#[test]
fn a_file_that_was_cut_short_gives_what_is_left_and_is_reported() {
    for (length, total) in [(0, 0), (60, 0), (3 * PAGE, 500)] {
        let folder = tempfile::tempdir().unwrap();
        let subnet = with_cleared_errors(folder.path()).stop();
        file(folder.path()).set_len(length).unwrap();
        let rig = Rig::in_folder(subnet, folder.path());
        assert_eq!(summary(&rig).contains("with all totals"), total > 0, "{}", summary(&rig));
        assert_eq!(kept_file(&rig).len() as u64, length);
        assert_eq!(total_after_restart(rig, folder.path()), Some(total));
    }
}

#[test]
fn a_running_daemon_writes_all_its_totals_again_whatever_happens_to_its_files() {
    let mishaps: [fn(&Path); 7] = [
        |folder| fs::remove_dir_all(folder).unwrap(),
        |folder| fs::remove_file(folder.join("state.db")).unwrap(),
        |folder| fs::remove_file(folder.join("state.db-wal")).unwrap(),
        |folder| file(folder).set_len(0).unwrap(),
        |folder| garble(folder, 1),
        |folder| garble(folder, 2),
        |folder| {
            fs::write(folder.join("notes"), "notes").unwrap();
            fs::rename(folder.join("notes"), folder.join("state.db")).unwrap();
        },
    ];
    for (place, mishap) in mishaps.into_iter().enumerate() {
        println!("mishap {place}");
        let folder = tempfile::tempdir().unwrap();
        let mut rig = with_cleared_errors(folder.path());
        // File times are only as fine as the kernel's tick.
        std::thread::sleep(std::time::Duration::from_millis(20));
        mishap(folder.path());
        rig.sweep();
        assert!(summary(&rig).contains("with all totals"), "{}", summary(&rig));
        rig.sweep();
        assert_eq!(rig.0.status.rebuilt.as_ref().unwrap().count, 1);
        assert_eq!(total_after_restart(rig, folder.path()), Some(500));
    }
}

#[test]
fn a_daemon_leaves_alone_the_folder_that_another_has_made_in_place_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let mut first = with_cleared_errors(folder.path());
    fs::remove_dir_all(folder.path()).unwrap();
    let mut second = Rig::in_folder(tree(), folder.path());
    first.sweep();
    assert!(first.0.status.save_error.as_ref().unwrap().contains("another `ibscope serve`"));
    second.sweep();
    assert!(second.0.status.rebuilt.is_none());
    second.stop();
    first.sweep();
    assert!(kept_file(&first).starts_with(b"SQLite"));
    assert_eq!(total_after_restart(first, folder.path()), Some(500));
}
