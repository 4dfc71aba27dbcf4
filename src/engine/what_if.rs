//! The gates on a stored log: the hooks that the plugin would have called, inferred from the events.

use super::{CallVerdict, Effects, Engine, Phase, Position};
use crate::domain::SessionId;
use crate::domain::event::{Body, Event};

impl Engine {
    /// The log goes on where a gate would have held it, so a hold lasts until a person speaks, and hides further ones.
    pub fn reenact(&mut self, agent: &SessionId, event: &Event) -> Effects {
        (self.present.enforcing, self.present.position) = (true, Position::Pipeline { can_pause: false });
        let written = match &event.body {
            Body::Reply(reply) => [&*reply.reasoning, &reply.text],
            Body::Call(call) if !call.nested => ["", &call.arguments],
            _ => ["", ""],
        };
        let shortest = self.policy_of(agent).settings.stuck.reply_bytes as usize;
        for (text, is_thinking) in written.into_iter().zip([true, false]) {
            if text.len() >= shortest.max(1) && self.hold.is_none() {
                // As a stream would: a loop is cut only if something follows it.
                let (most, last) = text.split_at(text.floor_char_boundary(text.len() - 1));
                self.judge_piece(agent, most, is_thinking, event.time);
                self.judge_piece(agent, last, is_thinking, event.time);
                self.gates.iter_mut().for_each(|(_, gate)| gate.on_stream_reset(agent));
            }
        }
        let mut effects = self.observe(agent, event, Phase::Live);
        let hooked = match &event.body {
            _ if self.hold.is_some() => return effects,
            // Where a gate did hold the next step, that step is in no log.
            Body::Reply(reply) if reply.asks_for_calls => self.before_step(agent, event.time).1,
            Body::StepStart => self.before_step(agent, event.time).1,
            Body::Routed { route, .. } => self.before_request(agent, route, event.time).1,
            Body::Call(call) => match self.before_call(agent, &call.id, &call.tool, call.nested, event.time) {
                // The call did run, so its approval is taken as given.
                (CallVerdict::Confirm, _) => self.confirmed(agent, &call.id, true, event.time),
                (_, effects) => effects,
            },
            _ => return effects,
        };
        effects.entries.extend(hooked.entries);
        effects
    }

    /// A hold that is still in force never happened, so it says nothing of how the run stands.
    pub fn end_reenactment(&mut self) {
        self.hold = None;
    }
}
