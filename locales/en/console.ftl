### The console's screens.

away-calls-denied =
    { $count ->
        [one] { $at_least }{ $count } call denied
       *[other] { $at_least }{ $count } calls denied
    }
away-requests-timed-out =
    { $count ->
        [one] { $at_least }{ $count } request timed out
       *[other] { $at_least }{ $count } requests timed out
    }
away-resumed =
    { $count ->
        [one] resumed { $at_least }{ $count } time
       *[other] resumed { $at_least }{ $count } times
    }
read-it-to-its-end-first = Read it to its end first ({ $page } turns the page). Then { $allow } allows it
not-allowed-call-is-loaded-yet = Not allowed: the call is not loaded yet, so it can't be read
not-allowed-it-is-too-long = Not allowed: it is too long to be shown whole. Use the harness's web page
n-turns =
    { $count ->
        [one] 1 turn
       *[other] { $count } turns
    }
not-read-open-it-to-see = not read; open it to see
turns-ended = { $turns } ended
cost-spent = { $cost } spent
no-later-signal = No later signal
no-earlier-signal = No earlier signal
no-match = No match
nothing-waits-for-you-in-this-run = Nothing waits for you in this run
this-is-approval = This is an approval: { $allow } allows, { $deny } denies
that-key-came-as-request-appeared = That key came as the request appeared, so it was ignored
this-one-has-no-timer = This one has no timer
only-harness-web-page-can-allow-this = Only the harness's web page can allow this
this-is-question-key-answers-it = This is a question: { $key } answers it
decline = decline
approve = approve
keep-planning = keep planning
that-looked-like-typing = That looked like typing, so nothing was decided. Esc closes this editor
open-session-to-paste-into-steer = Open a session to paste into a steer
not-pasted-message-holds-limit-kib = Not pasted: a message holds { $limit } KiB at most. Name a file instead
message-that-seemed-to-fail-did-arrive = The message that seemed to fail did arrive
that-request-no-longer-waits = That request no longer waits
that-request-no-longer-waits-what = That request no longer waits. What you typed for it is now a draft steer
disconnected-dsh-watch = DISCONNECTED - dsh-watch
cancel = cancel
only-hold-or-warning-about-money = Only a hold or a warning about money is released with an amount
that-is-no-amount = That is no amount. Type one above 0, like 1 or 2.50
new-line = new line
toggle = toggle
pick = pick
send = send
skip = skip
later = later
pick-option-or-type-answer-first = Pick an option or type an answer first; Tab skips the question
stop-run = Stop the run?
interrupt-it = Interrupt it?
is-this-route-free = Is this route free?
quit-text = Quit?
this-saves-price-of-0 = This saves a price of 0 for { $route } in this machine's config.toml. The cost fuse then lets the run go on, and never stops a run on this route again. A hold of the daily budget still needs an amount.
run-has-not-stalled-yet = The run has not stalled yet. This ends { $what }, and the run goes on with a notice.
its-turn-sub-agents-and-background = Its turn, sub-agents and background jobs are ended, and it stays stopped until you release or steer it.
waiting-for-your-last-decision-to-arrive = Waiting for your last decision to arrive. The console quits when it has; if you quit now, it may be lost.
run-is-still-at-work = A run is still at work. Go on guarding it until it rests? Otherwise it has no gates or timers from now on, and nobody is woken.
quit-keep-guarding = quit, keep guarding
quit-stop-guarding = quit, stop guarding
stay = stay
leave-it = leave it
nothing-to-release = Nothing to release: no hold or cost warning is in force
no-hold-rests-on-this-run = No hold rests on this run's tokens or on an estimate
nothing-to-stop-run-is-done = Nothing to stop: the run is done
nothing-to-interrupt = Nothing to interrupt: the run waits for no call and no reply
now = now
dont-text = don't
resume = resume
allow-grant-more = allow { $grant } more
edit-draft = edit draft
that-key-came-as-list-changed = That key came as the list changed, so it was ignored
open = open
move = move
headless-run-can-be-opened-once = A headless run can be opened once it has ended
no-other-session-needs-you = No other session needs you
choose = choose
go-there = go there
change = change
reset = reset
edit = edit
withdraw = withdraw
promote-to-steer = promote to steer
pause-ending-its-turn = pause, ending its turn
close = close
this-sub-agent-is-one-shot = This sub-agent is a one-shot, and takes no messages
Everything = Everything
Kind = Kind
any-kind = Any kind
Messages = Messages
shell-calls = Shell calls
file-edits = File edits
other-calls = Other calls
gate-actions = Gate actions
Signal = Signal
with-or-without-one = With or without one
any-signal = Any signal
Agent = Agent
any-agent = Any agent
the-root = The root
this-also-changes-harness-default-model = This also changes the harness's default model, for new sessions.
asking-harness-for-its-catalogue = Asking the harness for its catalogue…
harness-has-no-catalogue-to-give = The harness has no catalogue to give.
why-these-are-routes-in-log = { $why } These are the routes in the log.
in-use = in use
resending-tokens-costs-cost = resending { $tokens } costs { $cost }
asking-harness = Asking the harness…
off = off
doubles-our-gates-turn-one-off = doubles our gates: turn one off
active = active
turn-outcome = Turn { $turn } { $outcome }
next-step = next step
next-turn = next turn
when-turn-ends = when the turn ends
queued-messages = Queued messages
Sub-agents = Sub-agents
Goal = Goal
Todos = Todos
count-replies-came-without-usage = ; { $count } replies came without usage
at-least-cost-by-source-unreported = At least { $cost }, by the { $source }{ $unreported }
preset = preset
a-console = a console
these-are-settings-of-machine = These are the settings of { $machine }. A change here is for it alone, and ends with this console.
these-are-harness-own = These are the harness's own. A change is saved in this machine's config.toml, and ends there with this console.
change-is-saved-in-config-toml = A change is saved in config.toml.
change-is-saved-in-config-toml-plan = A change is saved in config.toml. The plan gate and routeHold need the plugin.
value-from-console-ends = A value from a console ends with that console: when it quits or loses its link. To keep it, put it in config.toml on the harness's machine.
next-that-needs-you = next that needs you
scroll = scroll
sent-to-clipboard = Sent to the clipboard, if the terminal allows that (tmux: set-clipboard on)
nothing-copied-row-has-no-text = Nothing copied: the row has no text
only-excerpts-were-copied = Only excerpts were copied: the row is not read from the log
nothing-copied-row-is-not-read = Nothing copied: the row is not read from the log
keep = keep
clear = clear
play = play
speed = speed
one-row = one row
to-end = to the end
replay-can-act-on-nothing = A replay can act on nothing
matches = matches
signals = signals
sessions = sessions
steer-now = steer now
inject = inject
keep-draft = keep draft
that-key-came-together-with-others = That key came together with others, as in a paste. Press it again
nothing-was-done-daemon = Nothing was done: the daemon can't be reached now
daemon-was-lost-before-it-confirmed = The daemon was lost before it confirmed that. Look at the run before you try again
left-more-allowed = {" "}({ $left } more allowed)
spent-of-budget = { $spent } of { $budget }
messages-of-harness-that-could = Messages of the harness that could not be parsed: { $count }. Set DSH_WATCH_LOG to see which
connecting-text = connecting…
not-saved-why = Not saved: { $why }
harness-reports-why = The harness reports: { $why }
settings-reloaded = Settings reloaded
harness-takes-no-steer-there-now = The harness takes no steer there now; it is sent when the turn ends
next-request-goes-to-model = The next request goes to { $model }
no-answer-yet = no answer yet
name-could-not-be-asked-why = { $name } could not be asked: { $why }
daemon-is-starting-again = the daemon is starting again
daemon-cant-reach-harness =
    the daemon can't reach the harness: { $why }
    `dsh-watch doctor` tells how its environment differs from this shell's.
