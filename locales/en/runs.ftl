### How a run stands, and how it ended.

this-harness-is-newer-than-dsh = This harness is newer than dsh-watch knows, and is tried as { $name }. Check its totals, and upgrade dsh-watch
request-failed = the request failed
try-attempt-of-most-failure = Try { $attempt } of { $most }: { $failure }
try-attempt-failure = Try { $attempt }: { $failure }
completed = completed
aborted = aborted
blocked = blocked
error = error
max-tokens = max-tokens
cancelled-for-new-directions = cancelled: dsh-watch: a person gave new directions
cancelled-reason = cancelled: { $reason }
cancelled = cancelled
interrupted-harness-died = interrupted: the harness died
in-dir = {"\u000A"}(in { $dir })
done-of-all-todos = { $done } of { $all } todos done
plugin-is-not-asked-before-steps = The plugin is not asked before steps (agent/pre-step): the cost fuse and holds stop a turn after the fact
plugin-is-not-asked-before-requests = The plugin is not asked before requests (agent/request): a change of route gets a warning, never a hold
plugin-is-not-asked-before-calls = The plugin is not asked before calls (tools/pre-execute): the loop breaker acts after the fact, and the plan gate not at all
plugin-is-not-shown-replies = The plugin is not shown replies while they are written (llm/stream): one that loops is not cut off
plugin-lacks-hook = The plugin lacks a hook; upgrade dsh-watch to see which
cost-unknown = cost unknown
unknown-amount = an unknown amount
about-amount-estimated-model = about { $amount } (estimated: a model has no price)
about-amount-estimated-some-replies-had = about { $amount } (estimated: some replies had no usage)
at-least-amount = at least { $amount }
source-list-of-date = { $source } list of { $date }
Question = Question
plan-review = Plan review
Approval = Approval
crashed = crashed
failed = failed
unfinished = unfinished
stopped = stopped
done = done
harness-died-under-it = the harness died under it
problem-defaults-stand-in = { $problem } (the defaults stand in)
problem-last-good-settings-stay = { $problem } (the last good settings stay in force)
running-turn-was-silent-for-5-minutes = a running turn was silent for 5 minutes
third-or-later-identical-call-in-row = the third or a later identical call in a row
same-call-again-within-last-8 = the same call again within the last 8
failed-result-or-non-zero-exit = a failed result or a non-zero exit
same-tool-again-after-it-failed = the same tool again after it failed
new-plan-or-changed-todo-list = a new plan, or a changed todo list
cache-write-written-to = , { $cache_write } written to the cache
tokens-uncached-cache-read-cached-output = Tokens: { $uncached } uncached, { $cache_read } cached, { $output } output{ $written }
n-commits =
    { $count ->
        [one] 1 commit
       *[other] { $count } commits
    }
n-files =
    { $count ->
        [one] 1 file
       *[other] { $count } files
    }
deleted-deleted = {" "}({ $deleted } deleted)
deleted = deleted
added = added
changed = changed
not-committed = {" "}(not committed)
workspace-has-moved-to-folder = The workspace has moved to { $folder }, and only that was looked at
workspace-is-shared-with-runs = The workspace is shared with { $runs }, so some of this may be theirs
n-background-jobs =
    { $count ->
        [one] 1 background job
       *[other] { $count } background jobs
    }
jobs-ended-labels = { $jobs } ended: { $labels }
jobs-still-running-labels = { $jobs } still running: { $labels }
it-cant-end-what-may = It can't end what may be left of { $commands }
ends-stop-and-gate-then-holds = ends the stop, and { $gate } then holds the run again
allows-up-to-tokens-more-uncached-input = allows up to { $tokens } more uncached input, and then the run is held again
allows-amount-more = allows { $amount } more, and then the run is held again
no-progress-for-silence-what = no progress for { $silence }: { $what }
route-reports-no-usage = { $route } reports no usage, so its cost is estimated from the sizes, with no cache. Turn usage on at the server
some-calls-name-no-model = Some calls name no model: their cost is an estimate at { $stand_in }'s rates
no-price-for-route = No price for { $route }
route-is-listed-at-0 = { $route } is listed at 0, as a subscription is. That is no price, and not free
no-price-is-listed-for-cache = No price is listed for cache reads on { $route }, so their cost is an estimate. Set cacheHit under [prices.models."{ $route }"]
why-its-cost-is-estimate = { $why }: its cost is an estimate at { $stand_in }'s rates. Set cacheHit, cacheMiss and output under [prices.models."{ $route }"]
n-compactions =
    { $count ->
        [one] 1 compaction
       *[other] { $count } compactions
    }
failures-failed-so-context-keeps-growing = { $failures } failed, so the context keeps growing: { $why }
n-queued-tasks =
    { $count ->
        [one] 1 queued task
       *[other] { $count } queued tasks
    }
its-reply-reached-token-limit = its reply reached the token limit
its-goal-is-paused = its goal is paused
its-goal-is-not-reached = its goal is not reached, and no round follows
its-last-words-are-tool-call = its last words are a tool call written as text, which never ran
sub-agent-name-died-why = the sub-agent { $name } died: { $why }
it-ended-with-no-answer = it ended with no answer
its-goal-is-reached = its goal is reached
it-ended-with-answer = it ended with an answer
earlier-task-reason = the earlier task "{ $task }": { $reason }
earlier-task-needs-person-kind = the earlier task "{ $task }" needs a person ({ $kind })
check-failed-in-earlier-task = a check failed in the earlier task "{ $task }"
tasks-not-begun-labels = { $tasks } not begun: { $labels }
it-was-cancelled = it was cancelled
plugin-of-harness-refused-its-next-step = a plugin of the harness refused its next step
its-goal-used-all-rounds = its goal used all { $rounds } rounds
its-goal-is-blocked = its goal is blocked
nobody-approved-its-plan-in-time = nobody approved its plan in time: { $subject }
nobody-approved-call-in-time-subject = nobody approved a call in time: { $subject }
nobody-answered-its-question-in-time = nobody answered its question in time: { $subject }
check-failed-and-never-passed = a check failed and never passed: { $command } ({ $said })
count-checks-failed-and-never-passed = { $count } checks failed and never passed, last { $command } ({ $said })
thinking = thinking
reviewed = reviewed
not-checked = not checked
command-passed = { $command } passed
column-state = STATE
column-id = ID
column-machine = MACHINE
column-task = TASK
column-project = PROJECT
column-model = MODEL
column-todo = TODO
column-changed = CHANGED
column-cost = COST
column-age = AGE
column-now = NOW
count-need-you =
    { $count ->
        [one] 1 needs you
       *[other] { $count } need you
    }
count-working = { $count } working
count-queued = { $count } queued
count-to-review = { $count } to review
title-is-reviewed = Marked "{ $title }" reviewed.
title-is-no-longer-reviewed = "{ $title }" is no longer marked reviewed.
run-is-not-over = That run has not ended, so it is not marked reviewed. Wait for its end, or stop it.
run-has-worked-since = That run has worked since you looked, so it is not marked reviewed. Look again.
is-over-and-not-reviewed = has ended and is not reviewed yet
is-marked-reviewed = is marked reviewed
slash-command-is-done = The command is done.
slash-command-is-at-work = The command is at work. The run's stream will show how it ends.
slash-command-did-not-run = The command did not run
no-such-slash-command = the harness has no /{ $name }. It has { $known }. To send it as text, begin with a space.
