//! What the user may choose.

use model::PortNum;

use crate::launcher::Launcher;

#[derive(Debug, Clone)]
pub struct Options {
    pub launcher: Launcher,
    /// Also read, send and a sweep of sizes.
    pub all: bool,
    pub gpu: bool,
    /// Empty for all.
    pub devices: Vec<String>,
    pub port: Option<PortNum>,
    pub message_bytes: Option<u32>,
    pub queue_pairs: Option<u32>,
    /// How long each test sends.
    pub seconds: u64,
    /// How many more seconds a command may take.
    pub timeout: u64,
    /// The most shells that are open at once. At least 2.
    pub fanout: usize,
    /// A result is slow if it is more than this share below the usual one.
    pub tolerance: f64,
    /// For both ends of every test.
    pub perftest_arguments: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            launcher: Launcher::Ssh,
            all: false,
            gpu: false,
            devices: Vec::new(),
            port: None,
            message_bytes: None,
            queue_pairs: None,
            seconds: 5,
            timeout: 30,
            fanout: 64,
            tolerance: 0.1,
            perftest_arguments: Vec::new(),
        }
    }
}

impl Options {
    /// The seconds after which a command is ended on its own host.
    pub fn limit(&self) -> u64 {
        self.seconds + self.timeout
    }

    /// The same for the shell that starts the commands.
    pub(crate) fn shell_limit(&self) -> u64 {
        (10 * self.limit()).max(120)
    }
}
