//! The state of a run at rest, compressed in memory. A night can leave thousands, and few are ever looked at.

use std::sync::OnceLock;

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zstd::bulk::{Compressor, Decompressor};

use crate::protocol::view::RunState;
use crate::words::Language;

/// States differ little, so the first one that is packed is the dictionary for all. The bytes never leave the process.
static CODEC: OnceLock<Mutex<(Compressor, Decompressor)>> = OnceLock::new();

/// A line of JSON for each of [`Language::ALL`]. It is stored as the list of those states.
#[derive(Clone, Debug)]
pub(super) struct PackedStates {
    bytes: Box<[u8]>,
    unpacked_length: usize,
}

impl PackedStates {
    pub fn new(states: &[RunState; 2]) -> Self {
        let lines = states.each_ref().map(|state| serde_json::to_string(state).expect("a state is JSON")).join("\n");
        let codec = CODEC.get_or_init(|| {
            let compressor = Compressor::with_dictionary(1, lines.as_bytes()).expect("any text is a dictionary");
            Mutex::new((compressor, Decompressor::with_dictionary(lines.as_bytes()).expect("any text is a dictionary")))
        });
        let bytes = codec.lock().0.compress(lines.as_bytes()).expect("there is room for any output");
        Self { bytes: bytes[..].into(), unpacked_length: lines.len() }
    }

    pub fn get(&self, language: Language) -> RunState {
        let lines =
            CODEC.wait().lock().1.decompress(&self.bytes, self.unpacked_length).expect("this process packed it");
        let line = lines.split(|byte| *byte == b'\n').nth(language as usize).unwrap_or_default();
        serde_json::from_slice(line).expect("this process wrote it")
    }
}

impl Serialize for PackedStates {
    fn serialize<Out: Serializer>(&self, out: Out) -> Result<Out::Ok, Out::Error> {
        Language::ALL.map(|language| self.get(language)).serialize(out)
    }
}

impl<'de> Deserialize<'de> for PackedStates {
    fn deserialize<In: Deserializer<'de>>(input: In) -> Result<Self, In::Error> {
        Ok(Self::new(&Deserialize::deserialize(input)?))
    }
}
