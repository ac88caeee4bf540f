//! What `ibscope run` tells the shim, through the environment.

use core::ops::RangeInclusive;

/// Empty to record only; `all`; a list; or a list for each device, as in `mlx5_0=0-3;mlx5_1=4,5`.
pub const VECTORS: &str = "IBSCOPE_VECTORS";

/// `DESCRIPTOR:INODE` of an anonymous file of counters, by which a run's processes take turns.
pub const TURNS: &str = "IBSCOPE_TURNS";
pub const TURNS_SIZE: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vectors<'a> {
    All,
    List(List<'a>),
}

impl<'a> Vectors<'a> {
    /// What the value of [`VECTORS`] asks of a device; `None` leaves the choice to the program.
    pub fn of_device(setting: &'a str, device: &str) -> Option<Self> {
        let chosen = setting.split(';').find_map(|part| match part.split_once('=') {
            Some((name, list)) => (name == device).then_some(list),
            None => Some(part),
        })?;
        if chosen == "all" { Some(Self::All) } else { List::parse(chosen).map(Self::List) }
    }
}

/// Vectors in the order given, such as `4-7,0`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct List<'a>(&'a str);

impl<'a> List<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        text.split(',').all(|part| run(part).is_some()).then_some(Self(text))
    }

    pub fn iter(self) -> impl Iterator<Item = u32> + Clone + 'a {
        self.0.split(',').filter_map(run).flatten().map(u32::from)
    }
}

fn run(text: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|run| !run.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_its_order() {
        assert!(List::parse("4-6, 0").unwrap().iter().eq([4, 5, 6, 0]));
        for wrong in ["", "3-1", "1,,2", "-1", "two", "65536"] {
            assert_eq!(List::parse(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn each_device_can_have_its_own_list() {
        let list = |text| List::parse(text).map(Vectors::List);
        assert_eq!(Vectors::of_device("mlx5_0=0-3;mlx5_1=4", "mlx5_1"), list("4"));
        assert_eq!(Vectors::of_device("mlx5_0=0-3;mlx5_1=4", "mlx5_10"), None);
        assert_eq!(Vectors::of_device("2", "rxe0"), list("2"));
        assert_eq!(Vectors::of_device("all", "rxe0"), Some(Vectors::All));
        assert_eq!(Vectors::of_device("", "rxe0"), None);
    }
}
