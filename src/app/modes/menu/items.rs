//! What each menu lists.

use std::collections::BTreeSet;

use super::{Item, Menu, MenuKind, Target, Tone};
use crate::app::App;
use crate::app::browse::Filter;
use crate::board::Board;
use crate::domain::Millis;
use crate::domain::catalog::PluginRow;
use crate::domain::message::Lane;
use crate::domain::signal::Signal;
use crate::domain::text::{span, tokens};
use crate::domain::usage::Route;
use crate::follow::run::Run;
use crate::transcript::Class;
use crate::words::tr;

/// The page height that is assumed until a frame has reported the real one.
const TALLEST_PAGE: usize = 200;
/// Plugins whose gates or timers would act beside ours.
const OTHER_GUARDS: [&str; 2] = ["discipline-guard", "ask-user-timeout"];
impl App {
    pub fn menu_items(&self, menu: &Menu, now: Millis) -> Vec<Item> {
        match (menu.kind, self.run()) {
            (MenuKind::Settings, run) => self.settings(run),
            (MenuKind::Choices, _) => {
                let words = self.preferences.setting_choices.get(&menu.setting).into_iter().flatten();
                words.map(|word| Item::new(Target::Choice(word.clone()), word, "")).collect()
            }
            (MenuKind::Plugins, _) => plugins(menu),
            (MenuKind::Filter, Some(run)) => self.filters(run),
            (MenuKind::Timeline, Some(run)) => turns(run, menu, now),
            (MenuKind::Manage, Some(run)) => manage(self.board(), run),
            (MenuKind::Models, Some(run)) => models(run, menu, now),
            (_, None) => Vec::new(),
        }
    }

    fn filters(&self, run: &Run) -> Vec<Item> {
        let (now, session) = (&self.stream.filter, run.engine.session());
        let mut items = Vec::new();
        let mut choice = |heading: Option<&str>, text: &str, filter: Filter| {
            items.extend(heading.map(|heading| Item::words(Tone::Heading, heading)));
            let mark = if filter == *now { "(•)" } else { "( )" };
            items.push(Item::new(Target::Filter(filter, items.len()), format!("{mark} {text}"), ""));
        };
        choice(None, tr("Everything"), Filter::default());
        choice(Some(tr("Kind")), tr("any-kind"), Filter { class: None, ..now.clone() });
        let classes = [
            (tr("Messages"), Class::Message),
            (tr("shell-calls"), Class::Shell),
            (tr("file-edits"), Class::Edit),
            (tr("other-calls"), Class::OtherCall),
            (tr("gate-actions"), Class::Gate),
        ];
        classes.into_iter().for_each(|(text, class)| choice(None, text, Filter { class: Some(class), ..now.clone() }));
        choice(Some(tr("Signal")), tr("with-or-without-one"), Filter { signal: None, ..now.clone() });
        choice(None, tr("any-signal"), Filter { signal: Some(None), ..now.clone() });
        for signal in Signal::ALL {
            choice(None, signal.name(), Filter { signal: Some(Some(signal)), ..now.clone() });
        }
        choice(Some(tr("Agent")), tr("any-agent"), Filter { agent: None, ..now.clone() });
        choice(None, tr("the-root"), Filter { agent: Some(session.id.clone()), ..now.clone() });
        for (id, child) in &session.children {
            choice(None, &child.name(), Filter { agent: Some(id.clone()), ..now.clone() });
        }
        items
    }
}

