### The output of the commands.

n-requests =
    { $count ->
        [one] 1 request
       *[other] { $count } requests
    }
n-questions =
    { $count ->
        [one] 1 question
       *[other] { $count } questions
    }
n-checks =
    { $count ->
        [one] 1 check
       *[other] { $count } checks
    }
no-sessions-yet-sentence = No sessions yet.
n-channels =
    { $count ->
        [one] 1 channel
       *[other] { $count } channels
    }
no-channel =
    nobody would be woken: no channel is set.
    Run `dsh-watch setup`.
no-sender =
    nobody would be woken: nothing on this machine is guarding.
    Start the harness with the plugin installed (`dsh-watch setup`), or run `dsh-watch guard`.
pick-any = any
pick-one = one
harness-down = down
reading-history-took-too-long = reading the history took too long
is-running-or-held = is running or held
message-is-empty =
    the message is empty.
    Give its text: dsh-watch steer "…"
is-held-or-has-cost-warning = is held or has a cost warning
is-running = is running
question = question
answered-answers = Answered { $answers }
approval-or-plan-review = approval or plan review
Approved = Approved
Denied = Denied
no-answer-came-in-time = no answer came in time
machine-is-left-out-error = { $machine } is left out: { $error }
that-fits-on-more-than-one-machine = that fits on more than one machine. Which one?{ $choices }
no-machine-answers-doctor-tells-why =
    no machine answers.
    `dsh-watch doctor` tells why.
no-session-what =
    no session { $what }.
    Name one with --session; `dsh-watch list` shows them.
more-than-one-session-what = more than one session { $what }. Which one?{ $choices }
nothing-was-done-request =
    nothing was done: a request timed out { $span } ago, and another waits now.
    {"  "}timed out: { $subject }
    If you mean this one, name it:{ $choice }
no-such-what-is-waiting =
    no such { $what } is waiting.
    `dsh-watch list` shows what is.
requests-wait-which-one-choices = { $requests } wait. Which one?{ $choices }
that-request-has-questions = that request has { $questions }. Give one answer for each, in quotes; - skips one:{ $choices }
give-option-number-with-full-stop = Give the option's number with a full stop, like `1.`:{ $choices }
answer-is-label-or-number =
    nothing was sent: `{ $text }` could be a label or a number.
    { $advice }
pick-how-many-of-these-by-number = Pick { $how_many } of these by number, or answer in words:{ $choices }
answer-is-no-choice =
    nothing was sent: `{ $text }` is no choice of this question.
    { $advice }
no-hold-is-known-here =
    no hold is known here, but { $why }.
    `dsh-watch doctor` may tell more.
nothing-to-release-no-hold = nothing to release: no hold or cost warning is in force on that run, and it has left nothing undone.
amount-text-is-no-give =
    --amount `{ $text }` is no amount.
    Give one above 0, like 1 or 2.50.
config-toml-or-secrets = config.toml or secrets.toml
default = default
price-list = price list
other-models-prices = other models' prices
config-file = config file
harness-settings = harness's settings
secrets = secrets
keys = keys
themes = themes
config-warning = warning: { $warning }
path-not-there = { $path } (not there)
none-as-there-is-no-home = none, as there is no home folder
no-daemon-runs = No daemon runs.
daemon-was-frozen-and-is-killed = The daemon was frozen, and is killed.
stopped-daemon-process-pid-plugin-console = Stopped the daemon, process { $pid }. A plugin, a console or a guard that needs one starts the next.
daemon-is-frozen =
    the daemon is frozen.
    Whatever needs it next replaces it, and `dsh-watch daemon stop` ends it.
no-daemon-runs-it-starts =
    no daemon runs.
    It starts by itself when the plugin, a console or a command needs it.
log-path = log: { $path }
guarded-through-its-plugin = guarded through its plugin
guarded-over-wire = guarded over the wire
not-guarded = not guarded
harness-address-state-runs-at-work = harness: { $address }, { $state }; runs at work: { $count }
daemon-pid = pid: { $pid }
daemon-version = version: { $version }
client-kind-harness = client: { $kind } { $harness }
undelivered-wake-ups-count = undelivered wake-ups: { $count }
daemon-has-problem = problem: { $problem }
plugin-gates-prices-and-clock = the plugin, the gates, the prices and the clock can't be checked until that is mended
what-failed = { $what } failed.
no-config-toml-defaults-apply = no config.toml; the defaults apply
gates-are-off =
    the gates are off.
    Set preset = "daily" and enabled = true under [guards].
