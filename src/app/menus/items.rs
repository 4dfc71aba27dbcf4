//! What each menu lists.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Item, Menu, MenuKind, Target, Tone};
use crate::app::App;
use crate::app::board::Board;
use crate::app::browse::Filter;
use crate::app::transcript::Class;
use crate::app::watched::Watched;
use crate::domain::Millis;
use crate::domain::catalog::PluginRow;
use crate::domain::judge::Rules;
use crate::domain::message::Lane;
use crate::domain::signal::Signal;
use crate::domain::text::{span, tokens};
use crate::domain::usage::{Route, Usage};
use crate::domain::words::{phrase, tr};

/// Until a frame has told how many lines there are.
const TALLEST_PAGE: usize = 200;
/// Plugins whose gates or timers would act beside ours.
const OTHER_GUARDS: [&str; 2] = ["discipline-guard", "ask-user-timeout"];
/// The start of the keys of each group of settings, in the order shown.
const SETTING_GROUPS: [(&str, &[&str]); 6] = [
    (phrase("All gates"), &["preset", "enabled"]),
    (phrase("Loop breaker"), &["loopEnabled", "loop"]),
    (phrase("Cost fuse"), &["costEnabled", "cost", "routeCacheMode"]),
    (phrase("Route watcher"), &["route"]),
    (phrase("Plan gate"), &["plan"]),
    (phrase("Timers, in milliseconds"), &[""]),
];

impl App {
    pub fn menu_items(&self, menu: &Menu, now: Millis) -> Vec<Item> {
        match (menu.kind, self.watched()) {
            (MenuKind::Settings, watched) => self.settings(watched),
            (MenuKind::Choices, _) => self
                .setting_choices
                .get(&self.choosing)
                .into_iter()
                .flatten()
                .map(|word| Item::new(Target::Choice(word.clone()), word, ""))
                .collect(),
            (MenuKind::Plugins, _) => self.plugins(),
            (MenuKind::Filter, Some(watched)) => self.filters(watched),
            (MenuKind::Timeline, Some(watched)) => turns(watched, menu, now),
            (MenuKind::Manage, Some(watched)) => manage(&self.board, watched),
            (MenuKind::Models, Some(watched)) => self.models(watched, now),
            (_, None) => Vec::new(),
        }
    }

    /// The judge's, where it guards the run on screen.
    pub fn rules(&self) -> &Rules {
        self.watched().and_then(|watched| watched.judges_rules.as_ref()).unwrap_or(&self.board.rules)
    }

    fn filters(&self, watched: &Watched) -> Vec<Item> {
        let (now, run) = (&self.filter, watched.engine.run());
        let mut items = Vec::new();
        let mut choice = |heading: Option<&str>, text: &str, filter: Filter| {
            items.extend(heading.map(|heading| Item::words(Tone::Heading, heading)));
            let mark = if filter == *now { "(•)" } else { "( )" };
            items.push(Item::new(Target::Filter(filter, items.len()), format!("{mark} {text}"), ""));
        };
        choice(None, tr("Everything"), Filter::default());
        choice(Some(tr("Kind")), tr("Any kind"), Filter { class: None, ..now.clone() });
        let classes = [
            (tr("Messages"), Class::Message),
            (tr("Shell calls"), Class::Shell),
            (tr("File edits"), Class::Edit),
            (tr("Other calls"), Class::OtherCall),
            (tr("Gate actions"), Class::Gate),
        ];
        classes.into_iter().for_each(|(text, class)| choice(None, text, Filter { class: Some(class), ..now.clone() }));
        choice(Some(tr("Signal")), tr("With or without one"), Filter { signal: None, ..now.clone() });
        choice(None, tr("Any signal"), Filter { signal: Some(None), ..now.clone() });
        Signal::ALL
            .into_iter()
            .for_each(|signal| choice(None, signal.name(), Filter { signal: Some(Some(signal)), ..now.clone() }));
        choice(Some(tr("Agent")), tr("Any agent"), Filter { agent: None, ..now.clone() });
        choice(None, tr("The root"), Filter { agent: Some(run.id.clone()), ..now.clone() });
        run.children
            .iter()
            .for_each(|(id, child)| choice(None, &child.name(), Filter { agent: Some(id.clone()), ..now.clone() }));
        items
    }

