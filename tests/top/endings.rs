//! However `top` ends, the terminal is as it was.

#[allow(dead_code, reason = "only its panic hook is tested here")]
#[path = "../../crates/top/src/terminal.rs"]
mod terminal;

use std::process::Command;

use lab::{Ran, need};
use model::text::shell_word;

use crate::host::Tree;
use crate::pane::Pane;

fn settings(pane: &Pane) -> String {
    Ran::of(Command::new("stty").args(["-g", "-F", &pane.get("pane_tty")])).success().stdout
}

/// The id of the program that the pane's shell is waiting for.
fn foreground(pane: &Pane) -> String {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", pane.get("pane_pid"))).unwrap();
    status.split(' ').nth(7).unwrap().to_owned()
}

fn send(signal: &str, id: &str) {
    Ran::of(Command::new("sh").args(["-c", &format!("kill -{signal} {id}")])).success();
}

#[track_caller]
fn assert_given_back(pane: &Pane, before: &str, status: u8) {
    pane.wait_until(|screen| screen.trim_end().ends_with('$'));
    assert_eq!([pane.get("alternate_on"), pane.get("cursor_flag")], ["0", "1"]);
    assert_eq!(settings(pane), before);
    pane.run("echo status $?");
    pane.wait_until(|screen| screen.trim_end().ends_with(&format!("status {status}\n$")));
}

#[test]
fn keys_and_signals_end_it_cleanly() {
    let (pane, tree) = (need!(Pane::open()), Tree::new());
    let before = settings(&pane);
    for key in ["q", "C-c"] {
        pane.start_top(&tree.flag());
        assert_eq!([pane.get("alternate_on"), pane.get("cursor_flag")], ["1", "0"]);
        assert_ne!(settings(&pane), before);
        pane.press(key);
        assert_given_back(&pane, &before, 0);
    }
    for (signal, number) in [("HUP", 1), ("INT", 2), ("QUIT", 3), ("USR1", 10), ("TERM", 15)] {
        pane.start_top(&tree.flag());
        send(signal, &foreground(&pane));
        assert_given_back(&pane, &before, 128 + number);
    }
}

#[test]
fn it_can_be_suspended_and_resumed() {
    let (pane, tree) = (need!(Pane::open()), Tree::new());
    let before = settings(&pane);
    pane.start_top(&tree.flag());
    pane.press("C-z");
    pane.wait_for("Stopped");
    assert_eq!((pane.get("alternate_on"), settings(&pane)), ("0".into(), before.clone()));

    pane.run("fg");
    pane.wait_for("mlx5_0:1 Active");
    pane.press("q");
    assert_given_back(&pane, &before, 0);
}

#[test]
fn it_does_not_outlive_its_terminal() {
    let tree = Tree::new();
    let pane = need!(Pane::top(&tree.flag()));
    let process = format!("/proc/{}/exe", foreground(&pane));
    assert!(std::fs::exists(&process).unwrap());
    drop(pane);
    let is_gone = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        !std::fs::exists(&process).unwrap_or(false)
    };
    assert!((0..600).any(is_gone));
}

#[test]
fn a_panic_in_any_thread_ends_it_and_can_be_read() {
    let pane = need!(Pane::open());
    let before = settings(&pane);
    let this = std::env::current_exe().unwrap();
    let this = shell_word(this.to_str().unwrap());
    pane.run(&format!("RUST_BACKTRACE=0 {this} --ignored --nocapture a_reader_panics"));
    pane.wait_for("the reader broke");
    assert_given_back(&pane, &before, 101);
}

#[test]
#[ignore = "another test runs it in a terminal"]
fn a_reader_panics() {
    let mut screen = terminal::Screen::take(drop).unwrap();
    std::thread::spawn(|| panic!("the reader broke"));
    loop {
        screen.draw(|frame| frame.render_widget("drawing", frame.area())).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
