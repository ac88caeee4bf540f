//! Matches a record against a query, component by component.

/// The bits that a component mask selects, given each component's width.
pub struct Filter {
    /// The places of bytes, with the selected bits and their wanted values.
    bytes: Vec<(usize, u8, u8)>,
}

impl Filter {
    pub fn new(widths: impl IntoIterator<Item = u16>, mask: u64, query: &[u8]) -> Self {
        let (mut selected, mut start) = (Vec::<u8>::new(), 0);
        for (component, width) in widths.into_iter().map(usize::from).enumerate() {
            selected.resize((start + width).div_ceil(8), 0);
            if mask >> component & 1 == 1 {
                (start..start + width).for_each(|bit| selected[bit / 8] |= 0x80 >> (bit % 8));
            }
            start += width;
        }
        let bytes = selected.into_iter().enumerate().filter(|(_, bits)| *bits != 0);
        let wanted = |place: usize| query.get(place).copied().unwrap_or(0);
        Self { bytes: bytes.map(|(place, bits)| (place, bits, wanted(place) & bits)).collect() }
    }

    pub fn takes(&self, record: &[u8]) -> bool {
        self.bytes.iter().all(|(place, bits, wanted)| record[*place] & bits == *wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_selected_bits_count() {
        let filter = Filter::new([4, 8, 4], 0b010, &[0x1a, 0xb2]);
        assert!(filter.takes(&[0xfa, 0xbf]));
        assert!(!filter.takes(&[0x1a, 0xc2]) && !filter.takes(&[0x1b, 0xb2]));
    }
}
