//! A list that grows all night. All but its end is kept compressed, a page at a time.

use std::cell::RefCell;
use std::collections::VecDeque;

const PAGE: usize = 256;
/// The newest pages stay uncompressed, since nearly all changes and reads go there.
const OPEN_PAGES: usize = 4;
/// Under a filter, each line of a tall screen can lie on a page of its own.
const UNPACKED_PAGES: usize = 128;

/// The bytes never leave the process, so they need no version.
pub trait Record: Clone {
    fn encode(page: &[Self]) -> Vec<u8>;
    fn decode(bytes: &[u8]) -> Vec<Self>;
}

#[derive(Debug)]
pub struct Packed<T> {
    pages: Vec<Box<[u8]>>,
    open: Vec<T>,
    /// A cache of unpacked pages with their numbers, the most recently read first.
    unpacked: RefCell<VecDeque<(usize, Vec<T>)>>,
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), open: Vec::new(), unpacked: RefCell::default() }
    }
}

impl<T: Record> Packed<T> {
    pub fn len(&self) -> usize {
        self.first_open() + self.open.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<T> {
        (index < self.len()).then(|| self.at(index))
    }

    /// Panics past the end, as indexing does.
    pub fn at(&self, index: usize) -> T {
        if let Some(index) = index.checked_sub(self.first_open()) {
            return self.open[index].clone();
        }
        let (number, mut unpacked) = (index / PAGE, self.unpacked.borrow_mut());
        let known = unpacked.iter().position(|(known, _)| *known == number).and_then(|at| unpacked.remove(at));
        unpacked.truncate(UNPACKED_PAGES - 1);
        unpacked.push_front(known.unwrap_or_else(|| (number, unpack(&self.pages[number]))));
        unpacked[0].1[index % PAGE].clone()
    }

    /// Each record with its index.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, T)> + Clone {
        (0..self.len()).map(|index| (index, self.at(index)))
    }

    /// As [`slice::partition_point`].
    pub(super) fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let mut unsure = 0..self.len();
        while !unsure.is_empty() {
            let middle = unsure.start.midpoint(unsure.end);
            unsure = if is_before(&self.at(middle)) { middle + 1..unsure.end } else { unsure.start..middle };
        }
        unsure.start
    }

    pub(super) fn push(&mut self, record: T) {
        if self.open.len() == OPEN_PAGES * PAGE {
            self.pages.push(pack(self.open.drain(..PAGE).as_slice()));
        }
        self.open.push(record);
    }

    pub(super) fn change<Outcome>(&mut self, index: usize, change: impl FnOnce(&mut T) -> Outcome) -> Outcome {
        if let Some(index) = index.checked_sub(self.first_open()) {
            return change(&mut self.open[index]);
        }
        let number = index / PAGE;
        let mut page = unpack(&self.pages[number]);
        let outcome = change(&mut page[index % PAGE]);
        self.pages[number] = pack(&page);
        self.unpacked.get_mut().retain(|(known, _)| *known != number);
        outcome
    }

    fn first_open(&self) -> usize {
        self.pages.len() * PAGE
    }
}

fn pack<T: Record>(page: &[T]) -> Box<[u8]> {
    // A copy: the compressor's own buffer, shrunk in place, would leave a hole behind each page.
    zstd::bulk::compress(&T::encode(page), 1).expect("it only fails for want of memory").as_slice().into()
}

fn unpack<T: Record>(bytes: &[u8]) -> Vec<T> {
    let size = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten().expect("we packed it with its size");
    T::decode(&zstd::bulk::decompress(bytes, size as usize).expect("we packed it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Record for u8 {
        fn encode(page: &[Self]) -> Vec<u8> {
            page.to_vec()
        }

        fn decode(bytes: &[u8]) -> Vec<Self> {
            bytes.to_vec()
        }
    }

    #[test]
    fn it_reads_as_a_vector_does_whatever_is_changed_where() {
        let (mut packed, mut plain, mut random) = (Packed::default(), Vec::new(), fastrand::Rng::with_seed(1));
        while plain.len() < 2 * UNPACKED_PAGES * PAGE {
            for value in std::iter::repeat_with(|| random.u8(..)).take(37) {
                packed.push(value);
                plain.push(value);
            }
            let (index, value) = (random.usize(..plain.len()), random.u8(..));
            assert_eq!(packed.at(index), plain[index]);
            let replace = |old: &mut u8| std::mem::replace(old, value);
            assert_eq!(packed.change(index, replace), replace(&mut plain[index]));
            assert_eq!((packed.get(index), packed.get(plain.len())), (Some(value), None));
        }
        assert!(packed.iter().rev().eq(plain.into_iter().enumerate().rev()));
        assert!(packed.open.len() <= OPEN_PAGES * PAGE && packed.unpacked.borrow().len() == UNPACKED_PAGES);
    }

    #[test]
    fn a_search_finds_each_boundary() {
        let mut packed = Packed::default();
        (0..=u8::MAX).flat_map(|value| [value; 10]).for_each(|value| packed.push(value));
        for wanted in 0..=u8::MAX {
            assert_eq!(packed.partition_point(|value| *value < wanted), 10 * usize::from(wanted));
        }
        assert_eq!(packed.partition_point(|_| true), packed.len());
    }
}
