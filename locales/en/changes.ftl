## What a run has changed

changes-none = nothing
changes-none-known = nothing, as far as is known
changes-guess = { $changes } (a guess from git, since the run has no checkpoints)
changes-unknown-without-git = not known: the run has neither checkpoints nor a git repository
changes-rewound =
    { $count ->
        [one] A rewind has put back 1 file
       *[other] A rewind has put back { $count } files
    }
changes-half-rewound = A rewind is under way, or has stopped halfway. Run it again to finish it, or give --undo
names-and-count-more = { $names } and { $count } more
file-is-ignored = {" "}(ignored)
file-is-not-kept = {" "}(not kept)
git-lists-too-much = git lists over 128 MiB
not-covered = Uncovered
not-covered-gap = Not covered: { $gap }
count-with-alerts = , { $count } with a warning about changes
wakeup-changed = Changed { $changes }.{" "}
wakeup-changed-with-alerts = Changed { $changes }, which needs a look.{" "}

alert-workspace-gone = its folder is gone: { $names }
alert-repository-deleted = it deleted { $names }, which no rewind brings back
alert-work-discarded = it discarded uncommitted work in { $names }
alert-commits-dropped = it dropped commits that no branch has now: { $names }
alert-tests-removed =
    { $count ->
        [one] it removed the test file { $names }
       *[other] it removed the test files { $names }
    }
alert-folders-deleted =
    { $count ->
        [one] it deleted the folder { $names }
       *[other] it deleted the folders { $names }
    }

## What checkpoints don't cover

Checkpoints = Checkpoints
no-checkpoints = no checkpoints
partial-checkpoints = partial checkpoints
gap-folder = the folder { $folder }, since { $why }
gap-too-large = files over checkpointFileBytes: { $names }
gap-unreadable = what can't be read: { $names }
gap-overflow = new files past a checkpoint's limits: { $names }
gap-large-ignored = ignored files over 1 MiB: { $names }
gap-ignored-folders = ignored folders: { $names }
gap-calls =
    { $count ->
        [one] 1 call that could write, which ran without a checkpoint
       *[other] { $count } calls that could write, which ran without a checkpoint
    }
gap-late = the end of turn { $turn }. Its checkpoint came late, so later edits may count as the run's
gap-job = what a background job changed after turn { $turn }
gap-open = the rest of turn { $turn }, which has no checkpoint at its end yet
gap-unread = what can't be read: { $why }
checkpoint-refuses-home = it is the home folder, or lies above that. Start the run in a project's folder
checkpoint-too-many-files = it has over { $limit } files. Name the large folders in .gitignore
checkpoint-too-large = it has over { $limit }. Name the large folders in .gitignore, or raise checkpointFolderBytes
checkpoint-store-is-full = the store of checkpoints is full. Raise checkpointStoreBytes
checkpoint-disk-is-full = the disk of the state folder is too full
checkpoint-took-too-long = its checkpoint took over 2 minutes. The next one goes on from there
object-is-damaged = it is damaged
record-line-cant-be-read = line { $line } of { $path } is damaged, or of a newer dsh-watch
doctor-checkpoints-on = checkpoints are on; no run is loaded whose folder could be looked at
doctor-checkpoints-all-off = no checkpoints: checkpointEnabled is off, so nothing can be rewound
doctor-checkpoints-cover = checkpoints cover { $folder }
doctor-checkpoints-cover-all-but = checkpoints cover { $folder }, but not { $gaps }
no-checkpoint-covers-gap = no checkpoint covers { $gap }
doctor-checkpoints-lack-in-folder = in { $folder }, no checkpoint covers { $gap }
doctor-checkpoints-awaited = { $folder } is still being looked at, so what its checkpoints cover is not known
doctor-checkpoints-off = no checkpoints in { $folder }: checkpointEnabled is off, so nothing there can be rewound
doctor-checkpoints-need-plugin = no checkpoints: they need the plugin, so nothing can be rewound

disk = disk
disk-is-nearly-full = The disk of { $folder } is nearly full: { $free } are left
disk-is-nearly-full-brief = A disk is nearly full
checkpoints-lack-room = There is no room for checkpoints
disk-has-room-again = The disk of { $folder } has room again: { $free }
disk-has-room-again-brief = The disk has room again

## diff and rewind

no-run-has-checkpoints = no run has checkpoints on this machine.
    They are taken where the plugin is installed. For another machine, give --ssh HOST.
which-run = name the run. These are the newest with checkpoints:{ $choices }
run-has-no-checkpoints-why = the run { $id } has no checkpoints. Not covered: { $why }.
    `dsh-watch report --session { $id }` has a guess at its changes.
why-no-checkpoints = all of it. It ran without the plugin or with checkpointEnabled off, its checkpoints failed, or they have been pruned
run-changed-nothing = The run has changed nothing: it made no call that could write.
run-has-no-turn = the run has no turn { $turn }. Give one from 1 to { $count }.
run-has-no-checkpoint = the run has no checkpoint { $number }. Give one from 1 to { $count }; --list shows them.
run-did-not-change-path = the run has changed nothing at { $path }.
    `dsh-watch diff --session { $id } --stat` lists its files.