    fn settings(&self, watched: Option<&Watched>) -> Vec<Item> {
        let (rules, mut items) = (self.rules(), Vec::new());
        if let Some(watched) = watched {
            let meter = &watched.engine.run().meter;
            let unreported = if meter.unreported > 0 {
                tr!("; {count} replies came without usage", count = meter.unreported)
            } else {
                String::new()
            };
            items.push(Item::words(Tone::Plain, meter.total.usage.words()));
            items.push(Item::words(
                Tone::Note,
                tr!(
                    "At least {cost}, by the {source}{unreported}",
                    cost = watched.total_cost(),
                    source = rules.prices.source,
                    unreported
                ),
            ));
        }
        let note = match self.board.plugin.guards() {
            true => {
                tr("These are the judge's. A change is saved in this machine's config.toml, and sent to the judge.")
            }
            false => tr("A change is saved in config.toml. The plan gate and routeHold need the plugin."),
        };
        items.push(Item::words(Tone::Note, note));
        let mut left: Vec<_> = rules.settings.iter().collect();
        for (heading, starts) in SETTING_GROUPS {
            items.push(Item::words(Tone::Heading, tr(heading)));
            for (key, value) in starts
                .iter()
                .flat_map(|start| left.extract_if(.., |(key, _)| key.starts_with(start)).collect::<Vec<_>>())
            {
                let origin = rules.origins.get(key).map_or("", String::as_str);
                items.push(Item::new(Target::Setting(key.clone()), key, format!("{} ({origin})", spelled(value))));
            }
        }
        items
    }

    fn models(&self, watched: &Watched, now: Millis) -> Vec<Item> {
        let (run, prices) = (watched.engine.run(), &watched.engine.policy().prices);
        let mut items =
            vec![Item::words(Tone::Warning, tr("This also changes the harness's default model, for new sessions."))];
        let routes: Vec<&Route> = match &self.models {
            Some(Ok(routes)) if !routes.is_empty() => routes.iter().collect(),
            catalogue => {
                let why = if catalogue.is_none() {
                    tr("Asking the harness for its catalogue…")
                } else {
                    tr("The harness has no catalogue to give.")
                };
                items.push(Item::words(Tone::Note, tr!("{why} These are the routes in the log.", why)));
                run.meter.by_route.keys().collect()
            }
        };
        let resend = Usage { uncached: run.root.context, ..Usage::default() };
        items.extend(routes.into_iter().map(|route| {
            let cost = prices
                .cost(route, resend, Some(now))
                .map_or(tr("an unknown amount").to_owned(), |cost| cost.show(prices.currency));
            let detail = if *route == run.root.route {
                tr("in use").to_owned()
            } else {
                tr!("resending {tokens} costs {cost}", tokens = tokens(resend.uncached), cost)
            };
            Item::new(Target::Model(route.clone()), format!("{} ({})", route.model, route.provider), detail)
        }));
        items
    }

    fn plugins(&self) -> Vec<Item> {
        let rows = match &self.plugins {
            None => return vec![Item::words(Tone::Note, tr("Asking the harness…"))],
            Some(Err(why)) => return vec![Item::words(Tone::Danger, why)],
            Some(Ok(rows)) => rows,
        };
        let state = |row: &PluginRow| match (row.enabled, row.phase.as_deref()) {
            (false, _) => (4, Tone::Note, tr("off").to_owned()),
            (true, Some("active")) if OTHER_GUARDS.iter().any(|name| row.module.contains(name)) => {
                (1, Tone::Warning, tr("doubles our gates: turn one off").to_owned())
            }
            (true, Some("active")) => (3, Tone::Plain, tr("active").to_owned()),
            (true, None | Some("failed")) => (0, Tone::Danger, tr("failed").to_owned()),
            (true, Some(phase)) => (2, Tone::Warning, phase.to_owned()),
        };
        let mut rows: Vec<_> = rows.iter().map(|row| (state(row), row)).collect();
        rows.sort_by_key(|((rank, ..), _)| *rank);
        let item = |(at, ((_, tone, detail), row)): (usize, (_, &PluginRow))| Item {
            tone,
            ..Item::new(Target::Line(at), &row.module, detail)
        };
        rows.into_iter().enumerate().map(|row: (usize, ((u8, Tone, String), &PluginRow))| item(row)).collect()
    }
}

