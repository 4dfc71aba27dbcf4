### The drill, and what a harness can lack.

drill-of-questions = Answering
drill-of-stop = Stopping
this-is-drill = This is a drill. No run needs you. Real wake-ups will arrive like this one.
drill-ran-of-identical-calls = { $ran } of { $all } identical calls ran
drill-held-at-spent-of-all = held at { $spent } of { $all }, and went on after a release
drill-shown-and-answered = shown, and answered
drill-sub-agent-and-job-ended = a sub-agent and its job ended
drill-sub-agent-ended = a sub-agent ended; no job was tried
drill-change-waited = a change waited for approval, and did not run once it was denied
drill-channels-took-it-in-millis = { $names } took it in { $millis } ms
drill-plan-gate-is-off = the plan gate is off
drill-has-no-channel = the harness's settings name no channel; `dsh-watch setup` connects a phone
drill-harness-refused-calls = the harness refused each call by itself, so the gate had nothing to do
drill-no-tool-asks = the harness's default preset has no tool that asks
drill-no-sub-agent-began = the harness's default preset starts no sub-agent
drill-loop-got-through =
    { $ran } of { $all } identical calls ran, since { $why }.
    See preset, enabled, loopEnabled, loopBlockAt and loopExclude in `dsh-watch config`.
drill-cost-got-through =
    nothing held a run that billed { $all }, since { $why }.
    See preset, enabled, costEnabled, costHardStop and costTurnBudget in `dsh-watch config`.
drill-gate-is-off = the settings turn that gate off
drill-gate-only-warns = the settings only warn
drill-limits-are-wide = the settings allow that much
drill-wake-up-got-no-answer = a channel gave no answer in time. `dsh-watch notify test` tells which
drill-found-no-login = the plugin gets no login from the harness (connection.authenticatedUrl, webserver/entry-url), so the daemon sees no question
drill-found-no-link-why = the daemon can't reach the harness's API, so it sees no question: { $why }
drill-found-no-session-why = the harness would not start the drill's session: { $why }
drill-turn-ended-after-steps = the harness ended the turn by itself, at step { $steps }
drill-stood-still-after-steps = the run stood still at step { $steps }
drill-was-not-seen = the gates did not see the runaway in the harness's events (session/event)
drill-denied-calls-ran = calls that the plugin denied ran all the same (tools/pre-execute)
drill-held-run-went-on = the run went on while it was held (agent/pre-step)
drill-release-did-nothing = the run was held, but did not go on after a release
drill-question-was-not-shown = the request never reached the daemon (user-questions/request)
drill-answer-was-lost = the request was shown, but its answer never reached the model
drill-stop-left-agent = a stop left an agent at work
drill-stop-left-job = a stop left a background job running
drill-change-was-not-asked-about = a change ran without approval (tools/pre-execute)
drill-harness-is-guarded = { $harness } is guarded.
drill-harness-is-guarded-but-wakes-nobody =
    { $harness } is guarded, but its wake-up did not get through.
    Mend that channel, and run `dsh-watch drill` again.
drill-settings-let-runaway-through =
    on { $harness }, the settings would let a runaway through.
    Change them in config.toml, and run `dsh-watch drill` again.
drill-harness-failed =
    { $harness } failed the drill, so a runaway may get through.
    Upgrade dsh-watch, go back to a version of dsh that passed, or take out the
    harness's plugin that is in the way. Then run `dsh-watch drill` again.
drill-needs-plugin =
    a drill needs this build's plugin, loaded in the harness.
    Run `dsh-watch plugin install` on the harness's machine.
drill-was-cut-short =
    the drill was cut short, since the harness, its plugin or the daemon went away.
    Run it again; `dsh-watch doctor` tells what is wrong.
drill-failed-on-harness = The drill failed on { $harness }: { $subjects }.
DRILL-FAILED-subjects = DRILL FAILED ({ $subjects })
subject-failed-its-drill-why = { $subject } failed its drill: { $why }. This stands until `dsh-watch drill` passes
no-drill-came-to-its-end = No drill has come to its end on this version of the harness. Run `dsh-watch drill`
harness-lacks-method-loss = The harness has no method { $names }, so { $loss }
without-it-no-turn-is-stopped = only the plugin can stop a turn
without-it-no-sub-agent-is-stopped = only the plugin can stop a sub-agent
without-it-no-job-is-ended = only the plugin can end a job
without-it-no-run-is-steered = a run can't be steered or resumed
without-it-nothing-is-answered = questions and approvals can't be answered from here
drill-text-held-by-gate = { $text }; the hold came from another gate: { $gate }
drill-of-no-gate = no gate was tried
drill-tried-no-gate-why = The drill could try no gate: { $why }. This stands until `dsh-watch drill` passes
drill-harness-started-no-session =
    no gate could be tried on { $harness }.
    If its own page can't start a session either, mend that. Otherwise upgrade dsh-watch. Then run `dsh-watch drill` again.
drill-found-no-fault = the last one found no fault in this harness
drill-has-not-run = none has run on this version of the harness, and our tests don't cover it. Run `dsh-watch drill`
