//! One run under the judge: the hooks that wait for its engine, and what the engine's commands mean to the plugin.

use serde_json::Value;

use super::pipe::{CardRelease, Incoming, Outgoing, Standing, Verdict};
use crate::decode;
use crate::domain::command::Command;
use crate::domain::event::{Delta, Event};
use crate::domain::money::Money;
use crate::domain::request::Settlement;
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::engine::{CallVerdict, Effects, Engine, Hold, Phase, Position, Release, Resumer, StepVerdict};
use crate::guards::GateId;
use crate::guards::entry::{Entry, Lift};
use crate::supervisor::run::Run;

/// A step, or with a route its request, that waits for a verdict.
struct Ask {
    id: Value,
    agent: SessionId,
    route: Option<Route>,
    /// A hold has kept it waiting.
    paused: bool,
    /// It has waited for the steps of other agents.
    queued: bool,
}

pub(super) struct JudgedRun {
    pub run: Run,
    /// Its harness has no web port.
    pub is_headless: bool,
    asks: Vec<Ask>,
    /// A "continue" that released a sub-agent. Left alone it would cost a turn of the root.
    absorbed: Option<String>,
    /// What the plugin was last told.
    card: Option<Millis>,
    standing: Option<Standing>,
    commands: Vec<Command>,
    unpublished: Vec<Entry>,
}

pub(super) fn standing(engine: &Engine) -> Standing {
    Standing { waits: engine.fails_closed(), confirms: engine.confirmed_tools(), asks_routes: engine.holds_routes() }
}

impl JudgedRun {
    pub fn new(mut run: Run, was_unguarded: bool, now: Millis) -> Self {
        run.engine.set_enforcing(true);
        run.engine.set_position(Position::Pipeline { can_pause: true });
        run.engine.set_resumer(Resumer::Enforcer { stagger_pct: 0 });
        let effects = if was_unguarded { run.engine.look(now) } else { Effects::default() };
        let mut judged = Self {
            run,
            is_headless: false,
            asks: Vec::new(),
            absorbed: None,
            card: None,
            standing: None,
            commands: Vec::new(),
            unpublished: Vec::new(),
        };
        judged.take(effects);
        judged
    }

    /// `event` is the one in the message, decoded.
    pub fn handle(&mut self, message: Incoming, event: Option<Event>, now: Millis, out: &mut Vec<Outgoing>) {
        let (engine, agent) = (&mut self.run.engine, &message.agent);
        let request_id = message.id.as_str().unwrap_or_default();
        if message.kind == "ask" {
            engine.set_position(Position::Pipeline { can_pause: message.can_pause });
            self.is_headless = !message.can_pause;
            // A headless harness ends with its turn.
            engine.set_resumer(if self.is_headless { Resumer::None } else { Resumer::Enforcer { stagger_pct: 0 } });
        }
        let effects = match (message.kind, message.hook) {
            ("event", _) => {
                let Some(event) = event else { return };
                message.parent.iter().for_each(|parent| engine.introduce(agent, parent));
                engine.observe(agent, &event, Phase::Live)
            }
            ("stream", _) if message.is_thinking => engine.stream(agent, &Delta::Reasoning(message.text), now),
            ("stream", _) => engine.stream(agent, &Delta::Text(message.text), now),
            ("ask", "call") => {
                let (verdict, effects) =
                    engine.before_call(agent, &message.call_id, &message.tool, message.nested, now);
                let verdict = match verdict {
                    CallVerdict::Allow => Verdict::of("go", None),
                    CallVerdict::Deny(reason) => Verdict::of("deny", Some(reason)),
                    CallVerdict::Confirm => Verdict::of("confirm", None),
                };
                out.push(Outgoing::Verdict { id: message.id, verdict });
                effects
            }
            ("ask", hook) => {
                let route = (hook == "request").then_some(message.route);
                return self.asks.push(Ask {
                    id: message.id,
                    agent: message.agent,
                    route,
                    paused: message.paused,
                    queued: false,
                });
            }
            ("withdraw", _) => return self.asks.retain(|ask| ask.id != message.id),
            ("confirmed", _) => engine.confirmed(agent, &message.call_id, message.allowed, now),
            ("request", _) => {
                return engine.request_opened(
                    decode::request(request_id, agent.clone(), &message.request),
                    message.time,
                    false,
                );
            }
            ("request-closed", _) => return engine.request_closed(request_id),
            // A plugin of an earlier release names no hold.
            ("release", _) if message.hold.is_none_or(|since| engine.target().hold == Some(since)) => {
                return self.release(message.amount, now);
            }
            ("stop", _) => engine.stop(now),
            _ => return,
        };
        self.take(effects);
    }

