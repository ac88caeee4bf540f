//! An 80x24 terminal with a shell in it, in a tmux server of its own.

use std::process::Command;
use std::time::{Duration, Instant};

use lab::{Missing, Ran};
use model::text::shell_word;
use tempfile::TempDir;

pub struct Pane {
    folder: TempDir,
}

impl Pane {
    pub fn open() -> Result<Self, Missing> {
        lab::tool("tmux")?;
        let pane = Self { folder: tempfile::tempdir().unwrap() };
        let shell = "ulimit -c 0; PS1='$ ' ENV= exec sh -i";
        pane.tmux(&[
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "sh",
            "-c",
            shell,
        ]);
        pane.wait_for("$");
        Ok(pane)
    }

    pub fn top(arguments: &str) -> Result<Self, Missing> {
        let pane = Self::open()?;
        pane.start_top(arguments);
        Ok(pane)
    }

    pub fn start_top(&self, arguments: &str) {
        self.run(&format!("{} top --interval 0.2 {arguments}", shell_word(crate::IBSCOPE)));
        self.wait_for("5 Findings");
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        Ran::of(self.command().args(arguments)).success().stdout
    }

    fn command(&self) -> Command {
        let mut tmux = lab::tool("tmux").unwrap();
        tmux.arg("-uS").arg(self.folder.path().join("socket")).current_dir(&self.folder);
        tmux.env_remove("TMUX").env("LC_ALL", "C.UTF-8");
        tmux
    }

    pub fn run(&self, line: &str) {
        self.write(line);
        self.press("Enter");
    }

    pub fn write(&self, text: &str) {
        self.tmux(&["send-keys", "-l", "--", text]);
    }

    /// Keys by tmux's names for them, with spaces between.
    pub fn press(&self, keys: &str) {
        keys.split(' ').for_each(|key| drop(self.tmux(&["send-keys", key])));
    }

    /// One of tmux's variables.
    pub fn get(&self, variable: &str) -> String {
        self.tmux(&["display-message", "-p", &format!("#{{{variable}}}")]).trim().to_owned()
    }

    /// The screen, with one space for each run of spaces, as soon as it passes the test.
    #[track_caller]
    pub fn wait_until(&self, mut holds: impl FnMut(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(60);
        let capture = || -> String {
            let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ") + "\n";
            self.tmux(&["capture-pane", "-p"]).lines().map(words).collect()
        };
        loop {
            let screen = capture();
            if holds(&screen) {
                // That frame may have been half drawn.
                std::thread::sleep(Duration::from_millis(100));
                return Some(capture()).filter(|later| holds(later)).unwrap_or(screen);
            }
            assert!(Instant::now() < deadline, "waited in vain; the screen shows:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(|screen| screen.contains(text))
    }

    /// Waits until the table's first rows start with these.
    #[track_caller]
    pub fn wait_for_rows(&self, starts: &[&str]) -> String {
        self.wait_until(|screen| {
            screen.lines().skip(4).zip(starts).all(|(row, start)| row.starts_with(start))
        })
    }
}

impl Drop for Pane {
    fn drop(&mut self) {
        // A failure here must not hide the test's own.
        let _ = self.command().arg("kill-server").output();
    }
}
