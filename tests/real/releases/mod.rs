//! One suite for every release of the harness.
//!
//! What meets a release's own wire, log or hooks always runs on each release. What only builds on that runs on the newest,
//! and on the older ones with `--include-ignored`.

mod children;
mod detection;

use crate::support::Release;
use crate::{
    attach, checkpoints, console, cost_fuse, drill, endings, loops, phone, plugin, report, requests, steering, stream,
    stuck, tasks, unattended,
};

const PAGE: &str = include_str!("../../../docs/releases.md");

/// The rows of the table of features, its head first.
fn table() -> Vec<Vec<&'static str>> {
    let lines = PAGE.lines().skip_while(|line| !line.starts_with("| Feature")).take_while(|line| line.starts_with('|'));
    let rows = lines.filter(|line| !line.starts_with("|---"));
    rows.map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

fn check_cell(feature: &str, test: fn() -> &'static str) {
    let (seen, table, version) = (test(), table(), Release::chosen().version());
    let column = table[0].iter().position(|head| *head == version).expect("a column for the release");
    let documented = table.iter().find(|row| row[0] == feature).map(|row| row[column]);
    assert_eq!(documented, Some(seen), "docs/releases.md: {feature}, {version}");
}

macro_rules! on_each_release {
    ($name:ident, $test:expr $(, #[$on_older:meta])?) => {
        mod $name {
            use super::*;

            #[test]
            $(#[$on_older])?
            fn on_0_1_0() {
                Release::V0_1_0.choose();
                $test
            }

            #[test]
            $(#[$on_older])?
            fn on_0_1_5() {
                Release::V0_1_5.choose();
                $test
            }

            #[test]
            fn on_0_2() {
                Release::V0_2.choose();
                $test
            }
        }
    };
}

/// Each of these tests returns what it saw, which must be its cell of the table.
macro_rules! differing {
    ($($name:ident: $feature:literal => $test:path,)*) => {
        $(on_each_release!($name, check_cell($feature, $test));)*

        #[test]
        fn the_table_has_no_row_without_a_test() {
            assert_eq!(table()[1..].iter().map(|row| row[0]).collect::<Vec<_>>(), [$($feature),*]);
        }
    };
}

macro_rules! alike_by_other_means {
    ($($name:ident: $test:path,)*) => { $(on_each_release!($name, $test());)* };
}

macro_rules! built_on_those {
    ($($name:ident: $test:path,)*) => {
        $(on_each_release!($name, $test(), #[ignore = "the same code on an older release: run it before a release"]);)*
    };
}

differing! {
    history: "Attach with history; a cold session stays cold"
        => attach::a_saved_login_and_a_prefix_are_enough_even_after_a_restart_and_a_cold_session_stays_cold,
    time_out_by_key: "Time out by key"
        => requests::an_answer_a_time_out_and_a_steer_reach_the_model_in_one_turn,
    time_out_by_timer: "Time out by timer"
        => requests::unanswered_requests_expire_and_nothing_is_approved,
    child_question: "A sub-agent's question"
        => children::its_question_never_waits_for_ever,
    child_steer: "Steer a sub-agent"
        => children::steers_reach_it_in_order,
    model: "Model picker and route watcher"
        => console::directing::the_model_picker_prices_the_resend_and_switches,
    totals_of_one_shot: "Exact totals of a sub-agent that is waited for"
        => children::one_that_is_waited_for_is_counted,
    plugin_timers: "Plugin: timers, with no console"
        => plugin::gates::timers_end_requests_and_withdraw_their_cards,
    plugin_admission: "Plugin: its route is closed to strangers"
        => plugin::consoles::the_route_admits_no_stranger,
}

alike_by_other_means! {
    release_name: detection::it_is_named,
    slash_commands: console::commands::a_command_is_completed_and_run_and_an_unknown_one_is_refused,
    live_text: stream::text_shows_while_it_streams_and_reasoning_is_folded,
    answer: requests::several_questions_take_ticks_free_text_and_a_skip,
    answer_elsewhere: requests::a_request_settled_elsewhere_disappears_and_typed_text_survives_it,
    approval: requests::an_approval_shows_its_whole_command_and_typing_never_decides_it,
    steer: steering::enter_starts_a_turn_and_tab_queues_the_next,
    queue: console::directing::queued_messages_are_edited_withdrawn_and_promoted,
    stop: cost_fuse::a_runaway_sub_agent_is_stopped_and_the_stop_holds_when_its_parent_wakes,
    stop_in_request: loops::a_stop_while_the_model_is_at_work_brings_the_run_to_rest,
    goal: cost_fuse::goal_rounds_meet_the_unattended_budget_and_a_release_resumes_the_goal,
    totals: attach::totals_cover_old_history_sub_agents_forks_and_compaction_once,
    totals_of_fork: attach::a_users_fork_is_not_billed_for_its_parent,
    reconnect: attach::a_gap_longer_than_a_snapshot_is_filled_and_nothing_is_counted_twice,
    run: tasks::without_the_plugin_a_task_gets_its_settings_and_the_default_model_stays,
    stored_logs: report::totals_equal_the_models_from_the_home_a_folder_and_an_export,
    plugin_check: tasks::check::a_failed_check_sends_the_agent_back_within_its_sandbox,
    plugin_code: plugin::gates::calls_inside_code_are_covered,
    plugin_route_hold: plugin::gates::route_hold_comes_before_the_first_request_and_a_cancel_loses_no_message,
    plugin_plan_gate: plugin::plan_gate::it_asks_under_policy_never_and_for_a_sub_agent,
    plugin_inject: plugin::consoles::injected_context_starts_no_turn_and_reaches_the_next_step,
    plugin_restart: plugin::faults::a_new_daemon_counts_finished_children_and_their_loops,
    plugin_notices: detection::the_newest_release_opens_a_log_with_notices,
    drills: drill::it_passes_and_leaves_no_trace,
}

built_on_those! {
    list: attach::without_a_session_a_list_shows_what_waits_first,
    plan_review: requests::a_plan_is_readable_and_can_be_sent_back_or_approved,
    loop_breaker: loops::of_twenty_identical_calls_at_most_four_run,
    looping_reply: stuck::a_looping_reply_is_cut_off_and_the_second_holds_the_run,
    runaway: cost_fuse::the_runaway_is_stopped_at_720k_and_each_r_allows_what_its_card_said,
    resume: endings::resumes::over_the_wire_a_goal_outlives_an_outage,
    totals_from_file: attach::a_long_history_is_read_from_its_file_unless_that_is_damaged_or_another,
    crash: unattended::outages::after_kill_9_of_the_harness_the_console_comes_back_and_its_totals_match_the_log,
    commands: unattended::commands::a_run_is_directed_by_single_commands,
    plugin_denial: plugin::gates::of_thirty_identical_calls_three_run_and_five_denials_hold_the_run,
    plugin_hold: plugin::gates::the_runaway_bills_720k_or_on_a_known_route_360k_and_a_word_resumes_the_same_turn,
    plugin_looping_reply: stuck::with_the_plugin_a_looping_reply_is_cut_off_and_the_second_holds_the_run,
    plugged_resume: endings::resumes::with_the_plugin_alone_a_goal_outlives_an_outage,
    plugged_phone: phone::buttons::a_question_and_a_plan_gate_are_settled_by_taps,
    plugin_console: plugin::consoles::a_console_on_another_machine_shows_the_daemons_hold_and_releases_it,
    plugin_without_call_hook: plugin::hooks::without_the_call_hook_a_loop_is_held_after_the_fact,
    plugin_without_step_hook: plugin::hooks::without_the_step_hook_the_runaway_is_stopped_at_720k,
    rewind: checkpoints::wiped_work_is_rewound_byte_for_byte,
}
