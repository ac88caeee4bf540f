//! The adapters' temperatures from hwmon, and their faults from the kernel's log.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;

use import::kernel_log::Log;
use model::health::{LoggedFault, Sensor};
use model::{Gap, Host};

use crate::{Root, SysDir};

/// The kernel refuses a read into less room than its longest record.
const MAX_RECORD: usize = 8192;

/// Adds to a host whose hardware has been read.
pub fn read(root: &Root, host: &mut Host) {
    for (name, device) in host.devices.iter_mut().filter(|(_, it)| it.software.is_none()) {
        let monitors = root.dir(format!("sys/class/infiniband/{name}/device/hwmon")).children();
        let found = Vec::from_iter(monitors.iter().flat_map(|(_, monitor)| sensors(monitor)));
        device.sensors = Some(found).filter(|found| !found.is_empty());
    }

    // A card that has left the bus leaves only its driver behind.
    let has_driver = ["mlx4_core", "mlx5_core"].iter().any(|it| root.dir("sys/module").has(it));
    if !root.is_live() || (host.devices.is_empty() && !has_driver) {
        return;
    }
    match logged_faults() {
        Ok(faults) => host.kernel_log = Some(faults),
        Err(error) => {
            let how = match error.kind() {
                io::ErrorKind::PermissionDenied => "Run this again with sudo.",
                _ => "Give the output of `sudo dmesg`.",
            };
            let why = format!("/dev/kmsg cannot be read ({})", error.kind());
            host.gaps.push(Gap::new("The kernel's log", why, how));
        }
    }
}

fn sensors(monitor: &SysDir) -> Vec<Sensor> {
    let sensor = |(file, _): (String, SysDir)| {
        let channel = file.strip_suffix("_input").filter(|it| it.starts_with("temp"))?;
        let celsius =
            |what| Some(f64::from(monitor.parse::<i32>(&format!("{channel}_{what}"))?) / 1e3);
        Some(Sensor {
            name: monitor.text(&format!("{channel}_label")).unwrap_or_else(|| channel.into()),
            // The sensor of a cage that is empty, or holds a copper cable, reads 0.
            celsius: celsius("input").filter(|it| *it != 0.0)?,
            highest: celsius("highest"),
            critical: celsius("crit").filter(|it| *it > 0.0),
        })
    };
    monitor.children().into_iter().filter_map(sensor).collect()
}

/// Each reader of `/dev/kmsg` has its own place in the log, so this takes nothing from others.
fn logged_faults() -> io::Result<Vec<LoggedFault>> {
    let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open("/dev/kmsg")?;
    let (mut log, mut record) = (Log::default(), vec![0; MAX_RECORD]);
    loop {
        match file.read(&mut record) {
            Ok(0) => break,
            Ok(length) => log.take_kmsg(&String::from_utf8_lossy(&record[..length])),
            Err(error) => match error.kind() {
                io::ErrorKind::WouldBlock => break,
                // The kernel has overwritten the record, and goes on with the oldest that it has.
                io::ErrorKind::BrokenPipe | io::ErrorKind::Interrupted => {}
                _ => return Err(error),
            },
        }
    }
    Ok(log.into_faults())
}