diff-changed = Changed: { $changes }
diff-commit = Commit { $commit }
patch-lacks-files = Not in the patch: { $files }
patch-has-files-twice = Somebody else changed these between the run's turns, so the patch has them in parts: { $files }
patch-has-several-folders = The patch is of several folders. To apply it, name one folder at a time.
patch-was-cut-short = the link to { $host } broke, so the patch is not whole. Run the command again.
rewind-needs-terminal = there is no terminal to ask on.
    Give --dry-run to see what it would do, or --yes to do it.
rewind-heading = Rewind { $id } in { $folder }, to how it was { $goal }:
rewind-has-nothing-to-do = Nothing to put back: all that checkpoints cover is as it was { $goal }.
before-run = before the run
before-turn-number = before turn { $turn }
at-checkpoint-number = at checkpoint { $number }
before-last-rewind = before the last rewind
rewind-deletes = delete
rewind-brings-back = bring back
rewind-puts-back = put back
rewind-more-files = and { $count } more; --dry-run lists all
rewind-cant-put-back = These were left out of the checkpoint before their change, so they can't be put back: { $files }
conflict-changed-since = changed since
conflict-changed-since-rewind = changed since the rewind
conflict-changed-between = somebody else changed it between the run's turns
conflict-may-be-later = changed after the run was last seen
conflict-in-way = not the run's, and in the way
conflict-may-be-only-copy = the run only moved it here, so it may be the only copy
rewind-refused = nothing was done, since these may not be the run's work alone:{ $causes }
    Name the other paths, or give --force. Then --undo brings that work back.
undo-refused = nothing was done, since that would overwrite later work:{ $causes }
    Give --force. Then another --undo brings that work back.
rewind-agent-is-at-work = nothing was done: the run { $id } is at work in { $folder }, waits for an answer, or has a background job there.
    Wait for it, or end it with `dsh-watch stop --session { $id }`.
rewind-did-nothing-why = nothing was done: { $why }
rewind-stopped-halfway-why = the rewind stopped halfway: { $why }
    Nothing is lost. Run it again to finish it, or give --undo.
rewind-files-changed-meanwhile = files have changed since they were shown. Run it again.
rewind-cant-save-it = no checkpoint can hold it. Move it out of the way.
folder-above-is-gone = { $folder } is gone or has become a link. Make that folder first.
daemon-ended = the daemon ended.
no-rewind-to-undo = this run has no rewind to undo.
rewind-question = Go on?
rewind-declined = nothing was done.
rewind-is-done =
    { $count ->
        [one] Rewound 1 file.
       *[other] Rewound { $count } files.
    } To take that back: dsh-watch rewind --session { $id } --undo
rewind-is-undone =
    { $count ->
        [one] The rewind is undone: 1 file.
       *[other] The rewind is undone: { $count } files.
    }
commit-on-branch = { $commit } on { $branch }
head-has-not-moved = HEAD was at { $was }, and is still there.
head-was-in-deleted-repository = HEAD was at { $was }. The repository in { $top } is deleted, and no rewind brings it back.
head-has-moved = HEAD was at { $was }. A rewind moves no branch. To go back there and keep the files as they are:
    {"  "}{ $command }
checkpoint-at-rest = after its work
checkpoint-at-work = during its work
checkpoint-before-call = before { $call }

## The console

changes-are-not-known-here = Not known here. That takes the harness's own machine, or --ssh.
reading-changes = Reading the changes…
turn-number-title = Turn { $turn }
diff-needs-checkpoints = This run has no checkpoints, so its files are a guess from git, and there is no diff. Checkpoints need the plugin.
no-line-differs = No line differs: the file is empty, or only its mode has changed.
file-is-binary = This file is binary, or too large to compare.
content-is-withheld = Its content is not shown: it is ignored by git and may hold secrets, or no checkpoint has it.
line-goes-on = … this line goes on; `dsh-watch diff` has all of it
key-shows-all-notes = {" "}… { $key } shows all notes
no-other-turn-changed-files = No other turn has changed a file.
reviewed-next = reviewed, next
mark-reviewed = mark reviewed
not-reviewed = not reviewed
file = file
more = more
ask-for-change = ask for a change
turn-word = turn
what-should-change = What should the agent change?
rewind-title = Rewind · { $title }
making-plan = Looking at what would be put back…
putting-files-back = Putting the files back…
rewind-was-undone = The rewind is undone.
files-are-put-back = The files are put back. { $key } and then u undoes that.
all-files = all files
only-this-file = only this file
undo-last-rewind = undo the last rewind
do-it = do it
title-was-last-to-review = Marked "{ $title }" reviewed. No other run is left to review.
changes-cell-rewound = rewound
rewind-leaves-staged-files = A rewind leaves git's index as it is, and that has changes to { $files }. `git restore --staged` takes them out.
file-is-rewound = {" "}(rewound)
all-rewound = {" "}(all rewound)
count-rewound = {" "}({ $count } rewound)
about-file-prefix = In { $file }:
rewind-must-wait-for-run = That run is at work, so nothing can be rewound yet. Wait for its end, or go back and stop it with { $key }.
