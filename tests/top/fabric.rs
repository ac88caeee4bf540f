//! The fabric's views, from a real `serve`, and the demo.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use lab::daemon::Daemon;
use lab::need;
use rustix::process::Signal;

use crate::pane::Pane;

fn serve(hosts: &str) -> Daemon {
    let mut serve = Command::new(crate::IBSCOPE);
    Daemon::start(serve.args(["serve", "--demo-hosts", hosts, "--sweep-time", "1"]))
}

/// `top` on a machine with no adapter.
fn top_of(address: &str) -> Result<Pane, lab::Missing> {
    let pane = Pane::open()?;
    pane.run("mkdir sys");
    pane.start_top(&format!("--sysroot . --daemon {address}"));
    Ok(pane)
}

#[test]
fn a_daemons_links_are_ranked_searched_and_opened() {
    let daemon = serve("200");
    let pane = need!(top_of(&daemon.address));
    let sickest = pane.wait_for("leaf1:16 spine2:1 2xHDR warning width-reduced");
    assert!(sickest.contains(&format!("simulated fabric from {}", daemon.address)), "{sickest}");
    assert!(
        sickest.contains("The sickest of 305 links.") && sickest.ends_with("1-18 of 200\n"),
        "{sickest}"
    );

    pane.press("3");
    let shares = |screen: &str| -> Vec<u32> {
        let share =
            |row: &str| row.split(' ').find_map(|word| word.strip_suffix('%')?.parse().ok());
        screen.lines().skip(4).filter_map(share).collect()
    };
    let busiest =
        shares(&pane.wait_until(|screen| screen.contains("↓Use") && shares(screen).len() == 18));
    assert!(busiest.is_sorted_by(|a, b| a >= b) && busiest[0] > busiest[17], "{busiest:?}");

    // It is healthy and last by name, so only the daemon's search can have found it.
    pane.press("4 /");
    pane.write("NODE200");
    pane.wait_for_rows(&["node200 mlx5_0:1 leaf15:4 4xHDR ok", "1 link."]);
    pane.press("Escape");
    pane.wait_for("of 305 links");
    pane.press("/");
    pane.write("leaf1:16");
    pane.wait_for_rows(&["leaf1:16 spine2:1", "1 link."]);
    pane.press("Enter Enter");
    let open = pane.wait_for("[link.width-reduced]");
    assert!(open.contains("To spine2 port 1, GUID 0x") && open.contains("\nFix "), "{open}");
}

#[test]
fn a_lost_daemon_is_said_and_found_again() {
    let mut daemon = serve("8");
    let pane = need!(top_of(&daemon.address));
    pane.wait_for("width-reduced");
    daemon.signal(Signal::STOP);
    assert!(pane.wait_for("so links are stale: no answer in 5 s.").contains("width-reduced"));
    pane.press("?");
    pane.wait_for("Reverse the order");

    daemon.signal(Signal::CONT);
    pane.wait_until(|screen| !screen.contains("stale"));
    daemon.end(Signal::TERM);
    pane.wait_for("so links are stale: connection refused.");
}

#[test]
fn a_server_that_is_no_daemon_is_named() {
    for (answer, said) in [
        ("200 OK\r\n\r\n<html>", "it is no ibscope daemon"),
        ("200 OK\r\n\r\n{\"format\": 2}", "needs a newer ibscope"),
        ("404 Not Found\r\n\r\n", "HTTP status 404"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let pane = need!(top_of(&listener.local_addr().unwrap().to_string()));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = BufReader::new(&stream).lines().map_while(Result::ok);
                request.take_while(|line| !line.is_empty()).for_each(drop);
                let _ = write!(stream, "HTTP/1.0 {answer}");
            }
        });
        pane.wait_for(said);
    }
}

#[test]
fn the_demo_fills_every_view_and_bears_any_size() {
    let pane = need!(Pane::top("--demo"));
    for (key, row, opened) in [
        ("1", "mlx5_0:1 Active 4xHDR", "Ceiling 198.7 Gb/s each way, set by the link"),
        ("2", "Share\nmlx5_0 4 125 mlx5_comp4 0 local 1 ", "Users storage-server (4711) with 1 QP"),
        ("3", "12 links.", "Back: "),
        ("4", "2xHDR warning width-reduced", "\nFix "),
        ("5", "warning irq.one-cpu mlx5_0", "$ sudo ibscope irq apply"),
    ] {
        pane.press(key);
        pane.wait_for(row);
        pane.press("Enter");
        assert!(pane.wait_for(opened).contains("in a simulated cluster"));
    }
    for (columns, lines) in [("60", "10"), ("250", "70")] {
        pane.tmux(&["resize-window", "-x", columns, "-y", lines]);
        for key in ["1", "2", "3", "4", "5"] {
            pane.press(key);
            pane.wait_for("Enter open");
            pane.press("End Enter End");
            pane.wait_for("Esc back");
        }
    }
    pane.tmux(&["resize-window", "-x", "20", "-y", "3"]);
    pane.wait_for("top needs 60x10");
}