/// The newest first. Of the many that a night has, only those are listed that one key can reach: a page to either side
/// of the selection, and the two ends.
fn turns(watched: &Watched, menu: &Menu, now: Millis) -> Vec<Item> {
    let all = watched.transcript.as_ref().map_or(&[][..], |transcript| &transcript.turns);
    let all = &all[all.iter().take_while(|turn| turn.number == 0).count()..];
    let Some(newest) = all.len().checked_sub(1) else { return Vec::new() };
    let selected = match menu.selected {
        Some(Target::Turn(row)) => all.partition_point(|turn| turn.first_row <= row).saturating_sub(1),
        _ => newest,
    };
    let page = if menu.scroll.page == 0 { TALLEST_PAGE } else { menu.scroll.page };
    let near = selected.saturating_sub(page)..=newest.min(selected + page);
    let places: BTreeSet<_> = near.chain([0, newest]).collect();
    let items = places.into_iter().rev().map(|at| &all[at]).map(|turn| {
        let (end, outcome) =
            turn.ended.as_ref().map_or((now, tr("running").to_owned()), |(end, ending)| (*end, ending.words()));
        let detail = format!("{}  {}", span(end - turn.began), turn.cost.show(watched.engine.policy().prices.currency));
        Item {
            signals: turn.signals,
            ..Item::new(Target::Turn(turn.first_row), tr!("Turn {turn} {outcome}", turn = turn.number, outcome), detail)
        }
    });
    items.collect()
}

fn manage(board: &Board, watched: &Watched) -> Vec<Item> {
    let (run, currency) = (watched.engine.run(), watched.engine.policy().prices.currency);
    let queued = run.root.inbox.waiting().filter(|(_, message)| message.is_human(true)).map(|(lane, message)| {
        Item::new(
            Target::Queued(message.id.clone()),
            &message.text,
            if lane == Lane::NextStep { tr("next step") } else { tr("next turn") },
        )
    });
    let queued = queued.chain(board.deferred_in(&run.id).map(|deferred| {
        Item::new(Target::Queued(deferred.request_id.clone()), &deferred.text, tr("when the turn ends"))
    }));
    let mut children: Vec<_> = run.children.values().collect();
    children.sort_by_key(|child| !child.running);
    let children = children.into_iter().map(|child| {
        let detail =
            format!("{} {}", if child.running { tr("running") } else { tr("ended") }, child.cost.show(currency));
        Item::new(Target::Child(child.address.id.clone()), child.name(), detail)
    });
    let goal = run.goal.iter().map(|goal| Item::new(Target::Goal, &goal.objective, &goal.phase));
    let todos = run.todos.iter().enumerate().map(|(at, todo)| {
        let tick = match todo.status.as_str() {
            "completed" => "[x]",
            "in_progress" => "[>]",
            _ => "[ ]",
        };
        Item::new(Target::Line(at), format!("{tick} {}", todo.content), "")
    });
    let sections: [(_, Vec<_>); 4] = [
        (tr("Queued messages"), queued.collect()),
        (tr("Sub-agents"), children.collect()),
        (tr("Goal"), goal.collect()),
        (tr("Todos"), todos.collect()),
    ];
    let section = |(heading, items): (&str, Vec<Item>)| {
        let none = items.is_empty().then(|| Item::words(Tone::Note, tr("none")));
        [Item::words(Tone::Heading, heading)].into_iter().chain(items).chain(none)
    };
    sections.into_iter().flat_map(section).collect()
}

/// As `--set` takes it.
pub(super) fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(spelled).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
