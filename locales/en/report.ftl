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
not-read = not read
since-leaves-out-events-without-time = --since leaves out { $events } without a time
logins-cant-be-used =
    cannot use { $path } ({ $error }).
    Check the free space and its permissions, or set XDG_STATE_HOME to a folder that you can write.
saved-logins-in-path-are-damaged =
    the saved logins in { $path } are damaged.
    Delete that file and run `dsh-watch login`.
path-was-written-by-newer-dsh-watch =
    { $path } was written by a newer dsh-watch (format { $format }).
    Upgrade dsh-watch.
format-version-is-newer = format { $version } is newer than this dsh-watch knows ({ $newest }); it was read as far as it is understood
lines-skipped-at-line-places-more = { $lines } skipped, at line { $places }{ $more }
line-number-starts-another-log = line { $number } starts another log; only what precedes it is counted. Give each log as a file of its own
its-last-line = its last line ({ $number }) is torn; all before it is counted
it-unpacks-past-limit-of-mib = it unpacks past the limit of { $limit } MiB
it-is-sqlite-store = it is an SQLite store, whose logs only the harness can read; log files beside it may lack their ends. Start the harness, and give no path
that-folder-holds-no-jsonl = that folder holds no .jsonl or .jsonl.zstd file
it-is-torn-or-damaged-before = it is torn or damaged before its first line ends ({ $why })
it-is-empty = it is empty
it-is-no-dsh-session-log = it is no dsh session log: { $why }
that-archive-holds-no-session-log = that archive holds no session log
line-is-longer-than-limit-of-mib = line { $line } is longer than the limit of { $limit } MiB
line-nests-deeper-than-limit-of = line { $line } nests deeper than the limit of { $limit }
it-unpacks-past-limit-of-gib = it unpacks past the limit of { $limit } GiB, or { $ratio } times its size
it-is-torn-or-damaged-after-line = it is torn or damaged after line { $line } ({ $error }); all before that is counted
it-is-not-utf-8-text = it is not UTF-8 text
its-lines-end-with-cr-alone = its lines end with CR alone, not with LF
its-first-line-is-markdown-code-fence = its first line is a Markdown code fence
it-is-one-json-array = it is one JSON array, not an event on each line
its-first-line-is-not-json = its first line is not JSON
its-first-line-is-not-session-header = its first line is not a session's header
its-header-has-wrong-value-error = its header has a wrong value ({ $error })
there-is-no-home-folder = there is no home folder; set XDG_STATE_HOME
git-took-over-seconds-s = git took over { $seconds } s
its-path-has-line-break = its path has a line break
git-failed = git failed
by-model = By model
column-outcome = OUTCOME
total-cost-by-model = Cost { $total }: { $models }
report-tells-more = `report --session ID` tells one run in full, and `--markdown` all.
