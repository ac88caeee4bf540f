//! Managers on the simulated subnet, on virtual time.

mod administration;
mod changes;
mod chaos;
mod election;
mod soundness;
mod start;
mod world;
