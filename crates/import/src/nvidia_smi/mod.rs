//! `nvidia-smi topo -m` and `nvidia-smi -q`.

pub mod matrix;
pub mod query;
