//! `top`, as a user sees it in a real terminal.

mod endings;
mod fabric;
mod host;
mod pane;

use std::process::Command;

use lab::Ran;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

#[test]
fn mistakes_are_named_before_the_terminal_is_touched() {
    let empty = tempfile::tempdir().unwrap();
    let refusal = |arguments: &[&str]| {
        let ran = Ran::of(Command::new(IBSCOPE).arg("top").args(arguments).current_dir(&empty));
        assert_eq!(ran.stdout, "");
        ran.exits(2).stderr
    };
    assert!(refusal(&["--demo"]).contains("needs a terminal"));
    assert!(refusal(&["--daemon", "two words"]).contains("expected HOST"));
    assert!(refusal(&["--sysroot", "."]).contains("holds no sys/"));
    std::fs::create_dir(empty.path().join("sys")).unwrap();
    assert!(refusal(&["--sysroot", "."]).contains("no RDMA adapter"));
}
