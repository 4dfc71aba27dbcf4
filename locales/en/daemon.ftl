### Protection, orders and the daemon's records.

daemon-process-pid-does-not-end =
    the daemon, process { $pid }, does not end.
    Kill it.
daemon-is-dsh-watch-version =
    the daemon is dsh-watch { $version }, which is newer than this one.
    Upgrade this copy, or use that one.
daemon-does-not-answer =
    the daemon does not answer.
    Run `dsh-watch daemon run` to see why.
daemon-cant-be-started-from-path =
    the daemon can't be started from { $path } ({ $error }).
    Install dsh-watch again.
daemon-cant-start-why = the daemon can't start: { $why }
newer-dsh-watch-is-daemon-already =
    a newer dsh-watch is the daemon already, as process { $pid }.
    Run that build here, or end it with `dsh-watch daemon stop`.
journal-cant-be-written = The journal can't be written ({ $error }). The gates act, but a restart would forget holds and releases
journal-of-session-id-cant-be-read = The journal of session { $id } can't be read ({ $error }), so a hold on it may be lost
database-cant-be-written = The database can't be written ({ $error }). The gates act, but a restart would forget undelivered wake-ups
database-was-damaged = The database was damaged, and is rebuilt from journals and logs. Wake-ups that waited in it are lost. Delete { $path } to end this notice
record-in-database-table-cant-be-read = A record in the database's table { $table } can't be read, and is left out
earlier-record-path-cant-be-taken-over = The earlier record { $path } can't be taken over ({ $error })
nothing-was-done = Nothing was done: the run has changed since you looked. Look again
plugin-protocol-newer = the plugin speaks protocol { $theirs } and this program { $ours }. Upgrade this dsh-watch
plugin-protocol-older = the plugin speaks protocol { $theirs } and this program { $ours }. Run `dsh-watch plugin install` on the harness's machine
no-cost-stop = NO COST STOP
ARMED = ARMED
warn-only = WARN ONLY
gates-off = GATES OFF
DISARMED = DISARMED
UNGUARDED = UNGUARDED
daemon-away = DAEMON AWAY
plugin-unseen = PLUGIN UNSEEN
UNKNOWN = UNKNOWN
CHECKING = CHECKING
PARTIAL = PARTIAL
plugin-suffix = {" "}(plugin)
wire-suffix = {" "}(wire)
no-cost-stop-suffix = , no cost stop
gates-act-inside-harness = the gates act inside the harness
gates-act-over-wire-after-fact = the gates act over the wire, after the fact
some-gates-act = some gates act, but the cost fuse stops nothing
its-settings-only-warn = its settings only warn, and stop nothing
its-settings-turn-gates-off = its settings turn the gates off
operator-has-disarmed-this-run = an operator has disarmed this run
no-plugin-is-loaded = no plugin is loaded, and no console or guard on this machine follows it
link-to-harness-is-down = the link to the harness is down
daemon-cant-see-it-why = the daemon can't see it: { $why }
plugin-has-lost-its-daemon-why = the plugin has lost its daemon: { $why }
its-daemon-cant-be-reached-from-here = its daemon can't be reached from here
its-log-or-journal = its log or its journal has not been read yet
held = held
waiting = waiting
stalled = stalled
resuming = resuming
running = running
idle = idle
that-run-is-in-headless-harness =
    that run is in a headless harness, which takes no orders.
    End its process to stop it.
injecting-needs-plugin-install = injecting needs the plugin (`dsh-watch plugin install`)
nothing-was-done-plugin = Nothing was done: the plugin can't be reached now. Try again when it is back
someone-else-settled-that-request-first = someone else settled that request first, or its time ran out.
harness-has-not-confirmed = The harness has not confirmed that. Look at the run before you try again
that-hold-is-not-about-money =
    that hold is not about money ({ $cause }).
    Release it without --amount.
daily-budget-holds-every-run =
    the daily budget holds every run, and a plain release doesn't lift it.
    Allow more with `dsh-watch release --amount 1`, or raise costDailyBudget.
sent-to-title = Sent to { $title }
all-runs = all runs
released-what-gate-for-grant-more = Released { $what } ({ $gate }) for { $grant } more
released-what-gate = Released { $what } ({ $gate })
nothing-on-this-machine-guards-it-now = Nothing on this machine guards it now: run `dsh-watch guard`
resumed-title-was = Resumed { $title } ({ $was })
unless-console-or-guard-takes-it-up = Unless a console or a guard takes it up, nothing guards it
title-is-already-stopped = { $title } is already stopped
stopped-title = Stopped { $title }
nothing-on-this-machine-guards = Nothing on this machine guards it, so a job can wake it: run `dsh-watch guard`
between-sentences = {"."}{" "}
daily-budget-holds-run = The daily budget holds the run until you allow more
run-is-still-held = The run is still held
that-ends-its-hold = That ends its hold, and the run goes on
its-goal-stays-stopped = Its goal stays stopped, as you left it
model-reads-it-once-waiting-request = The model reads it once the waiting request is settled
not-released = Not released
run-was-not-resumed = The run was not resumed
warning-did-not-reach-model = A warning did not reach the model
not-sent-to-sub-agent = Not sent to the sub-agent; your text is now a draft for the root
not-sent-your-text-is-kept = Not sent; your text is kept in the draft
could-not-stop-run = Could not stop the run
could-not-stop-run-trying-again = Could not stop the run, trying again
your-decision-was-not-confirmed = Your decision was not confirmed. Read what waits now before you decide again
not-changed-your-text-is-kept = Not changed; your text is kept in the draft
not-promoted = Not promoted
model-was-not-changed = The model was not changed
goal-was-not-paused = The goal was not paused
goal-was-not-resumed = The goal was not resumed
headless = headless