version-and-process = dsh-watch { $version }, process { $pid }
its-environment-differs-from-this-shell =
    its environment differs from this shell's in { $names }.
    Notify commands and channels get the daemon's. `dsh-watch daemon run` in this shell gives it these.
by-its-own-config = by its own config, the daemon wakes you through { $channels }
between-names-and = {" "}and{" "}
name-failed-at-its-last-try =
    { $name } failed at its last try: { $why }
    Mend that, and run `dsh-watch notify test`.
name-can-be-reached-by-daemon = { $name } can be reached by the daemon
once-console-is-closed =
    once the console is closed, nobody would be woken.
    Run `dsh-watch setup`.
no-kinds-of-wake-up = nobody would be woken: `kinds` under [notify] is empty
path-cant-be-written =
    { $path } can't be written ({ $error }).
    Free some space, or set XDG_STATE_HOME.
address-takes-connections-and-gives-no-answer =
    { $address } takes connections and gives no answer.
    It may be suspended or frozen: resume or restart it. Over a tunnel, check the tunnel.
answers-at-address = answers at { $address }
accepted = accepted
this-harness-has-none = this harness has none
agrees-with-harness = agrees with the harness's
by-behind-harness = { $by } behind the harness's
by-ahead-of-harness = { $by } ahead of the harness's
how-countdowns-allow =
    { $how }. Countdowns allow for it, but peak prices follow the harness's.
    Turn on time sync on both machines.
run-plugin-install-on-harness-machine = Run `dsh-watch plugin install` on the harness's machine.
loaded-but-without-its-daemon-why =
    loaded, but without its daemon: { $why }.
    { $install }
loaded-but-binary-that-installed =
    loaded, but the binary that installed it is gone.
    { $install }
loaded-but-installed-by-another-build =
    loaded, but installed by another build.
    { $install }
loaded-its-daemon-is-dsh-watch = loaded; its daemon is dsh-watch { $version }
installed-but-this-harness =
    installed, but this harness has not loaded it.
    Check that both use the same DSH_HOME, and read the harness's output.
not-loaded-and-planenabled-or-routehold =
    not loaded, and planEnabled or routeHold needs it.
    { $install }
not-loaded-gates-act-after-fact =
    not loaded: the gates act after the fact, and only for a console or a guard.
    { $install }
plugin-daemon-cant-be-reached-from-here-so-its-holds =
    the plugin's daemon can't be reached from here, so its holds can't be seen or released.
    If a proxy stands before the harness, let it pass upgrades of /dsh-watch/judge.
nothing-is-guarding-this-harness =
    nothing is guarding this harness.
    Run `dsh-watch setup`, or keep `dsh-watch guard` running.
works-unguarded =
    { $text }.
    Nothing stops it while it works. Run `dsh-watch setup`, or keep `dsh-watch guard` running.
settings-in-force-are-from-files = the settings in force are from { $files }
daily-budget-is-spent =
    the daily budget is spent, { $cost }, so every run would be held.
    Raise costDailyBudget, or allow more with `dsh-watch release --amount` once a run is held.
cost-in-last-24-hours = { $cost } in the last 24 hours
no-model-is-in-use-yet = no model is in use yet
not-checked-harness-names-no-session = not checked: the harness names no session's model
at-rate-to-dollar = , at ¥{ $rate } to the dollar
name-is-free-by-config-toml = { $name } is free by config.toml, and never trips the cost fuse
name-at-its-maker-price = { $name }, at its maker's price in the { $source }{ $rate }
name-by-source-rate = { $name }, by the { $source }{ $rate }
harness-on-host-answers = The harness on { $host } answers. Over SSH it needs no login.
needs-no-url = From now on `dsh-watch` needs no URL.
needs-no-url-and-leaves-earlier =
    From now on `dsh-watch` needs no URL for it, and no longer goes to { $earlier }.
    To see both, give each a [harnesses.NAME] table with its url in config.toml.
that-url-has-no-token =
    that URL has no token.
    Paste the whole line that `dsh web` printed, with its ?token=… part.
harness-at-has-no-login-outcome = The harness at { $at } has no login. { $outcome }
logged-in-to-address-outcome = Logged in to { $address }. { $outcome }
paste-url-that-dsh-web-printed = Paste the URL that `dsh web` printed (it stays hidden):{" "}
but-at-night-why = But at night { $why }
channel-sent-by-daemon = { $channel }: sent by the daemon
channel-tried-by-daemon-why-check =
    { $channel }, tried by the daemon: { $why }
    Check its settings under [notify]. `dsh-watch doctor` tells if the daemon's PATH, proxy or certificates differ from this shell's.
