//! One file, link or folder as a checkpoint has it: an entry of a git tree.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::domain::coverage::Omission;

const KIND: u32 = 0o170_000;
const FOLDER: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;
/// Git looks for no object behind an entry of this kind, which it uses for submodules.
const PLACEHOLDER: u32 = 0o160_000;
/// Marks a private file. It is the sticky bit, which means nothing on a file or a link.
const PRIVATE: u32 = 0o1_000;

/// By their number in a placeholder's mode. They are stored, so only add to them.
const OMISSIONS: [Omission; 4] =
    [Omission::TooLarge, Omission::Unreadable, Omission::LargeIgnored, Omission::IgnoredFolder];

/// The SHA-1 by which git names an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub [u8; 20]);

impl ObjectId {
    /// The id of an empty file.
    pub const EMPTY: Self = Self(*b"\xe6\x9d\xe2\x9b\xb2\xd1\xd6\x43\x4b\x8b\x29\xae\x77\x5a\xd8\xc2\xe4\x8c\x53\x91");
}

/// Git reads only the kind and the run bit of a mode. The rest of ours has all permissions, and what else we must know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub mode: u32,
    pub id: ObjectId,
}

impl Node {
    pub fn folder(permissions: u32, id: ObjectId) -> Self {
        Self { mode: FOLDER | permissions & 0o7_777, id }
    }

    pub fn file(permissions: u32, id: ObjectId) -> Self {
        Self { mode: FILE | permissions & 0o6_777, id }
    }

    pub fn link(id: ObjectId) -> Self {
        Self { mode: LINK, id }
    }

    /// It stands for something whose content is not in the store. `id` changes when that does, where this is known.
    pub fn placeholder(why: Option<Omission>, id: ObjectId) -> Self {
        let number = OMISSIONS.iter().position(|known| Some(*known) == why).map_or(0, |at| at + 1);
        Self { mode: PLACEHOLDER | number as u32, id }
    }

    /// A private file is kept, and its content is never shown.
    pub fn with_privacy(self, is_private: bool) -> Self {
        match is_private {
            _ if self.is_folder() => self,
            true => Self { mode: self.mode | PRIVATE, ..self },
            false => Self { mode: self.mode & !PRIVATE, ..self },
        }
    }

    pub fn is_private(self) -> bool {
        !self.is_folder() && self.mode & PRIVATE != 0
    }

    pub fn is_folder(self) -> bool {
        self.mode & KIND == FOLDER
    }

    pub fn is_link(self) -> bool {
        self.mode & KIND == LINK
    }

    pub fn is_kept(self) -> bool {
        self.mode & KIND != PLACEHOLDER
    }

    /// Whether the store has a blob of it.
    pub fn has_content(self) -> bool {
        self.is_kept() && !self.is_folder()
    }

    pub fn omission(self) -> Option<Omission> {
        let number = (self.mode & 0o77) as usize;
        if self.is_kept() { None } else { OMISSIONS.get(number.checked_sub(1)?).copied() }
    }

    /// A folder that was not looked into.
    pub fn is_unseen_folder(self) -> bool {
        !self.is_kept() && self.id == ObjectId::default()
    }

    pub fn permissions(self) -> u32 {
        self.with_privacy(false).mode & !KIND
    }

    /// The mode as a patch gives it.
    pub fn git_mode(self) -> u32 {
        match self.mode & 0o100 {
            _ if self.is_link() => LINK,
            0 => FILE | 0o644,
            _ => FILE | 0o755,
        }
    }
}

/// Whether one path has the same on the disk in both. What is in a folder has paths of its own.
pub fn is_same(one: Option<Node>, other: Option<Node>) -> bool {
    let on_disk = |node: Node| (node.with_privacy(false).mode, (!node.is_folder()).then_some(node.id));
    one.map(on_disk) == other.map(on_disk)
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl FromStr for ObjectId {
    type Err = &'static str;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
        bytes.collect::<Option<Vec<_>>>().and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or("no SHA-1")
    }
}

/// In JSON it is spelled as git spells it, so that a person can pass it to git.
impl Serialize for ObjectId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_bytes(&self.0) }
    }
}

impl<'de> Deserialize<'de> for ObjectId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom),
            false => <&[u8]>::deserialize(deserializer)?.try_into().map(Self).map_err(serde::de::Error::custom),
        }
    }
}