    fn release(&mut self, amount: Option<Money>, now: Millis) {
        match self.run.engine.release(amount, now) {
            Some(Release::Message(command)) => self.commands.push(command),
            Some(Release::Entry(entry)) => {
                self.unpublished.push(entry.clone());
                self.adopt(entry, now);
            }
            None => {}
        }
    }

    pub fn is_finished(&self, now: Millis) -> bool {
        self.asks.is_empty() && self.run.is_finished(now)
    }

    pub fn adopt(&mut self, entry: Entry, now: Millis) {
        let effects = self.run.engine.adopt(&entry, now);
        self.run.keep(entry);
        self.take(effects);
    }

    /// A console knows requests by other ids than the plugin, so this holds for all of the agent's.
    pub fn typing(&mut self, agent: &SessionId, is_typing: bool, now: Millis) {
        let engine = &mut self.run.engine;
        let ids: Vec<_> = engine
            .waiting()
            .iter()
            .filter(|waiting| waiting.request.agent == *agent)
            .map(|w| w.request.id.clone())
            .collect();
        ids.iter().for_each(|id| engine.typing(id, is_typing, now));
    }

    /// Answers what can be answered now. Returns the new entries.
    pub fn settle(&mut self, now: Millis, out: &mut Vec<Outgoing>) -> Vec<Entry> {
        let effects = self.run.engine.poll(now);
        self.take(effects);
        self.absorb_release(out);
        for ask in std::mem::take(&mut self.asks) {
            self.answer(ask, now, out);
        }
        for command in std::mem::take(&mut self.commands) {
            self.relay(command, now, out);
        }

        let (engine, root) = (&self.run.engine, &self.run.engine.session().id);
        let hold = engine.hold().filter(|_| !self.asks.is_empty());
        let card = hold.map(|hold| hold.since);
        if card != self.card {
            out.push(Outgoing::Hold {
                root: root.clone(),
                text: hold.map(|hold| card_text(engine, hold)),
                hold: card,
                releases: card_releases(engine),
            });
            self.card = card;
        }
        let standing = standing(engine);
        if self.standing.as_ref() != Some(&standing) {
            out.insert(0, Outgoing::Standing { root: Some(root.clone()), standing: standing.clone() });
            self.standing = Some(standing);
        }
        std::mem::take(&mut self.unpublished)
    }

    fn take(&mut self, effects: Effects) {
        self.commands.extend(effects.commands);
        effects.entries.iter().for_each(|entry| self.run.keep(entry.clone()));
        self.unpublished.extend(effects.entries);
    }

    /// A release word that no paused step of the root can take along is taken out of the inbox.
    fn absorb_release(&mut self, out: &mut Vec<Outgoing>) {
        let (engine, root) = (&self.run.engine, &self.run.engine.session().id);
        let mut paused = self.asks.iter().filter(|ask| ask.paused).peekable();
        if let Some(lifting) = engine.lifting().filter(|lifting| lifting.by == Lift::Release && engine.hold().is_none())
            && let Some(message) = &lifting.message
            && paused.peek().is_some()
            && !paused.any(|ask| ask.agent == *root && ask.route.is_none())
        {
            out.push(Outgoing::Remove { agent: root.clone(), message: message.clone() });
            self.absorbed = Some(message.clone());
        }
    }

