//! The hooks of one run that wait for its engine, and what the engine's commands mean to the plugin.

use serde_json::Value;

use crate::decode;
use crate::domain::command::Command;
use crate::domain::event::NEW_DIRECTIONS;
use crate::domain::event::{Delta, Event};
use crate::domain::money::Money;
use crate::domain::request::Request;
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::engine::{CallVerdict, Engine, Hold, Phase, Release, StepVerdict};
use crate::follow::run::Run;
use crate::guards::entry::Lift;
use crate::protocol::plugin::{CardRelease, Incoming, Outgoing, Standing, Verdict};

/// A step, or with a route its request, that waits for a verdict.
#[derive(Debug)]
struct Ask {
    id: Value,
    agent: SessionId,
    route: Option<Route>,
    /// A hold has kept it waiting.
    paused: bool,
    /// It has waited for the steps of other agents.
    queued: bool,
}

#[derive(Debug, Default)]
pub(in crate::supervisor) struct Hooks {
    asks: Vec<Ask>,
    /// Under the plugin's own ids.
    pub(super) requests: Vec<Request>,
    /// A "continue" that released a sub-agent. Left alone it would cost a turn of the root.
    absorbed: Option<String>,
    /// What the plugin was last told.
    card: Option<Millis>,
    standing: Option<Standing>,
}

pub(super) fn standing(engine: &Engine) -> Standing {
    Standing {
        waits: engine.fails_closed(),
        confirms: engine.confirmed_tools(),
        asks_routes: engine.holds_routes(),
        checks: engine.has_check(),
    }
}

impl Hooks {
    pub fn is_idle(&self) -> bool {
        self.asks.is_empty() && self.requests.is_empty()
    }

    /// `event` is the one in the message, decoded.
    pub(super) fn handle(
        &mut self,
        run: &mut Run,
        message: Incoming,
        event: Option<Event>,
        now: Millis,
        out: &mut Vec<Outgoing>,
    ) {
        let (engine, agent) = (&mut run.engine, &message.agent);
        let request_id = message.id.as_str().unwrap_or_default();
        let effects = match (message.kind, message.hook) {
            ("event", _) => {
                let Some(event) = event else { return };
                message.parent.iter().for_each(|parent| engine.introduce(agent, parent));
                run.observe(agent, &event, Phase::Live)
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
            // The plan gate's card has been answered, so only a checkpoint can still be due.
            ("ask", "approved") => {
                return out.push(Outgoing::Verdict { id: message.id, verdict: Verdict::of("go", None) });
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
            ("bill", _) => return out.push(super::auxiliary::bill(run, message)),
            ("withdraw", _) => return self.asks.retain(|ask| ask.id != message.id),
            ("confirmed", _) => engine.confirmed(agent, &message.call_id, message.allowed, now),
            ("request", _) => return self.requests.push(decode::request(request_id, agent.clone(), &message.request)),
            ("request-closed", _) => {
                self.requests.retain(|request| request.id != request_id);
                return engine.request_closed(request_id);
            }
            ("release", _) if message.hold.is_some() && engine.target().hold == message.hold => {
                return match engine.release(message.amount, now) {
                    Some(Release::Message(command)) => run.commands.push(command),
                    Some(Release::Entry(entry)) => run.record(entry, now),
                    None => {}
                };
            }
            ("stop", _) => engine.stop(now),
            _ => return,
        };
        run.absorb(effects);
    }

    /// Answers what can be answered now, and returns when the engine next has something to do. Commands that the
    /// plugin can't carry out stay in the run, for the wire. The root's next step takes the `notices` along.
    pub(super) fn settle(
        &mut self,
        run: &mut Run,
        now: Millis,
        notices: &mut Vec<String>,
        out: &mut Vec<Outgoing>,
    ) -> Option<Millis> {
        let effects = run.engine.poll(now);
        let due = effects.wake_at;
        run.absorb(effects);
        self.absorb_release(&run.engine, out);
        for ask in std::mem::take(&mut self.asks) {
            self.answer(run, ask, now, notices, out);
        }
        for command in std::mem::take(&mut run.commands) {
            self.relay(run, command, now, out);
        }

        let (engine, root) = (&run.engine, &run.engine.session().id);
        let hold = if self.asks.is_empty() { None } else { engine.hold() };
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
        due
    }

    /// A release word that no paused step of the root can take along is taken out of the inbox.
    fn absorb_release(&mut self, engine: &Engine, out: &mut Vec<Outgoing>) {
        let root = &engine.session().id;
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

    fn answer(&mut self, run: &mut Run, mut ask: Ask, now: Millis, owed: &mut Vec<String>, out: &mut Vec<Outgoing>) {
        let engine = &mut run.engine;
        let is_root = ask.agent == engine.session().id;
        let lifting = engine.lifting().filter(|_| ask.paused && engine.hold().is_none()).cloned();
        let message = lifting.as_ref().and_then(|lifting| lifting.message.clone()).filter(|_| is_root);
        if lifting.is_some_and(|lifting| lifting.by == Lift::Message) {
            let verdict = Verdict { wake: message, ..Verdict::of("cancel", Some(NEW_DIRECTIONS.into())) };
            return out.push(Outgoing::Verdict { id: ask.id, verdict });
        }
        let (verdict, effects) = match &ask.route {
            Some(route) => engine.before_request(&ask.agent, route, now),
            None => engine.before_step(&ask.agent, now),
        };
        run.absorb(effects);
        let verdict = match verdict {
            StepVerdict::Go(mut notices) => {
                if is_root && ask.route.is_none() {
                    notices.append(owed);
                }
                let inbox = run.engine.session().agent(&ask.agent).map(|agent| &agent.inbox);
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

    fn relay(&mut self, run: &mut Run, command: Command, now: Millis, out: &mut Vec<Outgoing>) {
        let engine = &mut run.engine;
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
            command => match self.expire(run, &command, now) {
                Some(expiry) => out.push(expiry),
                None => run.commands.push(command),
            },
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
    let way_on = match hold.finding.gate().covers_all_runs() {
        true => "Only an amount for all runs, or a higher costDailyBudget, lets it go on".to_owned(),
        false => format!("A release {}", engine.release_words().unwrap_or_default()),
    };
    let text = format!("{} paused this run: {}. {way_on}.", hold.finding.gate().name(), hold.finding);
    [text].into_iter().chain(hold.evidence.iter().take(5).cloned()).collect::<Vec<_>>().join("\n")
}
