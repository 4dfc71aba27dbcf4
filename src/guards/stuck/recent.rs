//! A memory of bounded size.

use std::hash::Hash;

use foldhash::HashMap;

/// At least this many of the last keys are known again, and at most twice as many.
const REMEMBERED: usize = 256;

/// A map that forgets its older half when it is full.
#[derive(Debug, Default)]
pub(super) struct Recent<Key, Value = ()> {
    newer: HashMap<Key, Value>,
    older: HashMap<Key, Value>,
}

impl<Key: Eq + Hash, Value: Copy> Recent<Key, Value> {
    /// Returns the value before.
    pub fn update(&mut self, key: Key, new: impl FnOnce(Option<Value>) -> Value) -> Option<Value> {
        let before = self.newer.get(&key).or_else(|| self.older.get(&key)).copied();
        if self.newer.len() == REMEMBERED {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(key, new(before));
        before
    }
}

impl<Key: Eq + Hash> Recent<Key> {
    /// Remembers the key, and returns whether it was known before.
    pub fn meet(&mut self, key: Key) -> bool {
        self.update(key, |_| ()).is_some()
    }
}
