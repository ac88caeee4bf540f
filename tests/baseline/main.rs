//! `--baseline`, `--ignore`, `--node` and the outputs for Slurm and Nagios, run as a user runs them.

mod cabling;
mod health;
mod hosts;
mod plans;
mod scope;

use std::process::Command;

use lab::Ran;
use lab::rack::Rack;
use tempfile::TempDir;

const IBSCOPE: &str = env!("CARGO_BIN_EXE_ibscope");

/// A folder of files, in which commands run.
struct Site(TempDir);

impl Site {
    fn with(files: &[(&str, &str)]) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| site.write(name, content));
        site
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, words: &str) -> Ran {
        Ran::of(Command::new(IBSCOPE).args(words.split_whitespace()).current_dir(&self.0))
    }

    /// A host with three like adapters, as a folder with `sys/` and `proc/`.
    fn add_host(&self, name: &str) {
        self.write(&format!("{name}/proc/sys/kernel/hostname"), name);
        self.write(&format!("{name}/proc/sys/kernel/osrelease"), "6.1.0");
        for adapter in 0..3 {
            let guid = format!("0002:c903:00{:02x}:00{adapter}0", name.bytes().last().unwrap());
            for (file, content) in [
                ("node_guid", guid.as_str()),
                ("sys_image_guid", &guid),
                ("hca_type", "MT4123"),
                ("board_id", "MT_0000000223"),
                ("fw_ver", "20.39.1002"),
                ("ports/1/link_layer", "InfiniBand"),
                ("ports/1/state", "4: ACTIVE"),
                ("ports/1/rate", "200 Gb/sec (4X HDR)"),
                ("ports/1/counters/symbol_error", "0"),
                ("ports/1/counters/link_downed", "2"),
                ("ports/1/hw_counters/local_ack_timeout_err", "0"),
            ] {
                self.set(name, &format!("mlx5_{adapter}/{file}"), content);
            }
        }
    }

    fn set(&self, host: &str, file: &str, content: &str) {
        self.write(&format!("{host}/sys/class/infiniband/{file}"), &format!("{content}\n"));
    }
}

/// The rack as planned, and with a swap, a rail and four uplinks missing, and a 2X link.
fn racks() -> [Rack; 2] {
    let planned = Rack::new(8, 4);
    let mut built = planned.clone();
    built.rotate(&["gpu02 mlx5_0:1", "gpu02 mlx5_1:1"]);
    built.unplug("gpu05 mlx5_2:1");
    (25..29).for_each(|port| built.unplug(&format!("leaf3:{port}")));
    built.set_rate("leaf4:7", "2xHDR");
    [planned, built]
}