plugin-installed-but-not-loaded = Installed the plugin in { $place }, but the harness with process id { $pids } has not loaded it in { $seconds } s. When it does, a held turn may make one request; `dsh-watch plugin status` tells.
between-names-or = {" "}or{" "}
plugin-in-place-is-up-to-date = The plugin in { $place } is up to date.
installed-plugin-in-place = Installed the plugin in { $place }. A running harness loads it within seconds; `dsh-watch plugin status` tells.
plugin-was-not-installed-in-place = The plugin was not installed in { $place }.
removed-plugin-from-place = Removed the plugin from { $place }. A running harness unloads it within seconds, and turns that it held go on unless a console or a guard stops them.
harness-gives-no-answer = the harness gives no answer
start-dsh-web = Start `dsh web` (or `npx @deepseek-ai/dsh web`), or mend what `loaded` says.
run-plugin-install = Run `dsh-watch plugin install`. If you just did, give the harness a few seconds.
unknown-why = unknown: { $why }
installed-loaded =
    installed: { $installed }
    loaded: { $loaded }
plugin-is-not-working-fix =
    the plugin is not working.
    { $fix }
there-is-no-home-folder-set =
    there is no home folder.
    Set DSH_HOME.
installed-no = no, not in { $place }. Run `dsh-watch plugin install`
installed-yes = yes, in { $place }
installed-for-program-that-is-gone = yes, in { $place }, but for { $program }, which is gone. Run `dsh-watch plugin install`
installed-by-other-build = yes, in { $place }, but by another copy or build of dsh-watch, or for other folders. `dsh-watch plugin install` upgrades it
loaded-no = no, the harness at { $at } runs without it
loaded-yes = yes, at { $at }; its daemon is dsh-watch { $version }, process { $pid }
loaded-starting = starting, at { $at }
loaded-with-daemon-away = yes, at { $at }, but its daemon is away: { $trouble }
loaded-without-daemon = yes, at { $at }, but it guards nothing: { $trouble }
lines-lacks-hook =
    { $lines }
    lacks: { $hook }
address-gives-no-answer = { $address } gives no answer, so this machine's own logs are read.
its-log-cant-be-read = its log can't be read.
why-name-session-log-or-folder =
    { $why }.
    Name a session's log or folder, or the harness's export; with no path, $DSH_HOME/sessions is read.
there-are-several-machines =
    there are several machines.
    Pick a run with --session; `dsh-watch report` lists them.
that-fits-runs-on-these-machines =
    that fits { $runs } on these machines.
    Give more of the id, or --harness.
no-machine-could-be-read-problems = no machine could be read:{ $problems }
reading-bar-eta-left = Reading { $bar }, { $eta } left
that-holds-runs =
    that holds { $runs }.
    Pick one with --session; `dsh-watch report` lists them.
there-are-no-runs-yet = there are no runs yet, as { $path } doesn't exist
no-log-was-found = no log was found
since-text-is-no-time =
    --since `{ $text }` is no time.
    Give a span like 12h or 2d, or a date like 2026-12-24 or 2026-12-24T22:00.
there-is-no-daily-budget = There is no daily budget.
daily-budget-is-amount = The daily budget is { $amount }.
nothing-is-guarding-yet =
    nothing is guarding yet.
    Start the harness with `dsh web` (or `npx @deepseek-ai/dsh web`), and run `dsh-watch setup` again.
runs-are-guarded =
    the runs are guarded, but wake-ups are not known to work.
    Mend that, and run `dsh-watch setup` again.
every-run-of-this-harness = Every run of this harness is guarded now, with nothing else to run. `dsh-watch` shows them.
that-question-got-no-answer =
    that question got no answer.
    Give { $flag }, or --yes to keep things as they are.
that-why = That { $why }.
is-no-amount = is no amount; give one like 20
how-much-may-all-runs-spend = How much may all runs spend in 24 hours, in { $sign }? 0 is no limit.
new-topics-and-token-file-need =
    --new-topics and --token-file need an ntfy server, and there is none.
    Give --server.
is-no-server = is no server; give one like { $example }, or none
wake-ups-reach-your-phone-through-ntfy =
    {"\u000A"}Wake-ups reach your phone through ntfy, a free app.
    Its public server, { $public }, needs no account.
which-ntfy-server-with-none = Which ntfy server? With `none`, nothing goes to a phone.
this-is-what-goes-to-server =
    {"\u000A"}This is what goes to { $server }, where its operator can read it:
    {"  "}brief  this machine's name, a run's id and cost, and the kind of event
    {"  "}full   also titles, questions, commands, errors and the agent's last words,
    {"         "}with the keys and passwords that dsh-watch recognizes masked.
    {"         "}Only then can you answer and approve from the phone.
