//! What a harness says that it has.

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct PluginRow {
    #[serde(rename = "moduleName")]
    pub module: String,
    #[serde(default)]
    pub enabled: bool,
    /// None for one that could not be imported.
    #[serde(rename = "fiberPhase")]
    pub phase: Option<String>,
}
