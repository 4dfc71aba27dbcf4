//! The harness's releases, and which of them a test runs on.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    V0_1_0,
    V0_1_5,
    V0_2,
}

thread_local! {
    static CHOSEN: Cell<Option<Release>> = const { Cell::new(None) };
}

impl Release {
    pub const ALL: [Self; 3] = [Self::V0_1_0, Self::V0_1_5, Self::V0_2];

    /// As its registry spells it.
    pub fn version(self) -> &'static str {
        match self {
            Self::V0_1_0 => "0.1.0-rc.8",
            Self::V0_1_5 => "0.1.5rc1",
            Self::V0_2 => "0.2.1rc2",
        }
    }

    pub fn is_dotted(self) -> bool {
        self == Self::V0_1_0
    }

    /// Each harness that this thread starts from now on is of this release.
    pub fn choose(self) {
        CHOSEN.set(Some(self));
    }

    /// Without a choice, the one that `TEST_RELEASE` names, or else the newest.
    pub fn chosen() -> Self {
        let named = |version: String| {
            let found = Self::ALL.into_iter().find(|release| release.version() == version);
            found.unwrap_or_else(|| panic!("TEST_RELEASE must be one of {:?}", Self::ALL.map(Self::version)))
        };
        CHOSEN.get().or_else(|| std::env::var("TEST_RELEASE").ok().map(named)).unwrap_or(Self::V0_2)
    }
}
