//! What the meter makes of each protocol's usage.

use super::*;

#[test]
fn on_each_protocol_the_meter_equals_an_independent_sum() {
    // Dollars for a million tokens of input, cache reads, cache writes and output, from the makers' lists.
    let routes = [
        ("messages", "anthropic-messages", "claude-opus-5", [5.0, 0.5, 6.25, 25.0]),
        ("chat", "openai-completions", "gpt-5.6-terra", [2.0, 0.2, 2.5, 12.0]),
        ("responses", "openai-responses", "gpt-5.6-sol", [4.0, 0.4, 5.0, 20.0]),
    ];
    let steps = [[3, 0, 41_000], [700, 41_000, 2_500], [1_234, 43_500, 0]];
    let dsh =
        Harness::builder().providers(routes.map(|(name, api, model, _)| (name, model, server(api, model))).into());
    let night = Night::on(dsh.start(), []);
    for (provider, _, model, rates) in routes {
        let billed =
            |(step, [uncached, cached, written]): (Step, [u64; 3])| step.usage(uncached, cached).writing(written);
        night.dsh.model.script(provider, healthy(2).chain([say("Done")]).zip(steps).map(billed));
        let session = night.dsh.create();
        night.dsh.rpc(
            "session/selectModel",
            json!({"request": {"sessionId": session, "provider": provider, "model": model}}),
        );
        night.dsh.prompt(&session, &format!("[[{provider}]] go"));
        night.dsh.wait_turn_ends(&session, 1);

        let [uncached, cached, written] = [0, 1, 2].map(|kind| steps.iter().map(|step| step[kind]).sum::<u64>());
        let dollars: f64 =
            [uncached, cached, written, 150].iter().zip(rates).map(|(n, rate)| *n as f64 * rate / 1e6).sum();
        let live = night.status()["sessions"].as_array().unwrap().iter().find(|row| row["id"] == *session).cloned();
        let report =
            || serde_json::from_str::<Value>(&night.operator.run(&["report", "--json", "-s", &session]).stdout);
        let stored =
            until("the stored log", || report().ok().filter(|report| report["total"]["usage"]["output"] == 150));
        for shown in [&live.unwrap(), &stored["total"]] {
            let usage = json!({"uncached": uncached, "cache_read": cached, "cache_write": written, "output": 150});
            assert_eq!((&shown["usage"], &shown["cost"]["complete"]), (&usage, &json!(true)), "{provider}");
            assert!((shown["cost"]["amount"].as_f64().unwrap() - dollars).abs() < 1e-9, "{provider}: {shown}");
        }
    }
}

#[test]
fn an_unknown_price_and_missing_usage_are_estimates_in_every_output() {
    for (step, shown, said) in [
        (say("One").usage(100_000, 0), "~$0.13", "No price for acme/zorblax-9"),
        (say("Two").without_usage(), "~$0.01", "reports no usage"),
    ] {
        let night = Night::on(on_server("openai-completions", "acme", "zorblax-9"), [step]);
        let (guard, screen) = (night.guard(&[]), night.attach(&[]));
        night.start();
        night.endings(1);
        screen.wait_for_all(&[shown, said]);
        until("the guard's word", || guard.output().contains(said));
        assert!(night.ask(&["doctor"]).stdout.contains(said));
        let cost = night.status()["sessions"][0]["cost"].take();
        assert_eq!((&cost["amount"], &cost["complete"]), (&json!(0.0), &json!(false)));
        assert_eq!(format!("~${:.2}", cost["estimate"].as_f64().unwrap()), shown);
    }
}
