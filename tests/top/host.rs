//! The host's views, on a constructed tree that the test changes while `top` watches it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use lab::need;
use model::text::shell_word;

use crate::pane::Pane;

#[path = "../interrupts/tree.rs"]
mod interrupts;

const PORT: &str = "sys/class/infiniband/mlx5_0/ports/1";

/// One EDR port, and 30 IRQs from 100 on, of which the last is on the other NUMA node.
pub struct Tree(interrupts::Tree);

impl Tree {
    pub fn new() -> Self {
        let mut tree = interrupts::Tree::new("mlx5_0", "mlx5_core");
        for vector in 0..30 {
            let name = format!("mlx5_comp{vector}@pci:{}", interrupts::ADDRESS);
            tree.irq(100 + vector, &name, if vector == 29 { 7 } else { vector % 4 }, 5);
        }
        tree.write("proc/sys/kernel/hostname", "n1\x1b]2;owned\x07");
        for (file, value) in [
            ("state", "4: ACTIVE"),
            ("link_layer", "InfiniBand"),
            ("rate", "100 Gb/sec (4X EDR)"),
            ("counters/port_xmit_data", "0"),
            ("counters/symbol_error", "65535"),
            ("counters/link_downed", "3"),
        ] {
            tree.write(&format!("{PORT}/{file}"), value);
        }
        Self(tree)
    }

    pub fn flag(&self) -> String {
        format!("--sysroot {}", shell_word(self.0.path().to_str().unwrap()))
    }

    fn at(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    /// No reader sees half of it.
    fn replace(&self, file: &str, content: &str) {
        let draft = tempfile::NamedTempFile::new_in(self.0.path()).unwrap();
        std::fs::write(&draft, content).unwrap();
        draft.persist(self.at(file)).unwrap();
    }
}

/// Runs `watch` while `count` is told, every millisecond, how many seconds have passed.
fn while_counting(count: impl Fn(f64) + Sync, watch: impl FnOnce()) {
    let (start, (alive, ended)) = (Instant::now(), std::sync::mpsc::channel::<()>());
    let count = &count;
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let is_watched = || ended.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty);
            while is_watched() {
                count(start.elapsed().as_secs_f64());
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        let _alive = alive;
        watch();
    });
}

/// The number in a column of the first row.
fn figure(screen: &str, column: usize) -> Option<f64> {
    screen.lines().nth(4)?.split(' ').nth(column)?.replace([',', '%'], "").parse().ok()
}

#[test]
fn a_ports_throughput_is_shown_against_its_ceiling() {
    let tree = Tree::new();
    let pane = need!(Pane::top(&tree.flag()));
    // No received data is counted, so that stays unknown.
    pane.wait_for("mlx5_0:1 Active 4xEDR 0 ? 99.4 0% ");

    let words_a_second = 50e9 / 8.0 / 4.0;
    let send = |seconds: f64| {
        let words = (seconds * words_a_second) as u64;
        tree.replace(&format!("{PORT}/counters/port_xmit_data"), &words.to_string());
    };
    while_counting(send, || {
        let is_near_50 =
            |screen: &str, column| figure(screen, column).is_some_and(|it| (it - 50.0).abs() < 1.5);
        pane.wait_until(|screen| is_near_50(screen, 3) && is_near_50(screen, 6));
    });

    pane.press("Enter");
    pane.wait_for("Errors SymbolErrorCounter at least 65,535, LinkDownedCounter 3\n");
    pane.press("Enter");
    tree.replace(&format!("{PORT}/state"), "1: DOWN");
    pane.wait_for("mlx5_0:1 Down - 0 ? ? ? ");
}

#[test]
fn a_driver_without_standard_counters_has_its_own_read() {
    let tree = Tree::new();
    std::fs::remove_dir_all(tree.at(&format!("{PORT}/counters"))).unwrap();
    let received = format!("{PORT}/hw_counters/rx_bytes");
    tree.0.write(&received, "0");
    let pane = need!(Pane::top(&tree.flag()));
    while_counting(
        |seconds| tree.replace(&received, &((seconds * 1e9) as u64).to_string()),
        || {
            pane.wait_until(|screen| {
                figure(screen, 4).is_some_and(|gbps| (gbps - 8.0).abs() < 0.3)
            });
        },
    );
}

#[test]
fn the_busiest_irq_comes_first_and_a_move_is_seen() {
    let tree = Tree::new();
    let pane = need!(Pane::top(&format!("{} --view interrupts", tree.flag())));
    pane.wait_for("30 IRQs, all quiet.");
    let quiet = std::fs::read_to_string(tree.at("proc/interrupts")).unwrap();
    let interrupt = |seconds: f64| {
        let busy = format!("112: {:10}", 5 + (seconds * 40_000.0) as u64);
        tree.replace("proc/interrupts", &quiet.replace(&format!("112: {:10}", 5), &busy));
    };
    while_counting(interrupt, || {
        pane.wait_for_rows(&["mlx5_0 12 112 mlx5_comp12 0 local ? "]);
        pane.wait_until(|screen| figure(screen, 7).is_some_and(|it| (it - 40e3).abs() < 1.5e3));
        tree.replace("proc/irq/112/smp_affinity", "40");
        pane.wait_for_rows(&["mlx5_0 12 112 mlx5_comp12 6 remote ? "]);
    });
}

#[test]
fn rows_are_sorted_filtered_scrolled_and_opened() {
    let tree = Tree::new();
    let pane = need!(Pane::top(&tree.flag()));
    pane.press("2 Right Right Right");
    assert!(pane.wait_for_rows(&["mlx5_0 29 ", "mlx5_0 28 "]).contains("↓Vector"));
    pane.press("r");
    pane.wait_for_rows(&["mlx5_0 0 ", "mlx5_0 1 ", "mlx5_0 2 "]);
    pane.press("End");
    pane.wait_for("13-30 of 30\n");
    pane.press("Up Enter");
    pane.wait_for("IRQ 128, mlx5_comp28@pci:0000:3b:00.0\nAdapter mlx5_0, NUMA node 0");

    pane.press("Enter /");
    pane.write("REMOTE comp2");
    pane.wait_for_rows(&["mlx5_0 29 129 mlx5_comp29 7 remote", "30 IRQs"]);
    // While a filter is typed, q is a letter.
    pane.press("q");
    pane.wait_for("Nothing matches the filter.");
    pane.press("Escape");
    pane.wait_for_rows(&["mlx5_0 0 "]);
    pane.press("3");
    pane.wait_for("ibscope top --daemon");
}

#[test]
fn a_hosts_name_stays_text() {
    let tree = Tree::new();
    let pane = need!(Pane::top(&tree.flag()));
    pane.wait_for("ibscope top n1\u{fffd}]2;owned\u{fffd}");
    assert_ne!(pane.get("pane_title"), "owned");
}
