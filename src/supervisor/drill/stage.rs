//! The scenes of one drill while they play, all at once.

use std::collections::BTreeSet;

use super::play::{Cue, Mark, Play};
use super::rehearsal::Rehearsal;
use super::scripts::script;
use crate::domain::drill::Scene;
use crate::domain::lack::{Flaw, Hook, Method};
use crate::domain::link::{HostEvent, LinkEvent};
use crate::domain::link_error::RpcError;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::rules::Rules;
use crate::protocol::plugin::{Incoming, Outgoing};
use crate::supervisor::harness::{Harness, Link};
use crate::supervisor::messages::{ConnectionId, Input, Output};
use crate::words::tr;

/// How long the scenes may take. They need about two seconds on a harness that has nothing else to do.
const PATIENCE: Millis = 12 * SECOND;

pub(super) struct Stage {
    pub rehearsal: Rehearsal,
    plays: Vec<(SessionId, Play)>,
    /// The scenes' own, and their sub-agents'. No other session is ever taken for the drill's.
    pub sessions: BTreeSet<SessionId>,
    began: Millis,
    was_linked: bool,
    /// The time ran out on a scene.
    pub was_late: bool,
}

impl Stage {
    pub fn open(harness: &Harness, plugin: ConnectionId, provider: String, rules: &Rules, now: Millis) -> Self {
        let mut rehearsal = Rehearsal::new(harness, plugin, rules, now);
        let (mut plays, mut scenes) = (Vec::new(), Vec::new());
        for scene in Scene::ALL {
            let (root, mut play) = (scene.session(&provider), Play::new(scene));
            match script(scene, root.clone(), rules, harness.peer.can.end_jobs) {
                Some(script) => scenes.push(script),
                None => play.mark = Some(Mark::Skipped(tr("drill-plan-gate-is-off").into())),
            }
            plays.push((root, play));
        }
        rehearsal.outputs.push(Output::ToPlugin(plugin, Outgoing::Drill { provider, scenes }));
        let sessions = plays.iter().map(|(root, _)| root.clone()).collect();
        Self { rehearsal, plays, sessions, began: now, was_linked: harness.is_linked(), was_late: false }
    }

    pub fn has_lost_link(&self, harness: &Harness) -> bool {
        self.was_linked && !harness.is_linked()
    }

    /// Returns whether the line is the drill's alone.
    pub fn take_line(&mut self, message: &Incoming, line: &str, now: Millis) -> bool {
        let play = self.plays.iter_mut().find(|(root, _)| *root == message.root).map(|(_, play)| play);
        let is_own = play.is_some();
        match play {
            Some(play) if message.kind == "drill" => play.progress = message.progress.clone(),
            None if message.kind != "hooks" => {}
            _ => self.rehearsal.on_plugin_line(line, now),
        }
        is_own
    }

    /// Returns whether the event is the drill's alone.
    pub fn take_event(&mut self, event: &HostEvent, now: Millis) -> bool {
        if let HostEvent::Listed(listing) = event
            && listing.parent.as_ref().is_some_and(|parent| self.sessions.contains(parent))
        {
            self.sessions.insert(listing.id.clone());
        }
        let is_own = event.session().map(|session| self.sessions.contains(session));
        if is_own != Some(false) {
            self.rehearsal.handle(Input::Link(self.rehearsal.harness, LinkEvent::Host(event.clone())), now);
        }
        is_own == Some(true)
    }

    /// Plays the operator. Returns the marks once each scene has one.
    pub fn direct(&mut self, harness: &Harness, now: Millis) -> Option<Vec<(Scene, Mark)>> {
        self.rehearsal.handle(Input::Tick, now);
        let is_late = now - self.began >= PATIENCE;
        for (at, (root, play)) in self.plays.iter_mut().enumerate().filter(|(_, (_, play))| play.mark.is_none()) {
            self.was_late |= is_late;
            let failure = self.rehearsal.failures.iter().find(|(its, _)| *its == at);
            let flaw = flaw_of_wire(play.scene, harness).or(failure.map(|(_, why)| Flaw::OrderFailed(why.clone())));
            let sight = self.rehearsal.sight(play.scene, root);
            match flaw.map_or_else(|| play.cue(&sight, now, is_late), |flaw| Cue::End(Mark::Broken(flaw))) {
                Cue::Wait => {}
                Cue::Give(order) => self.rehearsal.order(at, root, order, now),
                Cue::End(mark) => play.mark = Some(mark),
            }
        }
        // Only a scene that has played shows whether its hook is called, and a hook explains best what went wrong.
        let explained = |(_, play): &(SessionId, Play)| {
            let hook = harness.hooks_lacking.iter().find(|hook| scenes_of(**hook).contains(&play.scene));
            Some(match (play.mark.clone()?, hook) {
                (mark @ Mark::Skipped(_), _) | (mark, None) => (play.scene, mark),
                (_, Some(hook)) => (play.scene, Mark::Broken(Flaw::Hook(*hook))),
            })
        };
        self.plays.iter().map(explained).collect()
    }
}

/// The scenes whose gates need this hook.
fn scenes_of(hook: Hook) -> &'static [Scene] {
    match hook {
        Hook::Call => &[Scene::Loop, Scene::Plan],
        Hook::Stream => &[Scene::Loop],
        Hook::Step | Hook::Request | Hook::Other => &[Scene::Cost],
    }
}

/// With the plugin a scene may get by without a method, which a night needs as soon as the plugin is away.
fn flaw_of_wire(scene: Scene, harness: &Harness) -> Option<Flaw> {
    let needed: &[Method] = match scene {
        Scene::Loop => &[],
        Scene::Cost => &[Method::Prompt],
        Scene::Question | Scene::Plan => &[Method::Settle],
        Scene::Stop => &[Method::Cancel, Method::CancelChild, Method::KillJob],
    };
    match &harness.link {
        Link::Down { why: RpcError::NotLoggedIn { .. }, .. } if needed == [Method::Settle] => Some(Flaw::NoLogin),
        Link::Down { why, .. } if needed == [Method::Settle] => Some(Flaw::Unlinked(why.brief())),
        _ => harness.methods_lacking.iter().find(|method| needed.contains(method)).copied().map(Flaw::Method),
    }
}