link-to-harness-was-lost =
    the link to the harness was lost ({ $why }).
    { $advice }
harness-has-not-confirmed-it-advice =
    the harness has not confirmed it.
    { $advice }
look-with-status-before-you-try-again = Look with `dsh-watch status` before you try again.
n-runs =
    { $count ->
        [one] 1 run
       *[other] { $count } runs
    }
key-shows-runs-more = … { $key } shows { $runs } more
since-time = {" "}since { $time }{" "}
while-you-were-away = While you were away
nothing-happened = Nothing happened.
runs-of-last-24-hours = {" "}runs of the last 24 hours{" "}
nothing-seen-for-lasting = Nothing seen for { $lasting }; the plugin guards the harness if that still runs
nothing-seen-for-lasting-sentence = Nothing seen for { $lasting }
dsh-watch-has-guarded-nothing-for-lasting = dsh-watch has guarded nothing for { $lasting }
state-reconnecting-why = { $state }. Reconnecting: { $why }
disarmed-no-gate-or-timer-acts-on-this-run = DISARMED: no gate or timer acts on this run. { $key } arms it
unreachable-names = Unreachable: { $names }
filter-hides-rows = A filter hides rows. { $change } changes it, { $clear } clears it
plan-gate-is-not-enforced = The plan gate is not enforced: it needs the plugin
loading-history-pct-totals-follow = Loading history, { $pct }%. Totals follow
totals-are-incomplete-why = Totals are incomplete: { $why }
demo-on-simulated-harness = DEMO on a simulated harness: nothing runs, nothing is billed
plugin-is-gone-gates = The plugin is gone: the gates act over the wire, after the fact
plugin-has-no-daemon = The plugin has no daemon, so the gates act over the wire: { $why }
daemon-is-away = The daemon is away. Steps wait, unless their card lets them go on unguarded: { $why }
plugin-daemon-cant-be-reached-from-here = The plugin's daemon can't be reached from here, so its holds and settings don't show. Run dsh-watch doctor
daemon-problem = Daemon: { $problem }
n-lines =
    { $count ->
        [one] 1 line
       *[other] { $count } lines
    }
