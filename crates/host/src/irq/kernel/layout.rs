//! Where the fields that the walk follows lie in this kernel. No offset is known beforehand.

use super::Obstacle;
use super::btf::{Btf, Field};
use crate::Root;

pub struct Layout {
    pub xarray_head: Field,
    pub node_slots: Field,
    pub device_name: Field,
    pub device_driver: Field,
    /// A pointer to the device's tables of resources.
    pub device_tables: Field,
    /// Where the xarray of queue pairs lies among those.
    pub qp_table: u64,
    /// The entry that the table points at, inside the QP.
    pub qp_entry: Field,
    pub qp_number: Field,
    pub qp_port: Field,
    pub qp_cqs: [Field; 2],
    pub cq_device: Field,
    pub cq_number: Field,
    /// Those drivers that keep a CQ's IRQ, and whose types are at hand.
    pub drivers: Vec<Driver>,
}

pub struct Driver {
    pub module: &'static str,
    /// Its value in `enum rdma_driver_id`.
    pub id: u64,
    /// The `ib_cq` inside the driver's own CQ, which holds the next two.
    pub core: Field,
    pub irq: Field,
    /// Rises with each completion event.
    pub arm_sequence: Field,
    pub first_arm_sequence: u32,
}

/// The module, its id, its CQ, the CQ's IRQ, and the first value of `arm_sn`.
const DRIVERS: [(&str, &str, &str, &str, u32); 2] = [
    ("mlx4_ib", "RDMA_DRIVER_MLX4", "mlx4_ib_cq", "mcq.irq", 1),
    ("mlx5_ib", "RDMA_DRIVER_MLX5", "mlx5_ib_cq", "mcq.irqn", 0),
];

impl Layout {
    pub fn read(root: &Root) -> Result<Self, Obstacle> {
        let folder = root.dir("sys/kernel/btf");
        let vmlinux = folder.bytes("vmlinux").and_then(|bytes| Btf::parse(bytes, None));
        let vmlinux = vmlinux.ok_or(Obstacle::NoTypes("the kernel"))?;
        let of_module = |name| Btf::parse(folder.bytes(name)?, Some(&vmlinux));
        // What is built into the kernel has its types in vmlinux, and no `initstate`.
        let is_built_in = |name| !root.dir("sys/module").dir(name).has("initstate");

        let module = of_module("ib_core");
        let core = module.as_ref().or(is_built_in("ib_core").then_some(&vmlinux));
        let core = core.ok_or(Obstacle::NoTypes("ib_core"))?;
        let drivers =
            DRIVERS.into_iter().filter_map(|(module, id, cq, irq, first_arm_sequence)| {
                let own = of_module(module);
                let types = own.as_ref().or(is_built_in(module).then_some(&vmlinux))?;
                Some(Driver {
                    module,
                    id: core.constant("rdma_driver_id", id)?,
                    core: types.field(cq, "ibcq")?,
                    irq: types.field(cq, irq)?,
                    arm_sequence: types.field(cq, "mcq.arm_sn")?,
                    first_arm_sequence,
                })
            });
        Self::of_core(core, drivers.collect())
    }

    fn of_core(types: &Btf, drivers: Vec<Driver>) -> Result<Self, Obstacle> {
        let field = |of, path| {
            types.field(of, path).ok_or_else(|| Obstacle::Changed(format!("{of}.{path}")))
        };
        let qp_table = || {
            let table = types.constant("rdma_restrack_type", "RDMA_RESTRACK_QP")?;
            let start = table.checked_mul(types.size_of("rdma_restrack_root")?)?;
            start.checked_add(types.field("rdma_restrack_root", "xa")?.offset)
        };
        Ok(Self {
            xarray_head: field("xarray", "xa_head")?,
            node_slots: field("xa_node", "slots")?,
            device_name: field("ib_device", "name")?,
            device_driver: field("ib_device", "ops.driver_id")?,
            device_tables: field("ib_device", "res")?,
            qp_table: qp_table().ok_or_else(|| Obstacle::Changed("rdma_restrack_root".into()))?,
            qp_entry: field("ib_qp", "res")?,
            qp_number: field("ib_qp", "qp_num")?,
            qp_port: field("ib_qp", "port")?,
            qp_cqs: [field("ib_qp", "send_cq")?, field("ib_qp", "recv_cq")?],
            cq_device: field("ib_cq", "device")?,
            cq_number: field("ib_cq", "res.id")?,
            drivers,
        })
    }
}
