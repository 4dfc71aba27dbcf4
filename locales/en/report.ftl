### The report.

n-events =
    { $count ->
        [one] 1 event
       *[other] { $count } events
    }
and-count-more-markdown = and { $count } more (--markdown)
and-count-more = And { $count } more, of which none needs a person. --markdown shows all, and --session ID one.{"\u000A"}
n-warnings =
    { $count ->
        [one] 1 warning
       *[other] { $count } warnings
    }
n-denials =
    { $count ->
        [one] 1 denial
       *[other] { $count } denials
    }
n-holds =
    { $count ->
        [one] 1 hold
       *[other] { $count } holds
    }
n-retried-requests =
    { $count ->
        [one] 1 retried request
       *[other] { $count } retried requests
    }
n-failed-compactions =
    { $count ->
        [one] 1 failed compaction
       *[other] { $count } failed compactions
    }
since-time-suffix = {" "}since { $time }
on-machine = {" "}on { $machine }
none-needs-person = none needs a person
n-1-needs-person = 1 needs a person
count-need-person = { $count } need a person
name-was-not-read-why = { $name } was not read: { $why }
and-machines-not-read = , and { $machines } not read
count-with-failed-check = , { $count } with a failed check
it-has-had-no-turn = it has had no turn
still-at-work-where-its-log-ends = still at work where its log ends
Asked = Asked
and-count-older-ones = and { $count } older ones
Tasks = Tasks
Cost = Cost
total-by-source = { $total }, by the { $source }
Caveats = Caveats
Tokens = Tokens
by-day = By day
by-machine = By machine
by-project = By project
what-if-sentence = What if
these-settings-would-have-added-actions = These settings would have added { $actions }
Totals = Totals
failures-last-why = { $failures }. The last: { $why }
left-to-do = Left to do
Trouble = Trouble
Unanswered = Unanswered
cost-for-tokens = { $cost } for { $tokens }
title-id-in-folder = { $title } ({ $id }, in { $folder })
nothing-that-git-knows-of = nothing that git knows of
repository-cant-be-read-why-clause = the repository can't be read: { $why }
Changed = Changed
Commits = Commits
Files = Files
from-began-working-waiting-on-people = ; from { $began }, { $working } working, { $waiting } waiting on people
turn-turn = turn { $turn }
Work = Work
Models = Models
Dearest = Dearest
after-it-run-spent-cost-tokens = {"."} After it the run spent { $cost } ({ $tokens } uncached)
gates-did = Gates did
uncached-cached-output = { $uncached } uncached, { $cached } cached, { $output } output
name-cost-tokens-uncached = { $name } { $cost } ({ $tokens } uncached)
held-hold = held: { $hold }
stalled-by-its-log-why = stalled, by its log: { $why }
waiting-subject = waiting: { $subject }
undated = undated
n-damaged-lines =
    { $count ->
        [one] 1 damaged line
       *[other] { $count } damaged lines
    }
