//! A snapshot whose counters hold only what has risen since an earlier one.

use std::collections::HashMap;

use crate::roce::counters::Counts;
use crate::{Counters, Gap, Host, PortCounters, Rise, Snapshot};

impl Snapshot {
    /// Counts that the earlier snapshot lacks are of unknown age. They become zero, with a gap.
    pub fn keep_only_rise(&mut self, earlier: &Self, seconds: f64) {
        let mut is_partly_new = false;
        let mut rise = |now: &mut PortCounters, then: Option<&PortCounters>| {
            is_partly_new |= then.is_none();
            let counts = then.map(|then| risen(&now.totals, &then.totals));
            now.rise = counts.map(|counts| Rise { seconds, counts });
            now.totals = Counters::zeros(now.totals.known());
        };
        let hosts: HashMap<_, _> = earlier.hosts.iter().map(|host| (&host.name, host)).collect();
        self.hosts = self.hosts.drain(..).flat_map(Host::unfold).collect();
        for host in &mut self.hosts {
            // Counters start again with the host, and a link that comes up raises some.
            let before = hosts.get(&host.name).filter(|before| {
                let uptimes = host.system.uptime_seconds.zip(before.system.uptime_seconds);
                uptimes.is_none_or(|(now, then)| now >= then && now as f64 >= seconds.floor())
            });
            for (name, it) in &mut host.interfaces {
                let then = before.and_then(|host| host.interfaces.get(name)?.statistics.as_ref());
                it.pfc = it.lossless();
                it.statistics_rise = driver_rise(it.statistics.take(), then);
                it.statistics_seconds = Some(seconds);
            }
            // What was logged before the last run has been judged.
            let judged = before.and_then(|host| host.counted_at);
            if let Some(faults) = &mut host.kernel_log {
                faults.retain(|it| it.last_seconds.is_none() || it.last_seconds > judged);
            }
            for (name, device) in &mut host.devices {
                for (number, port) in &mut device.ports {
                    let then = before.and_then(|host| host.devices.get(name)?.ports.get(number));
                    let counted = then.and_then(|port| port.hw_counters.as_ref());
                    port.hw_counters_rise = driver_rise(port.hw_counters.take(), counted);
                    port.hw_counters_rise.iter_mut().for_each(|rise| rise.retain(|_, n| *n > 0));
                    port.hw_counters_seconds = Some(seconds);
                    if let Some(now) = &mut port.counters {
                        rise(now, then.and_then(|port| port.counters.as_ref()));
                    }
                }
            }
        }
        let ports = earlier.fabric.iter().flat_map(|fabric| {
            fabric.ports().filter_map(|(id, port)| fabric.end(id).key().zip(port.counters.as_ref()))
        });
        let ports: HashMap<_, _> = ports.map(|(key, it)| ((key.guid, key.port), &**it)).collect();
        for node in self.fabric.iter_mut().flat_map(|fabric| &mut fabric.nodes) {
            for port in &mut node.ports {
                let then = node.guid.or(port.guid).and_then(|it| ports.get(&(it, port.number)));
                port.counters.iter_mut().for_each(|now| rise(now, then.copied()));
            }
        }
        if is_partly_new {
            self.gaps.push(Gap::new(
                "Whether some error counters rose",
                "this is their first reading, or the first since the host started",
                "The next run with --since-last judges them.",
            ));
        }
    }
}

/// A counter that has fallen was cleared, so all that it holds is new.
fn risen(now: &Counters, then: &Counters) -> Counters {
    let mut counts = now.only(then.known() - now.saturated());
    counts.update(&now.since(then));
    counts
}

fn driver_rise(now: Option<Counts>, then: Option<&Counts>) -> Option<Counts> {
    let then = then?;
    let rises = now?.into_iter().filter_map(|(name, count)| {
        let rise = count.checked_sub(*then.get(&name)?).unwrap_or(count);
        Some((name, rise))
    });
    Some(rises.collect())
}
