//! Whether irqbalance runs, and which of the adapters' IRQs it has been told to leave alone.

use model::irq::{Adapter, Irq, Irqbalance};

use crate::Root;

/// `None` where the host's processes cannot be seen: in most saved trees, and under `hidepid`.
pub fn read(root: &Root, adapters: &[Adapter]) -> Option<Irqbalance> {
    let proc = root.dir("proc");
    let mut processes = proc.children().into_iter().filter(|(name, _)| name.parse::<u32>().is_ok());
    match processes.find(|(_, dir)| dir.string("comm").as_deref() == Some("irqbalance")) {
        Some((_, dir)) => Some(running(&dir.string("cmdline").unwrap_or_default(), adapters)),
        None => proc.has("1/comm").then_some(Irqbalance::NotRunning),
    }
}

fn running(command_line: &str, adapters: &[Adapter]) -> Irqbalance {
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
        // Depending on its version, irqbalance matches a module with the IRQ's name or its driver.
        let driver = adapter.driver.as_deref();
        let is_meant = |module: &&str| {
            irq.name.contains(module) || driver.is_some_and(|driver| module.starts_with(driver))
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