    fn answer(&mut self, mut ask: Ask, now: Millis, out: &mut Vec<Outgoing>) {
        let engine = &mut self.run.engine;
        let is_root = ask.agent == engine.session().id;
        let lifting = engine.lifting().filter(|_| ask.paused && engine.hold().is_none()).cloned();
        let message = lifting.as_ref().and_then(|lifting| lifting.message.clone()).filter(|_| is_root);
        if lifting.is_some_and(|lifting| lifting.by == Lift::Message) {
            let verdict = Verdict {
                wake: message,
                ..Verdict::of("cancel", Some("dsh-watch: a person gave new directions".into()))
            };
            return out.push(Outgoing::Verdict { id: ask.id, verdict });
        }
        let (verdict, effects) = match &ask.route {
            Some(route) => engine.before_request(&ask.agent, route, now),
            None => engine.before_step(&ask.agent, now),
        };
        self.take(effects);
        let verdict = match verdict {
            StepVerdict::Go(notices) => {
                let inbox = self.run.engine.session().agent(&ask.agent).map(|agent| &agent.inbox);
                let requeue = inbox.and_then(|inbox| inbox.prompt_beside_resume()).map(|prompt| prompt.id.clone());
                let drop = self.absorbed.take_if(|_| is_root);
                Verdict { notices, take: message, drop, requeue, ..Verdict::of("go", None) }
            }
            StepVerdict::Cancel(reason) => Verdict::of("cancel", Some(reason)),
            StepVerdict::Wait | StepVerdict::Queue => {
                let queued = verdict == StepVerdict::Queue;
                if !std::mem::replace(if queued { &mut ask.queued } else { &mut ask.paused }, true) {
                    out.push(Outgoing::Paused { id: ask.id.clone(), queued });
                }
                return self.asks.push(ask);
            }
        };
        out.push(Outgoing::Verdict { id: ask.id, verdict });
    }

    fn relay(&mut self, command: Command, now: Millis, out: &mut Vec<Outgoing>) {
        let engine = &mut self.run.engine;
        match command {
            Command::Cancel { agent, .. } => {
                let cut = engine.cut_of(&agent.id);
                let reason = cut.map(|cut| format!("dsh-watch: {}", cut.why)).or(engine.hold().map(Hold::reason));
                out.extend(reason.map(|reason| Outgoing::Cancel {
                    agent: agent.id,
                    reason,
                    then: cut.map(|cut| cut.notice.clone()),
                }));
            }
            Command::Prompt { to, text, .. } => out.push(Outgoing::Steer { agent: to.id, text }),
            Command::Withdraw { from, message_id } => out.push(Outgoing::Remove { agent: from, message: message_id }),
            Command::KillJob { owner, job } => out.push(Outgoing::KillJob { agent: owner, job }),
            Command::ResumeGoal { root, id, revision } => out.push(Outgoing::ResumeGoal { agent: root, id, revision }),
            // The judge settles a request only by its timer.
            Command::Settle { request, with } => {
                let effects = engine.settlement_sent(&request, true, now);
                self.take(effects);
                out.push(Outgoing::Expire {
                    id: request,
                    words: if let Settlement::TimeOut(words) = with { words } else { String::new() },
                });
            }
            // Only an operator asks for the others.
            _ => {}
        }
    }
}

fn card_releases(engine: &Engine) -> Vec<CardRelease> {
    let plain = engine.takes_release(None).then(|| CardRelease { label: "Release".into(), amount: None });
    let label = |amount: Money| format!("Allow {} more", amount.show(engine.policy().prices.currency));
    let limited = engine.offered_amount().map(|amount| CardRelease { label: label(amount), amount: Some(amount) });
    Vec::from_iter(plain.or(limited))
}

fn card_text(engine: &Engine, hold: &Hold) -> String {
    let way_on = match hold.finding.gate() {
        GateId::Daily => "Only an amount for all runs, or a higher costDailyBudget, lets it go on".to_owned(),
        _ => format!("A release {}", engine.release_words().unwrap_or_default()),
    };
    let text = format!("{} paused this run: {}. {way_on}.", hold.finding.gate().name(), hold.finding);
    [text].into_iter().chain(hold.evidence.iter().take(5).cloned()).collect::<Vec<_>>().join("\n")
}
