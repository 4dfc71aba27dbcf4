use dsh_watch::decode::{self, Detail};
use dsh_watch::domain::money::Currency;
use dsh_watch::domain::text::safe;
use dsh_watch::engine::{Engine, Phase};
use dsh_watch::follow::run::{Replay, Run};
use dsh_watch::guards::Settings;
use dsh_watch::guards::settings::Preset;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::story::*;

const KINDS: &str = "turn/start turn/end step/start user/message agent/inbox/spliced assistant/message tool/call \
    tool/result assistant/attempt compaction/summary approval/asked approval/decided request/context trace/signal \
    subagent/catalog goal/change llm/retry novel/kind";

/// An event of any type that has every type's fields, with numbers at the ends of their ranges.
fn extreme_event() -> impl Strategy<Value = Value> {
    let numbers = vec(select(vec![0, 1, 2, u64::from(u32::MAX), i64::MAX as u64, u64::MAX]), 5);
    (select(KINDS.split(' ').collect::<Vec<_>>()), numbers, select(vec!["continue", FAILED])).prop_map(|(kind, n, text)| {
        let source = json!({"kind": "user", "rpcId": "r", "model": "deepseek-flash"});
        let content = json!([{"type": "text", "text": text}, {"type": "tool-call"}]);
        let message = json!({"id": n[3].to_string(), "toolCallId": "c", "source": source, "content": content});
        json!({"type": kind, "seq": n[0], "time": n[1], "data": {
            "turn": n[2], "step": n[3], "seq": n[4], "signal": "stall", "callId": "c", "name": "bash", "childId": "kid",
            "target": "next-step", "start": n[3], "removedCount": n[4], "inserted": [message], "message": message,
            "usage": {"inputTokens": n[3], "cacheReadTokens": n[4], "outputTokens": n[2]}, "contextWindow": n[4],
        }})
    })
}

fn play(settings: Settings, moves: &[u8]) -> Story {
    let mut story = Story::with(|s| *s = settings);
    story.spawn("kid").on(ROOT);
    for choice in moves {
        match choice {
            0 | 1 => story.spend(COLD),
            2 => story.spend((60_000, 40_000)),
            3 | 4 => story.run(bash("ls"), FAILED).run(bash("ls"), FAILED),
            5 => story.on("kid").spend(COLD).on(ROOT),
            6 => story.steer("continue"),
            7 => story.end("aborted").prompt("continue"),
            8 => story.end("aborted").prompt("something else"),
            9 => story.finish(WARM).wake(json!({"kind": "goal"}), "round"),
            10 => story.act(release),
            _ => story.act(toggle_armed),
        };
    }
    story
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_json_decodes_only_while_it_is_json(event in extreme_event(), at: Index, cut in 0..9usize, junk in ".{0,4}") {
        let mut json = event.to_string();
        let at = at.index(json.len());
        json.replace_range(at..json.len().min(at + cut), &junk);
        for text in [json, junk] {
            let decoded = decode::event(&decode::mend_surrogates(&text), Detail::WithJson);
            prop_assert!(decoded.is_err() || serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok());
        }
    }

    #[test]
    fn any_order_and_any_number_is_taken(events in vec((extreme_event(), select(vec![ROOT, ROOT, "kid"])), 1..30)) {
        let mut story = Story::new();
        story.act(Engine::stop);
        for (json, agent) in &events {
            let event = decode::event(&json.to_string(), Detail::Lean).unwrap();
            let effects = story.watched.observe(&(*agent).into(), &event, Phase::Live);
            story.act(|_, _| effects);
        }
        let calls = events.iter().filter(|(json, _)| json["type"] == "tool/call").count();
        prop_assert_eq!(story.engine().session().meter.tool_calls, calls as u64);
        let now = story.now;
        let screen = crate::screen::frame(&crate::screen::app(story), (140, 20), now);
        prop_assert!(screen[0].ends_with("ARMED (wire)") && screen[19].ends_with("? help"), "{}", screen.join("\n"));
    }

    #[test]
    fn a_replay_ends_where_the_live_run_did(moves in vec(0..12u8, 1..16)) {
        let live = play(Settings::default(), &moves);
        let mut replay = Replay::new(Run::new(ROOT.into(), policy(Settings::default()), false), live.watched.entries.clone());
        replay.engine().set_enforcing(true);
        live.log.iter().for_each(|(agent, event)| replay.event(agent, event));
        let replay = replay.finish();
        prop_assert_eq!(&replay.entries, &live.watched.entries);
        let state = |engine: &Engine| {
            let budgets = format!("{:?}", (engine.spending(), engine.limits()));
            (engine.hold().cloned(), budgets, engine.releasable(), engine.session().meter.total)
        };
        prop_assert_eq!(state(&replay.engine), state(live.engine()));
    }

    #[test]
    fn wild_never_cancels(moves in vec(0..12u8, 1..16)) {
        let story = play(Settings::preset(Preset::Wild, Currency::Usd), &moves);
        prop_assert!(story.cancels().is_empty() && story.held().is_none());
    }

    #[test]
    fn safe_text_holds_no_control_character(text in "[\\x00-\\xa0\u{202a}-\u{202e}中]{0,40}") {
        let is_active = |c: char| (c.is_control() && c != '\n') || ('\u{202a}'..='\u{202e}').contains(&c);
        prop_assert!(!safe(&text).contains(is_active));
    }
}
