//! With one of its tasks or threads dead, a process would look alive and guard nothing.

use std::io::Write;

use color_eyre::config::HookBuilder;

use crate::domain::secret::masked;

/// Sets how a panic is reported. Its message may quote the text that was being worked on.
pub fn report_without_secrets() {
    let (of_panics, of_errors) = HookBuilder::default().display_env_section(false).into_hooks();
    let _ = of_errors.install();
    std::panic::set_hook(Box::new(move |panic| {
        let _ = writeln!(std::io::stderr(), "{}", masked(&of_panics.panic_report(panic).to_string()));
    }));
}

/// From now on any panic ends the process with exit code 1, after `clean_up` and the usual report.
pub fn exit_on_panic(clean_up: fn()) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        clean_up();
        tracing::error!(place = panic.location().map(ToString::to_string), "panic");
        report(panic);
        std::process::exit(1);
    }));
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    /// The test runs itself as a process in which a task panics that nobody waits for.
    #[test]
    fn a_panic_in_a_task_ends_the_process() {
        if std::env::var_os("AS_HOST").is_some() {
            super::report_without_secrets();
            super::exit_on_panic(|| {});
            return tokio::runtime::Runtime::new().unwrap().block_on(async {
                tokio::spawn(async { panic!("on purpose, with password={}", "made-up") });
                tokio::time::sleep(std::time::Duration::from_secs(20)).await;
            });
        }
        let mut host = Command::new(std::env::current_exe().unwrap());
        let output = host.args(["--nocapture", "a_panic_in_a_task_ends"]).env("AS_HOST", "1").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("on purpose, with password=[masked]"));
    }
}
