//! One run of the system's `ssh`, which starts the bridge on the other machine.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};

use super::bridge::{self, GREETING, Stream, VERSION};
use crate::domain::link_error::SshError;
use crate::domain::place::SshHost;
use crate::domain::text::one_line;

/// The user's login shell reads this, so it has nothing that one shell takes differently from another, and no text of
/// the operator: the home comes on standard input. `plugin install` has left the launcher, which knows the binary's path.
const REMOTE_COMMAND: &str = r#"/bin/sh -c 'read -r home; own="${home:-${DSH_HOME:-$HOME/.dsh}}/dsh-watch"; if test -r "$own/launch"; then . "$own/launch"; elif test -d "$own"; then echo dsh-watch bridge 0; else echo dsh-watch bridge absent; fi'"#;
/// Whatever is not given here comes from the user's config for the host, which is written for their own logins.
const OPTIONS: [&str; 12] = [
    // No prompt, no terminal, and none of the alias's own forwards or commands.
    "BatchMode=yes",
    "RequestTTY=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
    // Agents run commands on that machine, so it is lent no keys, tickets or display.
    "ForwardAgent=no",
    "GSSAPIDelegateCredentials=no",
    "ForwardX11=no",
    // Logins that ran inside ours would end with it. A master that the user has open is still used.
    "ControlMaster=no",
    // A dead link ends by itself.
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
];
/// With these an alias for tunnels runs our command too, and passes our input on. OpenSSH before 8.7 refuses them.
const NEWER_OPTIONS: [&str; 3] = ["SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"];
/// The most bytes that are read of what a login prints before the bridge's greeting, and of ssh's standard error.
const NOISE_LIMIT: u64 = 64 * 1024;

/// Whether trying again soon would only fill the server's log with failed logins.
pub(super) fn needs_person(why: &SshError) -> bool {
    use SshError::{HostKeyChanged, HostKeyUnknown, KeyRefused, NoProgram, TooNew, TooOld};
    matches!(
        why,
        NoProgram | TooOld { .. } | TooNew { .. } | HostKeyChanged { .. } | HostKeyUnknown { .. } | KeyRefused { .. }
    )
}

/// Runs `ssh` and carries the `wanted` streams over it. Returns why it has ended.
pub(super) async fn run(
    host: &SshHost,
    dsh_home: &str,
    wanted: mpsc::UnboundedReceiver<oneshot::Sender<Stream>>,
) -> SshError {
    let mut command = ssh_with_options(knows_newer_options().await);
    command.args(["--", host.as_str(), REMOTE_COMMAND]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    // The ssh for a jump host doesn't get our options. Without a terminal it can't prompt over the console either.
    command.env("SSH_ASKPASS_REQUIRE", "never");
    // SAFETY: `setsid` is one system call, and may be made between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let pipes = command.spawn().map(|mut child| (child.stdin.take(), child.stdout.take(), child.stderr.take(), child));
    let Ok((Some(mut input), Some(output), Some(errors), _child)) = pipes else {
        return SshError::NoProgram;
    };
    let (mut said, mut greeting) = (Vec::new(), None);
    let conversing = async {
        let _ = input.write_all(format!("{}\n", dsh_home.trim_start_matches("~/")).as_bytes()).await;
        // The first asks are on their way before the greeting has come, which saves a round trip.
        let (incoming, mut after_greeting) = tokio::io::duplex(64 * 1024);
        let passing = async {
            let (mut output, mut line) = (BufReader::new(output).take(NOISE_LIMIT), Vec::new());
            while greeting.is_none() && output.read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
                greeting =
                    String::from_utf8_lossy(&line).split_once(GREETING).map(|(_, version)| version.trim().to_owned());
                line.clear();
            }
            if greeting == Some(VERSION.to_string()) {
                let _ = tokio::io::copy_buf(&mut output.into_inner(), &mut after_greeting).await;
            }
        };
        let carrying = async {
            bridge::carry(tokio::io::join(incoming, input), yamux::Mode::Client, wanted, drop).await;
            // A far end that takes no input may still have said why.
            tokio::time::sleep(Duration::from_millis(200)).await;
        };
        tokio::select! { () = passing => {}, () = carrying => {} }
        // A master of the user's, or a jump host's ssh, keeps its standard error open.
        tokio::time::sleep(Duration::from_millis(50)).await;
    };
    let listening = async {
        let mut errors = errors.take(NOISE_LIMIT);
        while errors.read_buf(&mut said).await.is_ok_and(|length| length > 0) {}
        std::future::pending::<()>().await
    };
    tokio::select! { () = conversing => {}, () = listening => {} }
    explain(host.as_str(), greeting.as_deref(), &String::from_utf8_lossy(&said))
}

fn ssh_with_options(has_newer_options: bool) -> Command {
    let options = OPTIONS.iter().chain(if has_newer_options { &NEWER_OPTIONS[..] } else { &[] });
    let mut command = Command::new("ssh");
    command.args(options.flat_map(|option| ["-o", option]));
    command
}

/// `ssh -V` reads its options and connects to nothing. `IgnoreUnknown` would do too, but replaces the user's own list.
async fn knows_newer_options() -> bool {
    let asking = ssh_with_options(true).arg("-V").stdin(Stdio::null()).kill_on_drop(true).output();
    let Ok(Ok(answer)) = tokio::time::timeout(Duration::from_secs(2), asking).await else { return true };
    !String::from_utf8_lossy(&answer.stderr).contains("Bad configuration option")
}

fn explain(host: &str, greeting: Option<&str>, said: &str) -> SshError {
    let (host, last) = (host.to_owned(), said.lines().rfind(|line| !line.trim().is_empty()));
    let last = last.map(|line| one_line(line, 200).trim_start_matches("ssh: ").trim_end_matches('.').to_owned());
    match greeting.map(|version| version.parse::<u32>().ok()) {
        Some(Some(VERSION)) => SshError::Ended { host },
        Some(Some(..VERSION)) => SshError::TooOld { host },
        Some(Some(_)) => SshError::TooNew { host },
        Some(None) => SshError::NoPlugin { host },
        None if said.contains("HOST IDENTIFICATION HAS CHANGED") => SshError::HostKeyChanged { host },
        None if said.contains("Host key verification failed") => SshError::HostKeyUnknown { host },
        None if said.contains("Permission denied (") || said.contains("authentication failures") => {
            SshError::KeyRefused { host, last: last.unwrap_or_default() }
        }
        None if said.contains("/dsh-watch/launch") => SshError::Moved { host },
        None => SshError::Failed { host, last },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_fail_has_its_own_words() {
        for (greeting, said, words) in [
            (None, "me@box: Permission denied (publickey,password).", "can't type a password"),
            (None, "Host key verification failed.", "host key of box is unknown"),
            (None, "@ REMOTE HOST IDENTIFICATION HAS CHANGED! @\nHost key verification failed.", "has changed"),
            (None, "/bin/sh: 1: /srv/dsh-watch/launch: exec: /old/dsh-watch: not found", "moved or removed"),
            (
                None,
                "ssh: connect to host box port 22: \x1b[2JConnection refused\n",
                "failed: connect to host box port 22: ^[[2JConn",
            ),
            (Some("absent"), "", "plugin is not installed"),
            (Some("0"), "", "too old"),
            (Some("3"), "", "Upgrade dsh-watch here"),
        ] {
            assert!(explain("box", greeting, said).to_string().contains(words), "{words}");
        }
    }
}
