## The check

check = check
done-checked = done ✓
done-not-checked = done, not checked
check-runs = its check runs: { $command }
check-passed = its check passed: { $command }
check-failed =
    { $count ->
        [one] its check failed: { $command }
       *[other] its check failed { $count } times: { $command }
    }
check-timed-out = its check timed out, and was ended after checkTimeoutMs: { $command }
check-could-not-start = its check could not start: { $command }
check-said = {" "}({ $line })
check-passed-after-removal = its check passed after { $removal }
this-run = this run
setting-checkCommand = A command that must pass before a run that changed files is done. It needs the plugin
setting-checkMaxTries = How often the check may fail before the run is unfinished
setting-checkTimeoutMs = How long one try of the check may take
setting-queueParallel = How many queued tasks work at once

## What a task waits for

queue = queue
queued = queued
never-started = never started
time-and-span = { $time }, in { $span }
waits-to-start = it is about to start
waits-until = it starts at { $when }
waits-for-off-peak = it starts off-peak, at { $when }
waits-after = after { $run }
waits-for-harness = the harness is away
waits-since-start-is-cut-off = the harness went away while it was being started
waits-for-plugin = the harness's plugin is away
waits-for-folder = its folder is taken by { $run }
waits-for-budget = the daily budget is spent
waits-for-provider = its provider has an outage, which { $run } is waiting out
waits-for-room =
    { $count ->
        [one] 1 task is at work, which is all that queueParallel allows
       *[other] { $count } tasks are at work, which is all that queueParallel allows
    }
which-is-held = , which is held
whose-job-still-runs = , whose background job still runs
which-waits = , which waits for an answer
which-ended-as = , which is not done but { $kind }
which-was-withdrawn = , which was withdrawn
which-was-not-started = , which could not be started
which-has-no-result = , which has had no turn or is gone

## A task that doesn't start

task-was-withdrawn = it was withdrawn before it began
task-was-not-started = it was not started: { $why }
task-folder-is-gone = its folder is gone
task-setting-differs = the harness has the { $what } "{ $found }" in place of "{ $wanted }"
task-began-no-turn = the harness took the task and began no turn. Send the session a message
wakeup-task-not-started = The task was not started: { $why }.
wakeup-task-not-started-brief = A task was not started.
wakeup-task-lacks-harness = A task is due, and the harness is away. It starts when the harness is back.
wakeup-task-start-is-cut-off = The harness went away while a task was being started. If the task has not begun, it starts when the harness is back.
wakeup-task-lacks-plugin = A task is due, and the harness's plugin is away. It starts when the plugin is back.
wakeup-task-lacks-money = The daily budget is spent, so the queue waits. To allow more, run `dsh-watch release --amount 5`.
wakeup-night = The queue has run dry. Its { $count } tasks: { $counts }. They have cost { $cost }.
count-never-started = , { $count } never started
report-never-started = Never started: { $title } ({ $id }{ $machine }) – { $why }
report-still-queued = still queued, { $reason }

## Orders

task-is-withdrawn = Withdrew "{ $title }". It will not start.
task-was-withdrawn-before = "{ $title }" has been withdrawn. Queue it again with `dsh-watch run`
task-starts-now = "{ $title }" starts now.
task-starts-without-money = "{ $title }" starts now, but the daily budget is spent. `dsh-watch release --amount 5` allows more.
task-starts-later = "{ $title }" starts as soon as its harness is back.
task-has-not-begun = That task has not begun: release starts it now, and stop withdraws it
task-has-no-amount = that task has not begun, so it takes no amount. Its budget is given with `dsh-watch run --budget`.
start-now = start now
withdraw-task = withdraw
withdraw-task-question = Withdraw the task?
withdraw-task-text = It has not begun, and will not. A task that comes after it stays queued.

## dsh-watch run