ask = ask
plan = plan
todo = todo
tool = tool
running-span = running { $span }
no-result = no result
killed = killed
exit-exit = exit { $exit }
ok-lines = ok, { $lines }
ok = ok
what-if-gate-would-hold-run = What if: { $gate } would hold the run
gate-run-state = { $gate }: run { $state }
span-ago = {" "}{ $span } ago{" "}
name-at-of-count-waiting = { $name } ({ $at } of { $count } waiting)
asked-span-ago = asked { $span } ago ·{" "}
sending-text = sending…
disconnected = disconnected
age-no-time-limit = { $age }no time limit
clock-waits-at-left = clock waits at { $left }
left-left-clause = { $left } left
age-times-out-in-left-bar = { $age }times out in { $left } { $bar }
plan-gate-card = {"["}dsh-watch] Plan gate: one approval covers this turn, its sub-agents included
tool-its-arguments-are-not-loaded = { $tool } (its arguments are not loaded yet)
allowing-it-needs-harness-web-page = Allowing it needs the harness's web page, where part of it runs. It can be declined here.
run-package-name-purpose = Run the package { $name }: { $purpose }
at-of-count = { $at } of { $count }
sub-agent-name-finding = Sub-agent { $name }: { $finding }
these-settings-would-have-held-run-here = These settings would have held the run here. The log goes on.
interrupted-agents = Interrupted: { $agents }
key-marks-route-free = { $key } marks the route free.
it-holds-every-run = It holds every run, and no message lifts it. { $key } allows them an amount together; or raise costDailyBudget.
key-allows = { $key } { $allows }.
key-allows-amount = { $key } allows an amount.
key-gives-new-directions = { $key } gives new directions.
place-of = { $place } of{" "}
place-count-reading = { $place }{ $count }, reading…{" "}
place-count-found = { $place }{ $count } found{" "}
place-count-found-not-all = { $place }{ $count } found; not all logs could be read{" "}
steer-running-turn = Steer the running turn
start-turn = Start a turn
steer-sub-agent = Steer the sub-agent
edit-queued-message = Edit the queued message
allow-how-much-more-in-sign = Allow how much more, in { $sign }?
answer-at-of-count = Answer { $at } of { $count }
Answer = Answer
type-answer = Type an answer
there-is-more = … there is more: { $key } shows it all
n-machines =
    { $count ->
        [one] 1 machine
       *[other] { $count } machines
    }
n-sub-agents =
    { $count ->
        [one] 1 sub-agent
       *[other] { $count } sub-agents
    }
down-unreachable = ✕ { $down } unreachable
no-session-is-loaded = {" "}No session is loaded
plugin = plugin
wire = wire
all-guarded-loaded-how = {" "}All { $guarded } loaded guarded ({ $how })
only-guarded-of-loaded = {" "}Only { $guarded } of { $loaded } loaded guarded
cost-in-24h = { $cost } in 24h
rate-per-hour = { $rate }/h
replay-end = replay: the end
replay-speed = replay ×{ $speed }
replay-paused = replay: paused
live-text = ● live
disconnected-span = ✕ disconnected { $span }
what-if = WHAT IF
turn-held = turn { $turn } held
turn-step = turn { $turn } step { $step }
reply-size-kb-age = reply { $size } KB, { $age }
rate-per-hour-suffix = {"  "}{ $rate }/h
context-prefix = context{" "}
left-more-allowed-clause = { $left } more allowed
turn-prefix = turn{" "}
spent-waived = { $spent } waived
cache-unreported = cache unreported
cache-prefix = cache{" "}
show-only = Show only
Timeline = Timeline
totals-and-settings = Totals and settings
manage-run = Manage the run
Model = Model
excerpts-only = Excerpts only
log-cant-be-read-now = The log can't be read now. Open the row again to retry.
title-more-below = { $title } · more below
Keys = Keys
Signals = Signals
turn-budget = The turn's budget
it-counts-uncached-input = It counts uncached input. A step that the cache served well counts only beyond a small allowance, so a healthy turn stays near 0.
armed-wire = ARMED (wire)
gates-act-from-outside-harness = The gates act from outside the harness, after the fact: a stop cancels the turn, so a call that was already on its way may still run. They act while this console is open. If it is lost, they act until its runs rest.
armed-plugin = ARMED (plugin)
gates-act-inside-harness-with-or-without = The gates act inside the harness, with or without a console: a call is denied before it runs, and a hold pauses the turn. `dsh-watch plugin install` sets it up.
Help = Help
given-by-harness = {" "}(given by the harness)
Why = Why
Change = Change
its-step = Its step
usage-cost-by-source =
    { $usage }
    { $cost }, by the { $source }
