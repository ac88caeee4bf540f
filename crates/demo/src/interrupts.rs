//! The demo hosts' interrupts and queue pairs. On node07 one CPU serves every interrupt.

use model::irq::{Adapter, Busiest, Cpus, Interrupts, Irq, Irqbalance};
use model::qp::{Cq, CqSource, QueuePair, join_vectors_and_irqs};
use model::{CpuSet, Host, PortNum};

const DEVICE: &str = "mlx5_0";
const VECTORS: u32 = 16;
const FIRST_IRQ: u32 = 120;
/// A storage server's connections, each with a CQ on a vector of its own.
const CONNECTIONS: u32 = 4;

pub fn add(host: &mut Host) {
    let pci = host.devices.get(DEVICE).and_then(|device| device.pci);
    let is_faulty = host.name.as_deref() == Some("node07");
    let irq = |vector: Option<u32>| {
        let cpu = vector.filter(|_| !is_faulty).unwrap_or(0);
        let per_second = match vector {
            Some(vector @ 1..=CONNECTIONS) => 21_000 + 900 * u64::from(vector),
            _ => 2,
        };
        let count = per_second * 86_400;
        let name = vector.map_or("async0".into(), |vector| format!("comp{vector}"));
        Irq {
            number: FIRST_IRQ + vector.map_or(0, |vector| vector + 1),
            name: format!("mlx5_{name}{}", pci.map(|at| format!("@pci:{at}")).unwrap_or_default())
                .into(),
            control: vector.is_none(),
            vector,
            count,
            busiest: Some(Busiest { cpu, count }),
            per_second: Some(per_second),
            allowed: Some(CpuSet::from_iter([cpu])),
            effective: Some(CpuSet::from_iter([cpu])),
        }
    };
    let interrupts = Interrupts {
        cpus: Cpus { online: (0..32).collect(), ..Cpus::default() },
        adapters: vec![Adapter {
            device: Some(DEVICE.into()),
            netdevs: vec!["ib0".into()],
            pci,
            driver: Some("mlx5".into()),
            numa_node: Some(0),
            local_cpus: Some((0..16).collect()),
            irqs: (0..VECTORS).map(Some).chain([None]).map(irq).collect(),
        }],
        irqbalance: Some(Irqbalance::NotRunning),
    };

    let mut queue_pairs = queue_pairs();
    join_vectors_and_irqs(&mut queue_pairs, &interrupts);
    host.interrupts = Some(interrupts);
    host.queue_pairs = Some(queue_pairs);
}

fn queue_pairs() -> Vec<QueuePair> {
    let on_vector = |vector: u32, qpn, kind: &str| {
        let irq = Some(FIRST_IRQ + 1 + vector);
        let cq = Cq { cqn: Some(vector + 1), irq, source: Some(CqSource::Kernel), ..Cq::default() };
        QueuePair {
            device: DEVICE.into(),
            port: Some(PortNum(1)),
            qpn,
            kind: Some(kind.into()),
            state: Some("RTS".into()),
            send_cq: cq.clone(),
            recv_cq: cq,
            ..QueuePair::default()
        }
    };
    let management = QueuePair { module: Some("ib_core".into()), ..on_vector(0, 1, "GSI") };
    let connections = (1..=CONNECTIONS).map(|vector| QueuePair {
        pid: Some(4711),
        process: Some("storage-server".into()),
        ..on_vector(vector, 300 + vector, "RC")
    });
    [management].into_iter().chain(connections).collect()
}
