use serde_json::json;

use crate::story::*;

#[test]
fn a_real_switch_with_enough_context_warns_once() {
    for (provider, model, context, warning) in [
        ("deepseek-official", "deepseek-v4-pro", 50_000, Some("$0.0660")),
        ("deepseek-official", "deepseek-v4-pro", 49_999, None),
        ("deepseek-official", "deepseek-flash", 90_000, None),
        ("elsewhere", "deepseek-flash", 50_000, Some("$0.0150")),
        ("elsewhere", "unlisted", 50_000, Some("unknown")),
    ] {
        let (mut story, route) = (Story::new(), json!({"provider": provider, "model": model}));
        story.spend((0, context)).emit("model/selection", route.clone()).emit("request/context", route);
        let said: Vec<_> = story.watched.entries.iter().map(|entry| entry.action.to_string()).collect();
        assert_eq!((said.len(), story.held()), (warning.iter().len(), None), "{provider}/{model}");
        assert!(warning.is_none_or(|cost| said[0].contains(cost)), "{said:?}");
    }
}
