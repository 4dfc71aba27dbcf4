//! Makes everything that has one part for each gate from the list of gates.
//!
//! Each gate's file must define `Finding` and `Settings`, the latter with [`super::settings::table`].

use std::fmt;

use serde::{Deserialize, Serialize};

use super::About;
use crate::words::{phrase, tr};

macro_rules! gates {
    ($($id:ident $field:ident: $file:ident::$gate:ident,)*) => {
        /// What can hold a run: a gate, or a person.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum GateId {
            $($id,)*
            Operator,
        }

        impl GateId {
            /// In the order in which they are asked and shown. The operator is not among them.
            pub const GATES: &[Self] = &[$(Self::$id),*];

            pub fn about(self) -> About {
                match self {
                    $(Self::$id => <$file::$gate as Gate>::about(),)*
                    Self::Operator => list::OPERATOR,
                }
            }

            pub fn name(self) -> &'static str {
                crate::words::tr(self.about().name)
            }
        }

        /// What a gate found, with the numbers that prove it.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(untagged)]
        pub enum Finding {
            $($id($file::Finding),)*
            Operator(list::OperatorFinding),
        }

        impl Finding {
            pub const OPERATOR_STOP: Self = Self::Operator(list::OperatorFinding::OperatorStop);

            /// With the name of its gate.
            pub fn words(&self) -> String {
                match self.gate() {
                    GateId::Operator => self.to_string(),
                    gate => format!("{}: {self}", gate.name()),
                }
            }

            pub fn gate(&self) -> GateId {
                match self {
                    $(Self::$id(_) => GateId::$id,)*
                    Self::Operator(_) => GateId::Operator,
                }
            }
        }

        $(impl From<$file::Finding> for Finding {
            fn from(finding: $file::Finding) -> Self {
                Self::$id(finding)
            }
        })*

        impl std::fmt::Display for Finding {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {
                    $(Self::$id(finding) => finding.fmt(f),)*
                    Self::Operator(finding) => finding.fmt(f),
                }
            }
        }

        /// Every setting of `[guards]`. In a file they are one flat table.
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct Settings {
            #[serde(flatten)]
            pub all: settings::Settings,
            $(#[serde(flatten)] pub $field: $file::Settings,)*
            #[serde(flatten)]
            pub timers: timer::Settings,
            #[serde(flatten)]
            pub recovery: recovery::Settings,
            #[serde(flatten)]
            pub checkpoints: checkpoints::Settings,
            #[serde(flatten)]
            pub tasks: tasks::Settings,
        }

        /// What all gates remember of one run.
        #[derive(Debug, Default)]
        pub struct Gates {
            $(pub $field: $file::$gate,)*
        }

        impl Gates {
            pub fn iter(&self) -> impl Iterator<Item = (GateId, &dyn Gate)> {
                [$((GateId::$id, &self.$field as &dyn Gate)),*].into_iter()
            }

            /// `None` for the operator, who is no gate.
            pub fn get(&self, id: GateId) -> Option<&dyn Gate> {
                self.iter().find_map(|(other, gate)| (other == id).then_some(gate))
            }

            pub fn get_mut(&mut self, id: GateId) -> Option<&mut dyn Gate> {
                self.iter_mut().find_map(|(other, gate)| (other == id).then_some(gate))
            }

            pub fn iter_mut(&mut self) -> impl Iterator<Item = (GateId, &mut dyn Gate)> {
                [$((GateId::$id, &mut self.$field as &mut dyn Gate)),*].into_iter()
            }
        }
    };
}
pub(super) use gates;

/// A person's stop is held and released like a gate's.
pub(super) const OPERATOR: About = About { name: phrase("Operator"), verb_with_plugin: "", ..About::DEFAULT };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum OperatorFinding {
    OperatorStop,
}

impl fmt::Display for OperatorFinding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(tr("person-stopped-this-run"))
    }
}
