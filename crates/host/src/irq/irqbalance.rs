//! Whether irqbalance runs, and which of the adapters' IRQs it has been told to leave alone.

use model::irq::{Adapter, Irq, Irqbalance};

use crate::Root;

/// `None` where the host's processes cannot be seen: in most saved trees, and under `hidepid`.
pub fn read(root: &Root, adapters: &[Adapter]) -> Option<Irqbalance> {
    let proc = root.dir("proc");
    let mut processes = proc.children().into_iter().filter(|(name, _)| name.parse::<u32>().is_ok());
    match processes.find(|(_, dir)| dir.string("comm").as_deref() == Some("irqbalance")) {
        Some((_, dir)) => Some(running(root, &dir.string("cmdline").unwrap_or_default(), adapters)),
        None => proc.has("1/comm").then_some(Irqbalance::NotRunning),
    }
}

fn running(root: &Root, command_line: &str, adapters: &[Adapter]) -> Irqbalance {
    let words: Vec<&str> = command_line.split(['\0', '=']).collect();
    let values = |long: &str, short: &str| -> Vec<&str> {
        let value = |(at, word): (usize, &&'_ str)| match *word {
            word if word == long || word == short => words.get(at + 1).copied(),
            _ => words[at].strip_prefix(short),
        };
        words.iter().enumerate().filter_map(value).collect()
    };
    let (numbers, modules) = (values("--banirq", "-i"), values("--banmod", "-m"));
    let is_banned = |adapter: &Adapter, irq: &Irq| {
        // The option must be part of the IRQ's name or of the PCI driver's, which `mlx5_ib` is not.
        let function = adapter.pci.map(|pci| root.dir(format!("sys/bus/pci/devices/{pci}")));
        let driver = function.and_then(|function| function.link_name("driver")).or_else(|| {
            let family = adapter.driver.as_ref().filter(|family| family.starts_with("mlx"))?;
            Some(format!("{family}_core").into())
        });
        let is_meant = |module: &&str| {
            irq.name.contains(module) || driver.as_ref().is_some_and(|it| it.contains(module))
        };
        numbers.iter().any(|number| number.parse() == Ok(irq.number))
            || modules.iter().any(is_meant)
    };
    let banned = adapters.iter().flat_map(|adapter| {
        adapter.irqs.iter().filter(|irq| is_banned(adapter, irq)).map(|irq| irq.number)
    });
    Irqbalance::Running {
        banned: banned.collect(),
        policy_script: !values("--policyscript", "-l").is_empty(),
    }
}