is-neither-full-nor-brief = is neither full nor brief
how-much-detail = How much detail?
detail-is = The detail is { $detail }.{"\u000A"}
saved-token-is-another-server =
    the saved token is another server's.
    Take `token` out of [notify.ntfy] in secrets.toml or config.toml, or give --token-file.
server-cant-have-topic-give-another =
    { $server } can't have a topic.
    Give another --server.
path-cant-be-read =
    { $path } can't be read ({ $error }).
    Give --token-file a file with the token.
path-holds-no-token =
    { $path } holds no token.
    It must have the server's access token, and nothing else.
plugin-is-installed-in-place = The plugin is installed in { $place }. Waiting for the harness to load it…
harness-at-address-has-loaded-it = The harness at { $address } has loaded it.
no-harness-has-loaded = No harness has loaded it. Is `dsh web` (or `npx @deepseek-ai/dsh web`) running, with the same DSH_HOME?
nobody-will-be-woken = Nobody will be woken: no channel is set. Run this again with --server to change that.
topic-stays-same = The topic stays the same. It is shown only in a terminal.
wake-ups-have-no-buttons = Wake-ups have no buttons. For those, add `replies` to [notify.ntfy].
press-enter-when-you-have-subscribed = Press Enter when you have subscribed.
it-works = It works
on-that-server = On that server, run: ntfy access everyone { $name } write-only
server-that-asks-for-login-needs = A server that asks for a login needs --token-file.
tap-button-on-phone = Tap "{ $button }" on the phone. Waiting up to { $seconds } s…
no-tap-has-come-back = No tap has come back. Did the test arrive on the phone?
tap-has-come-back-buttons-work = The tap has come back: the buttons work.
scan-this-for-ntfy-app =
    On Android, scan this for the ntfy app:
    { $url }
    On an iPhone, tap + in the app, and type:
    {"  "}server  { $server }
    {"  "}topic   { $topic }
    Keep it secret: whoever can read this topic can press its buttons.
    To be woken in spite of Do Not Disturb, allow that for the app in the phone's settings.
status-hangs =
    no answer came in time.
    Run `dsh-watch doctor` to see what hangs.
disconnected-with-headless-runs = dsh: disconnected · { $at_work } running headless
UNREACHABLE = UNREACHABLE
journal-not-written = JOURNAL NOT WRITTEN
wake-ups-failing = WAKE-UPS FAILING
ssh-host-is-no-give =
    --ssh `{ $host }` is no host.
    Give a host as ssh takes it, like box, me@box or ssh://me@box:2222. Options go into ~/.ssh/config.
add-harnesses-name-table-to-config-toml = Add a [harnesses.NAME] table to config.toml
there-are-names = There are: { $names }
no-harness-is-named-name-known =
    no harness is named `{ $name }`.
    { $known }.
harness-file-cant-be-used =
    cannot use { $path } ({ $error }).
    Check DSH_HOME, and that file's permissions and encoding.
path-was-left = { $path } was left as it is: { $why }, and try again.
it-is-not-yaml-list =
    it is not a YAML list (line { $line }).
    Make it one, or move it away
it-has-only-one-of-dsh =
    it has only one of dsh-watch's two marks.
    Delete the `# dsh-watch:` line and the row beside it
record-problem = RECORD PROBLEM
daemon-runs-only-here =
    `daemon run` stays in the foreground, so it can't be run on another machine from here.
    Log in there, and run it without --ssh or --harness.
only-left-runs-are-guarded =
    only the runs of a console or a guard that has gone are guarded, until they rest. A new run would not be.
    Run `dsh-watch setup`, or keep `dsh-watch guard` running.
works-with-gates-off =
    { $text }.
    Nothing stops it while it works. Arm it with `!` in the console, or look at `preset` and `enabled`: in config.toml, and in the --set of any console or guard.
stop-leaves-runs-unguarded = Runs that it guarded for a console or a guard that has gone are unguarded until then. `dsh-watch status` starts it again.
android-needs-instant-delivery = On Android, turn on instant delivery for this topic, or a sleeping phone can get a message hours late.
iphone-needs-upstream =
    For an iPhone, a server of your own needs these lines in its server.yml, or a message can take hours:
    {"  "}base-url: { $server }
    {"  "}upstream-base-url: https://ntfy.sh
is-neither-yes-nor-no = is neither yes nor no
text-from-phone-can-instruct =
    A message that you type in the app, like `3f2a use SQLite`, can answer or steer that run.
    Whoever can post to the topic could then instruct your agents too.
should-typed-text-act = Should typed messages act?
