### The link to a harness, and its faults.

no-harness-answers =
    no harness answers at { $at } ({ $cause }).
    Start `dsh web` (or `npx @deepseek-ai/dsh web`), or pass the URL that it printed with --url.
it-stays-silent = it stays silent
secure-connection-to-at-failed =
    the secure connection to { $at } failed ({ $cause }).
    Check the scheme and the certificate; SSL_CERT_FILE can name your own CA.
harness-at-refused-token =
    the harness at { $at } refused the token; it makes a new one at each start.
    Run `dsh-watch login` and paste the URL that the running `dsh web` printed.
not-logged-in-to-harness =
    not logged in to the harness at { $at }, or the login has expired.
    Run `dsh-watch login` and paste the URL that the running `dsh web` printed.
harness-at-does-not-trust =
    the harness at { $at } does not trust that host name.
    Reach it as 127.0.0.1, through `ssh -L` if it is remote.
proxy-before-at-asks-for-password =
    a proxy before { $at } asks for a password, or has refused it.
    Give it in the URL: https://user:password@host/…
at-does-not-answer-like-dsh-harness =
    { $at } does not answer like a dsh harness ({ $what }).
    Check the address and port that `dsh web` printed. If they are right, upgrade dsh-watch: it knows the wires of dsh 0.1.0, 0.1.5 and 0.2.
harness-has-no-method =
    the harness has no such method ({ $method }).
    Upgrade dsh-watch: this release of dsh may have renamed it. Until then, use the harness's web page for this.
harness-takes-no-steer =
    the harness takes no steer for that agent now.
    Add --queue to have the message wait for the next turn.
harness-refused-message-code = the harness refused: { $message } ({ $code })
that-request-is-settled-already = that request is settled already
it-does-not-take-that-as-answer = it does not take that as an answer
harness-sent-more-than-limit-mib = the harness sent more than { $limit } MiB at once, which is the limit
harness-fell-silent = the harness fell silent
this-process-or-its-machine-slept = this process or its machine slept
connection-was-closed = the connection was closed
harness-ended-stream = the harness ended the stream
this-wire-has-no-such-command = this wire has no such command
its-copy-cant-be-written-error = its copy can't be written ({ $error })
connection-to-plugin-changed = the connection to the plugin changed
session-is-not-loaded = the session is not loaded; steer it instead
you-stopped-it = you stopped it
no-greeting-on-its-socket = no greeting on its socket
it-has-none-of-known-methods = it has none of the known methods and sockets
its-reply-is-not-text = its reply is not text
its-reply-to-method-is-unreadable = its reply to { $method } is unreadable
ssh-cant-be-run =
    `ssh` can't be run.
    Install OpenSSH's client, or put it on PATH.
no-socket-can-be-made-for-ssh =
    no socket can be made for SSH ({ $error }).
    Set TMPDIR to a short path.
host-gives-no-answer-over-ssh =
    { $host } gives no answer over SSH.
    Check that `ssh { $host } true` works without a prompt.
ssh-link-to-host-has-ended = the SSH link to { $host } has ended
version-mismatch-plugin-on-host =
    version mismatch: the plugin on { $host } is too old for SSH.
    Upgrade dsh-watch on { $host }, and run `dsh-watch plugin install` there.
version-mismatch-dsh-watch-on-host =
    version mismatch: dsh-watch on { $host } is newer than this one.
    Upgrade dsh-watch here.
version-mismatch-answer-of-dsh-watch =
    version mismatch: the answer of dsh-watch on { $host } can't be read.
    Install one release on both machines.
dsh-watch-plugin-is-not-installed =
    the dsh-watch plugin is not installed on { $host }.
    Log in to { $host }, and run `dsh-watch setup` or `dsh-watch plugin install` there. If its harness has a DSH_HOME of its own, give that as dshHome under [harnesses.NAME].
dsh-watch-on-host =
    dsh-watch on { $host } has been moved or removed.
    Install it, and run `dsh-watch plugin install` there.
host-key-of-has-changed =
    the host key of { $host } has changed.
    Run `ssh { $host }` to see what ssh advises.
host-key-of-is-unknown =
    the host key of { $host } is unknown.
    Run `ssh { $host }` once, and check and accept the key.
host-has-taken-no-key =
    { $host } has taken no key, and dsh-watch can't type a password or a passphrase ({ $last }).
    Use `ssh-copy-id { $host }` or `ssh-add`, or keep a login open with ControlMaster.
ssh-to-host-failed =
    ssh to { $host } failed: { $last }.
    Check that `ssh { $host } true` works.
it-gave-no-reason = it gave no reason
on-host-why = on { $host }, { $why }
session-id-cant-be-read-why = session { $id } can't be read: { $why }
there-is-no-session-id =
    there is no session `{ $id }`.
    `dsh-watch list` shows which there are.
wanted-matches-count-sessions =
    `{ $wanted }` matches { $count } sessions, such as { $examples }.
    Give more of the id.
login-is-not-saved-error = the login is not saved: { $error }
that-is-not-harness-url =
    that is not a harness URL.
    Pass the line that `dsh web` prints, like http://127.0.0.1:3080/?token=…