event-seq-as-logged = Event { $seq } as logged
as-in-journal = As in the journal
sub-agent-name = {" "}· sub-agent { $name }
earlier-calls-digit-jumps-to-one = Earlier calls: a digit jumps to one
Reasoning = Reasoning
Reply = Reply
Call = Call
Text = Text
Result = Result
cache = cache
gates = gates
steps-column-hold-or-denial-route = { $steps } a column   ⊘ hold or denial   ⇄ route switch   ! warning
key-interrupts-that-and-run = { $key } interrupts that, and the run goes on with a notice.
try-attempt-in-left = {" "}try { $attempt } in { $left }{" "}
now-resumes-it-never = { $now } resumes it now. { $never } leaves it as it is.
key-resumes-it = { $key } resumes it.
changed-summary-key-lists-them = Changed: { $summary }. { $key } shows them.
it-has-none-yet = It has none yet.
last-words = Last words
earlier-tasks = Earlier tasks
think = think
agent = agent
cut-short = cut short
result = result
end = end
retry = retry
ctx = ctx
compacted-summary = compacted: { $summary }
compaction-failed-why = compaction failed: { $why }
route-from-next-step = { $route } from the next step
goal = goal
cleared = cleared
event = event
stall = stall
no-progress-for-span = No progress for { $span }
timer = timer
you = you
notice = notice
model-is-told-of-release = The model is told of the release
next-round = the next round
task = task
delivered = delivered
turn-ending = Turn { $turn } { $ending }
no-sessions-yet = {" "}No sessions yet. { $key } starts a task, and one that is begun in the browser shows here too.
no-session-matches = {" "}No session matches.
unreachable = unreachable
count-more = {" "}… { $count } more
count-more-of-which-needy-need = {" "}… { $count } more, of which { $needy } need you
margin-agents-more = { $margin }… { $agents } more
gates-inside-harness = Gates, inside the harness
gates-acting-after-fact = Gates, acting after the fact
needs-plugin = needs the plugin
stops = stops
warns = warns
questions-time-out = Questions time out
approvals-time-out = Approvals time out
never = never
Allowed = Allowed
Unattended = Unattended
whole-run = Whole run
cost-at-least = Cost, at least
uncached-input = Uncached input
cached-input = Cached input
Output = Output
steps-calls = Steps, calls
signals-of-turn = Signals of the turn
and-others = and others
signal-harness = { $signal } (harness){"  "}
loop = loop
repeat = repeat
pending = pending
pending-next-turn = pending, next turn
after-release = after the release
sending = sending
turn-so-far = Turn { $turn } so far
nothing-has-happened-here-yet = Nothing has happened here yet. { $key } writes the first message
key-opens-rest = … { $key } opens the rest
console-needs-terminal =
    the console needs a terminal, and its input or output is not one.
    Run it in a terminal (over SSH: `ssh -t`), or run `dsh-watch { $instead }`, which needs none.
every-row-shows = Every row shows. { $key } folds them again.
rows-are-folded-again = Folded again.
deny-without-reason = deny, with no reason
deny-with-this-reason = deny, with this reason
deny-why = Why do you deny it?
run-command = run it
complete = complete
harness-has-taken-line = The harness has taken { $line }
count-files-last = { $count } files, last { $last }
run-is-outside-sandbox = The run is outside the sandbox, so its commands can write anywhere
no-sandbox = ⚠ no sandbox
all-is-reviewed = {" "}Everything is reviewed. { $key } starts a task.
count-reviewed-key-shows = {" "}{ $count } reviewed · { $key } shows them
of-budget-suffix = {" "}of { $budget }
spent-of-budget-unattended = { $spent } of { $budget } unattended
spent-of-budget-in-24h = all runs { $spent } of { $budget }
Gates = Gates
acted-count-times = acted { $count }×
denied-in-left-unless-you-type = Denied in { $left }, unless you begin to type a reason
