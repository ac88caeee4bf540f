//! What each driver calls its interrupts.

use model::PciAddress;

/// How an IRQ's completion vector is found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Control,
    Vector(u32),
    /// Completions, on a vector that the name does not give.
    Completions,
    /// mlx4 before Linux 4.2, whose MSI-X table had another order. Only port 1's vectors are sure.
    OldMlx4(Option<u32>),
    /// irdma in Linux 6.1, whose names hold no number. Its vectors lie in order in the MSI-X table.
    InTableOrder,
    /// `ens1-3`: Ethernet has renamed an IRQ that RDMA uses too.
    Ring(u32),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Name<'a> {
    /// Absent for a ring, since several drivers name theirs alike.
    pub driver: Option<&'static str>,
    pub purpose: Purpose,
    /// The RDMA device or, for a ring, the network interface.
    pub owner: Option<&'a str>,
    pub pci: Option<PciAddress>,
}

/// `None` for a name that no RDMA driver gives.
pub fn recognise(name: &str) -> Option<Name<'_>> {
    use Purpose::*;

    let (stem, place) = name.split_once('@').unwrap_or((name, ""));
    let lower = stem.to_ascii_lowercase();
    let prefix = lower.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = lower[prefix.len()..].parse::<u32>().ok();
    let vector = number.map_or(Completions, Vector);
    let first_word = stem.split([' ', '-']).next();
    let starts = |with| prefix.starts_with(with);

    let (driver, purpose, owner) = match prefix {
        "mlx5_comp" => ("mlx5", vector, None),
        "mlx5_sf_comp" | "mlx5_combined" => ("mlx5", Completions, None),
        _ if starts("mlx5_") => ("mlx5", Control, None),
        "mlx4-async" => ("mlx4", Control, None),
        // The number is the place in the MSI-X table, where events come first.
        "mlx4-" => ("mlx4", Vector(number?.checked_sub(1)?), None),
        "mlx4-ib-1-" => ("mlx4", OldMlx4(number), None),
        _ if starts("mlx4-") => ("mlx4", OldMlx4(None), None),
        "mlx4_core" => ("mlx4", Completions, None),
        _ if starts("mlx4_") => ("mlx4", Completions, first_word),
        "ib_mthca-comp" | "ib_mthca (comp)" | "ib_mthca" => ("mthca", Vector(0), None),
        _ if starts("ib_mthca") => ("mthca", Control, None),
        _ if starts("irdma-") && prefix.ends_with("ceq-") => ("irdma", vector, None),
        _ if starts("irdma-") => ("irdma", Control, None),
        "aeqceq" if number.is_none() => ("irdma", Vector(0), None),
        "ceq" if number.is_none() => ("irdma", InTableOrder, None),
        "irdma" | "i40iw" if number.is_none() => ("irdma", Control, None),
        "efa-comp" => ("efa", vector, None),
        "efa-mgmnt" => ("efa", Control, None),
        // These three choose the IRQ themselves, whatever the vector.
        "bnxt_re-nq-" | "bnxt_qplib_nq-" => ("bnxt_re", Completions, None),
        "bnxt_re-creq" | "bnxt_qplib_creq" => ("bnxt_re", Control, None),
        "hfi1_" => ("hfi1", Control, first_word),
        _ if starts("hfi1_") => ("hfi1", Completions, first_word),
        "ib_qib" => ("qib", Control, first_word),
        _ if starts("ib_qib") => {
            ("qib", if lower.contains("kctx") { Completions } else { Control }, first_word)
        }
        _ => return ring(stem, prefix, number?),
    };
    let pci = name.split(['@', '-']).find_map(|part| part.trim_start_matches("pci:").parse().ok());
    let pci = pci.or_else(|| function_on_bus(place));
    Some(Name { driver: Some(driver), purpose, owner, pci })
}

fn ring<'a>(stem: &'a str, prefix: &str, number: u32) -> Option<Name<'a>> {
    let netdev = prefix.strip_suffix('-').filter(|netdev| !netdev.contains(['-', ' ']))?;
    let owner = Some(&stem[..netdev.len()]);
    Some(Name { driver: None, purpose: Purpose::Ring(number), owner, pci: None })
}

/// `PCI Bus 0000:07`. An mlx4 card has its bus to itself, and one physical function.
fn function_on_bus(place: &str) -> Option<PciAddress> {
    format!("{}:00.0", place.to_ascii_lowercase().strip_prefix("pci bus ")?).parse().ok()
}
