//! A budget holds across a run's agents, their folders and a change of currency.

use std::sync::Arc;

use dsh_watch::config::Config;
use dsh_watch::domain::money::{Currency, Money};
use dsh_watch::engine::{Policies, Policy, Position, StepVerdict};
use dsh_watch::guards::rules::{Project, Rules};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::story::*;

/// Costs $1.00125 on the model of [`dear`], and is far under the token rules.
const DOLLAR: Tokens = (0, 2_000_000);

fn dear() -> Story {
    let mut story = Story::new();
    (story.provider, story.model) = ("anthropic", "claude-opus-5");
    story
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(22), ..ProptestConfig::default() })]
    #[test]
    fn sub_agents_pass_a_budget_by_one_step_at_most(agents in 2..9_usize, order in prop::collection::vec(0..8_usize, 200)) {
        let mut story = dear();
        story.watched.engine.set_position(Position::Pipeline { can_pause: true });
        story.spend(DOLLAR);
        let names = Vec::from_iter((0..agents).map(|at| format!("kid{at}")));
        names.iter().for_each(|name| _ = story.spawn(name).on(ROOT));
        let mut is_out = vec![false; agents];
        for at in order.into_iter().map(|at| at % agents) {
            if std::mem::take(&mut is_out[at]) {
                story.on(&names[at]).spend(DOLLAR);
            } else {
                let (verdict, effects) = story.watched.engine.before_step(&names[at].as_str().into(), story.now);
                is_out[at] = matches!(verdict, StepVerdict::Go(_));
                story.act(|_, _| effects);
            }
        }
        let spent = f64::from(story.engine().session().meter.total.cost.known);
        prop_assert!(story.held().is_some() && (10.0..11.0).contains(&spent), "{spent}");
    }
}

#[test]
fn a_change_of_currency_gives_no_budget_back() {
    let mut story = dear();
    story.until_cancel(7, |s, _| s.spend(DOLLAR));
    let mut policy = Policy::clone(story.engine().policy());
    policy.prices.currency = Currency::Cny;
    policy.settings.cost.unattended_budget =
        policy.prices.exchange.convert(Money::units(10), Currency::Usd, Currency::Cny);
    story.watched.engine.set_policy(Arc::new(policy));
    assert_eq!(story.until_cancel(20, |s, _| s.spend(DOLLAR)), Some(3));
}

#[test]
fn a_projects_settings_follow_each_agent_into_its_folder_and_out_of_it() {
    let settings = json!({"costEnabled": false}).as_object().unwrap().clone();
    let project = Project { name: "lab".into(), folders: vec!["/lab".into()], settings, by_preset: Default::default() };
    let rules = Rules { projects: vec![project], ..Config::default().rules() };
    let held_after = |kind: &str, start: &str, moves: &[(&str, &str)]| {
        let mut story = Story::new();
        story.watched.engine.set_policy(Policies::new(&rules, start));
        story.spawn("kid");
        for (agent, folder) in moves {
            story.on(agent).emit(kind, json!({"cwd": folder}));
        }
        story.on("kid").until_cancel(4, |s, _| s.spend(COLD))
    };
    for kind in ["working-directory/change", "workspace-root/change"] {
        assert_eq!(held_after(kind, "/home", &[]), Some(2));
        assert_eq!(held_after(kind, "/home", &[("kid", "/lab/src")]), None);
        assert_eq!(held_after(kind, "/home", &[(ROOT, "/lab")]), Some(2));
        assert_eq!(held_after(kind, "/lab", &[]), None);
        assert_eq!(held_after(kind, "/lab", &[("kid", "/home")]), Some(2));
    }
}
