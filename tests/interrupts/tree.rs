//! A constructed host: 8 CPUs in two NUMA nodes, with one adapter on node 0. The tests of `top` use
//! it too.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use model::CpuSet;

pub const ADDRESS: &str = "0000:3b:00.0";

pub struct Tree {
    folder: tempfile::TempDir,
    interrupts: String,
}

impl Tree {
    pub fn new(device: &str, driver: &str) -> Self {
        let heading: String = (0..8).map(|cpu| format!("       CPU{cpu}")).collect();
        let interrupts = format!("{heading}\n  0: 9 0 0 0 0 0 0 0  IO-APIC   2-edge      timer\n");
        let tree = Self { folder: tempfile::tempdir().unwrap(), interrupts };
        let function = format!("sys/bus/pci/devices/{ADDRESS}");
        tree.write(&format!("{function}/numa_node"), "0");
        tree.write(&format!("{function}/local_cpulist"), "0-3");
        tree.write("sys/devices/system/node/node0/cpulist", "0-3");
        tree.write("sys/devices/system/node/node1/cpulist", "4-7");
        tree.write("proc/uptime", "1000.00 900.00");
        tree.write("proc/1/comm", "systemd");
        symlink(format!("../../drivers/{driver}"), tree.at(&format!("{function}/driver"))).unwrap();
        let link = tree.at(&format!("sys/class/infiniband/{device}/device"));
        symlink(format!("../../../bus/pci/devices/{ADDRESS}"), link).unwrap();
        tree
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    fn at(&self, relative: &str) -> PathBuf {
        let path = self.path().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, relative: &str, content: &str) {
        fs::write(self.at(relative), format!("{content}\n")).unwrap();
    }

    /// One of the adapter's IRQs, pinned to `cpu`. As on old kernels, its row has no MSI-X index.
    pub fn irq(&mut self, number: u32, name: &str, cpu: u32, count: u64) {
        let counts: String =
            (0..8).map(|at| format!(" {:10}", count * u64::from(at == cpu))).collect();
        self.interrupts += &format!("{number}:{counts}  IR-PCI-MSI-edge      {name}\n");
        self.write("proc/interrupts", &self.interrupts);
        self.write(&format!("sys/bus/pci/devices/{ADDRESS}/msi_irqs/{number}"), "msix");
        for file in ["smp_affinity", "effective_affinity"] {
            self.write(&format!("proc/irq/{number}/{file}"), &CpuSet::from_iter([cpu]).to_mask());
        }
    }
}
