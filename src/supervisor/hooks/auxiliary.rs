//! Takes the plugin's word of a request that no log has.

use crate::decode;
use crate::domain::auxiliary::Auxiliary;
use crate::follow::run::Run;
use crate::protocol::plugin::{Incoming, Outgoing};
use crate::session::estimate;

/// Returns the receipt. As with a step, a request that brought nothing is not billed.
pub(super) fn bill(run: &mut Run, Incoming { id, agent, route, time, request, .. }: Incoming) -> Outgoing {
    let [sent, streamed] = ["sent", "streamed"].map(|size| request[size].as_u64().unwrap_or(0));
    let reported = decode::usage(&request["usage"]);
    let usage = reported.or((streamed > 0).then(|| estimate::of_sizes(sent, streamed)));
    let is_new = !run.entries.iter().filter_map(|entry| entry.auxiliary()).any(|known| id == *known.id);
    if is_new && let Some(usage) = usage {
        let request = Auxiliary { id: decode::text(&id), requests: 1, route, usage, estimated: reported.is_none() };
        let effects = run.engine.bill_auxiliary(&agent, request, time);
        run.absorb(effects);
    }
    Outgoing::Billed { id }
}