fn models(run: &Run, menu: &Menu, now: Millis) -> Vec<Item> {
    let (session, prices) = (run.engine.session(), &run.engine.policy().prices);
    let mut items = vec![Item::words(Tone::Warning, tr("this-also-changes-harness-default-model"))];
    let routes: Vec<&Route> = match &menu.models {
        Some(Ok(routes)) if !routes.is_empty() => routes.iter().collect(),
        catalogue => {
            let why = if catalogue.is_none() {
                tr("asking-harness-for-its-catalogue")
            } else {
                tr("harness-has-no-catalogue-to-give")
            };
            items.push(Item::words(Tone::Note, tr!("why-these-are-routes-in-log", why)));
            session.meter.by_route.keys().collect()
        }
    };
    let context = session.root.context;
    items.extend(routes.into_iter().map(|route| {
        let cost = prices.resend(route, context, now).show(prices.currency);
        let detail = if *route == session.root.route {
            tr("in-use").to_owned()
        } else {
            tr!("resending-tokens-costs-cost", tokens = tokens(context), cost)
        };
        Item::new(Target::Model(route.clone()), format!("{} ({})", route.model, route.provider), detail)
    }));
    items
}

fn plugins(menu: &Menu) -> Vec<Item> {
    let rows = match &menu.plugins {
        None => return vec![Item::words(Tone::Note, tr("asking-harness"))],
        Some(Err(why)) => return vec![Item::words(Tone::Danger, why)],
        Some(Ok(rows)) => rows,
    };
    let state = |row: &PluginRow| match (row.enabled, row.phase.as_deref()) {
        (false, _) => (4, Tone::Note, tr("off").to_owned()),
        (true, Some("active")) if OTHER_GUARDS.iter().any(|name| row.module.contains(name)) => {
            (1, Tone::Warning, tr("doubles-our-gates-turn-one-off").to_owned())
        }
        (true, Some("active")) => (3, Tone::Plain, tr("active").to_owned()),
        (true, None | Some("failed")) => (0, Tone::Danger, tr("failed").to_owned()),
        (true, Some(phase)) => (2, Tone::Warning, phase.to_owned()),
    };
    let mut rows: Vec<_> = rows.iter().map(|row| (state(row), row)).collect();
    rows.sort_by_key(|((rank, ..), _)| *rank);
    let rows = rows.into_iter().enumerate();
    rows.map(|(at, ((_, tone, detail), row))| Item { tone, ..Item::new(Target::Line(at), &row.module, detail) })
        .collect()
}

/// The newest first. Of the many that a night has, only those are listed that one key can reach: a page to either side
/// of the selection, and the two ends.
fn turns(run: &Run, menu: &Menu, now: Millis) -> Vec<Item> {
    let all = run.transcript.as_ref().map_or(&[][..], |transcript| &transcript.turns);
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
        let detail = format!("{}  {}", span(end - turn.began), turn.cost.show(run.engine.policy().prices.currency));
        Item {
            signals: turn.signals,
            ..Item::new(Target::Turn(turn.first_row), tr!("turn-outcome", turn = turn.number, outcome), detail)
        }
    });
    items.collect()
}

fn manage(board: &Board, run: &Run) -> Vec<Item> {
    let (session, currency) = (run.engine.session(), run.engine.policy().prices.currency);
    let queued = session.root.inbox.waiting().filter(|(_, message)| message.is_human(true)).map(|(lane, message)| {
        let when = if lane == Lane::NextStep { tr("next-step") } else { tr("next-turn") };
        Item::new(Target::Queued(message.id.clone()), &message.text, when)
    });
    let queued =
        queued.chain(board.deferred_in(&session.id).map(|deferred| {
            Item::new(Target::Queued(deferred.request_id.clone()), &deferred.text, tr("when-turn-ends"))
        }));
    let mut children: Vec<_> = session.children.values().collect();
    children.sort_by_key(|child| !child.running);
    let children = children.into_iter().map(|child| {
        let detail =
            format!("{} {}", if child.running { tr("running") } else { tr("ended") }, child.cost.show(currency));
        Item::new(Target::Child(child.address.id.clone()), child.name(), detail)
    });
    let goal = session.goal.iter().map(|goal| Item::new(Target::Goal, &goal.objective, &goal.phase));
    let todos =
        session.tasks.current.todos.iter().enumerate().map(|(at, todo)| Item::new(Target::Line(at), todo.line(), ""));
    let sections: [(_, Vec<_>); 4] = [
        (tr("queued-messages"), queued.collect()),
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