standard-input-name = standard input
type-task-and-end-it = type the task, and end it with Ctrl-D.
which-machine-for-task = the config names several machines. Say where the task is to run:{ $choices }
mistake-in-tasks-file = { $file }, line { $line }{ $name }: { $why }
    Nothing was queued.
queue-is-full = the queue holds { $most } tasks at most. Wait for some, or withdraw them with `dsh-watch stop --session ID`.
task-takes-no-session = run starts a new session, so it takes no --session. To write to that one, use `dsh-watch steer`; to wait for it, --after.
task-after-withdrawn = --after names a task that was withdrawn, so this one would never start.
no-such-session-has-begun = there is no session `{ $id }` that has begun. A queued task has changed nothing yet.
    `dsh-watch list` shows which there are.
task-is-empty = the task is empty. Say what the agent is to do.
task-is-too-long = the task is over 1 MiB. Put the details into a file in its folder, and name that in the task.
tasks-are-too-long = the tasks are over 2 MiB together. Split the file.
task-title-is-too-long = the harness takes a title of { $most } bytes at most. Shorten it.
task-file-cant-be-read = { $name } can't be read: { $error }.
task-file-is-no-text = { $name } is not UTF-8 text. Save it as UTF-8.
task-has-no-folder = there is no folder { $cwd } on { $machine } ({ $why }), and none is made.
    Give one with --cwd. A ~ in quotes, as in '~/code', means the home on that machine.
task-flag-has-no-such-choice = { $flag } { $wanted } is not one of the harness's. Give one of these:{ $choices }
task-setting-is-shared = { $key } covers all runs, so no task can have its own. Set it in config.toml.
task-check-needs-plugin = a check needs the plugin. Run `dsh-watch plugin install`.
task-needs-plugin-afar = that harness is on another machine and lacks the plugin, so the task's folder can't be looked at.
    Run `dsh-watch plugin install` there, or `dsh-watch run`.
task-model-has-no-off-peak = the price list has no cheap hours for { $route }. Give --at a time like 01:30, or a span like 2h.
task-note-no-plugin = without the plugin, a run has no checkpoints and no check. `dsh-watch plugin install` adds them.
task-note-cannot-commit = the folder is a part or a worktree of a repository, so the sandbox will let the agent make no commit.
task-can-be-tried-again = a task was not started. `dsh-watch release --session { $id }` tries again, and `stop` withdraws it.
at-is-no-time = { $text } is no time. Give a time of day like 01:30, a span like 2h, or off-peak.
at-is-out-of-range = { $text } is in the past, or over 30 days ahead.
harness-default = the harness's default
when-its-turn-comes = as soon as its folder is free
daemon-has-not-taken-tasks = the daemon has not confirmed the tasks. Look with `dsh-watch list` before you try again.
waiting-on-after-loss = { $why }. Still waiting.
task-was-withdrawn-sentence = the task was withdrawn.
task-is-not-done = the task is not done, but { $state }. `dsh-watch report --session { $id }` tells more.
tasks-are-not-done = { $count } of the { $all } tasks are not done. `dsh-watch report` tells more.
New-task = New task
field-task = Task
field-task-empty = What should the agent do?
field-machine = Machine
field-folder = Folder
field-folder-empty = type a path, like ~/code/app
field-model = Model
field-permission = Permission
field-budget = Budget
field-budget-empty = the usual one, or an amount like 2
field-check = Check
field-check-empty = the project's if any, or a command like cargo test
field-start = Start
field-start-empty = when its turn comes, or like 01:30 or 2h
write-task-first = Write the task first.
folder-must-be-whole-path = Give the folder as a whole path, which begins with / or ~.
budget-is-no-amount = { $text } is no budget. Give an amount above 0, like 2 or 0.50.
task-needs-link = The harness can't be reached, so nothing is queued. Try again when it is back.
title-is-queued = Queued "{ $title }".
task-was-not-queued-why = The task was not queued: { $why }
queue-it = queue it
next-field = next field
task-has-not-begun-keys = That task has not begun: { $start } starts it now, and { $withdraw } withdraws it
