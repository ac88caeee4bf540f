//! The engine, held to a checker that shares no code with it.

mod checker;
mod fabrics;
mod random;
mod trees;

use ibscope_routing::{Routes, Scope, Update, Verdict};
use model::Fabric;
use model::fabric::Graph;

fn compute(fabric: &Fabric) -> Routes {
    Routes::compute(fabric, &Graph::of(fabric))
}

fn repair(routes: &mut Routes, fabric: &Fabric) -> Update {
    routes.repair(fabric, &Graph::of(fabric))
}

fn judge(routes: &Routes, fabric: &Fabric) -> Verdict {
    routes.judge(fabric, &Graph::of(fabric), &Scope::default())
}

fn tables(routes: &Routes, fabric: &Fabric) -> checker::Tables {
    fabric.iter().map(|(id, _)| routes.ports(id).unwrap_or_default().to_vec()).collect()
}
