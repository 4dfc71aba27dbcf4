//! The gates' switches and thresholds. `docs/gates.md` explains each; a limit of 0 is no limit.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::money::{Currency, Money};
use crate::domain::{MINUTE, Millis};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    #[default]
    Daily,
    Wild,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheMode {
    #[default]
    Auto,
    Cached,
    Nocache,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub preset: Preset,
    pub enabled: bool,

    pub loop_enabled: bool,
    pub loop_warn_at: u64,
    pub loop_block_at: u64,
    pub loop_fail_block_at: u64,
    pub loop_exclude: Vec<String>,
    pub loop_poll_block_at: u64,
    pub loop_hold_after: u64,

    pub cost_enabled: bool,
    pub cost_hard_stop: bool,
    pub cost_turn_budget: u64,
    pub cost_step_allowance: u64,
    pub cost_request_input_max: u64,
    pub cost_context_min: u64,
    pub cost_cache_floor_pct: u64,
    pub route_cache_mode: CacheMode,
    /// In the currency of the price list.
    pub cost_unattended_budget: Money,

    pub route_enabled: bool,
    pub route_history_min: u64,
    pub route_hold: bool,

    pub plan_enabled: bool,
    pub plan_tools: Vec<String>,

    pub timeout_ms: Millis,
    pub approval_timeout_ms: Millis,
}

impl Settings {
    /// By camelCase key.
    pub fn values(&self) -> Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).unwrap_or_default()
    }

    pub fn loop_blocks(&self) -> bool {
        self.loop_block_at.max(self.loop_poll_block_at).max(self.loop_fail_block_at) > 0
    }

    /// What a preset gives before any single setting is laid over it.
    pub fn preset(preset: Preset, currency: Currency) -> Self {
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let daily = Self {
            preset,
            enabled: true,
            loop_enabled: true,
            loop_warn_at: 2,
            loop_block_at: 4,
            loop_fail_block_at: 2,
            loop_exclude: names(&["job_output", "job_list", "list_agents", "get_goal"]),
            loop_poll_block_at: 20,
            loop_hold_after: 5,
            cost_enabled: true,
            cost_hard_stop: true,
            cost_turn_budget: 500_000,
            cost_step_allowance: 5_000,
            cost_request_input_max: 100_000,
            cost_context_min: 80_000,
            cost_cache_floor_pct: 50,
            route_cache_mode: CacheMode::Auto,
            cost_unattended_budget: Money::units(if currency == Currency::Cny { 70 } else { 10 }),
            route_enabled: true,
            route_history_min: 50_000,
            route_hold: false,
            plan_enabled: false,
            plan_tools: names(&["write", "edit", "bash", "pwsh", "run_code", "str_replace_editor", "workflow"]),
            timeout_ms: 10 * MINUTE,
            approval_timeout_ms: 10 * MINUTE,
        };
        match preset {
            Preset::Daily => daily,
            Preset::Wild => Self {
                loop_block_at: 0,
                loop_fail_block_at: 0,
                loop_poll_block_at: 0,
                cost_hard_stop: false,
                approval_timeout_ms: 0,
                ..daily
            },
            Preset::Off => Self { enabled: false, ..daily },
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::preset(Preset::default(), Currency::default())
    }
}

/// Whether `count` has reached `limit`, where 0 is no limit.
pub fn reached(count: u64, limit: u64) -> bool {
    limit > 0 && count >= limit
}

/// Whether one of the globs names this tool.
pub fn names_tool(globs: &[String], tool: &str) -> bool {
    globs
        .iter()
        .any(|glob| glob == tool || (glob.contains(['*', '?']) && wildmatch::WildMatch::new(glob).matches(tool)))
}
