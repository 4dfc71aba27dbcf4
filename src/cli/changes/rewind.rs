//! `dsh-watch rewind`: shows the plan, asks, and has the daemon carry out that very plan.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use color_eyre::eyre::{Result, bail, eyre};
use jiff::tz::TimeZone;

use super::{Run, ssh_arguments};
use crate::checkpoint::history::{Selection, name_from};
use crate::checkpoint::jobs::RewindOrder;
use crate::checkpoint::node::Node;
use crate::checkpoint::plan::{Conflict, Plan};
use crate::checkpoint::record::{Checkpoint, Move, Record, Repository};
use crate::cli::args::RewindArgs;
use crate::cli::{WrongCall, access, print, say, targets, visit};
use crate::client::changes::checkpoint;
use crate::client::line::Line;
use crate::config::Sources;
use crate::domain::changes::shared_words;
use crate::domain::place::Target;
use crate::domain::text::{Names, one_line};
use crate::protocol::{Ask, Reply};
use crate::rpc::bridge::{self, PLAN_MARK};
use crate::store::checkpoints::{check_nobody_works, head_of, staged_in};
use crate::words::{language, tr};

/// How many files the preview lists before the question. `--dry-run` lists all.
const FILES_SHOWN: usize = 40;
/// The daemon knows the runs of a harness without the plugin only while a client visits that harness.
const VISIT_PATIENCE: Duration = Duration::from_secs(3);

pub async fn run(asked: RewindArgs, session: Option<&str>, target: &Target, sources: &Sources) -> Result<()> {
    let must_ask = !(asked.yes || asked.dry_run || asked.list || asked.preview);
    if must_ask && !(std::io::stdin().is_terminal() && std::io::stdout().is_terminal()) {
        bail!(WrongCall(tr("rewind-needs-terminal").into()));
    }
    if targets::is_over_ssh(target) {
        return run_there(asked, must_ask, session, target, sources).await;
    }
    let run = Run::find(session, sources)?;
    let looking = async { visit(&access(target, sources)?, sources, None).await };
    let _visit = if asked.list { None } else { tokio::time::timeout(VISIT_PATIENCE, looking).await.ok() };
    let mut daemon = Line::to_machine(sources.files()).await?;
    let at_work = checkpoint(&mut daemon, &run.root).await?;
    let Some(record) = run.record()? else { return say(tr("run-changed-nothing")) };
    if asked.list {
        return print(&checkpoint_list(&record));
    }
    check_nobody_works(&record, &at_work).map_err(|why| eyre!(why))?;
    let selection = (!asked.undo).then(|| selection(&run, &record, &asked)).transpose()?;
    let plan = run.store.plan(&record, selection.as_ref()).map_err(|why| eyre!(tr!("rewind-did-nothing-why", why)))?;
    let Some(plan) = plan else { bail!(tr("no-rewind-to-undo")) };

    let is_refused = !asked.force && !plan.conflicts.is_empty();
    // With --yes, a plan that is refused would read as if it had been carried out.
    if asked.plan.is_none() && !(is_refused && asked.yes) {
        let most = if asked.dry_run { usize::MAX } else { FILES_SHOWN };
        print(&preview(&run, &record, selection.as_ref(), &plan, most)?)?;
    }
    if is_refused {
        bail!(refusal(&record, &plan, asked.undo));
    }
    let has_moves = !plan.moves.is_empty();
    if has_moves && asked.preview {
        return print(&format!("{PLAN_MARK}{}", plan.digest()));
    }
    // An undo or a rewind that was cut short after its last move has yet to be noted as finished.
    if asked.dry_run || !(has_moves || asked.undo || !record.interrupted_moves().is_empty()) {
        return Ok(());
    }
    if has_moves && must_ask {
        confirm()?;
    }
    let order = RewindOrder {
        root: run.root.clone(),
        selection,
        force: asked.force,
        digest: asked.plan.unwrap_or_else(|| plan.digest()),
        folders: record.folders().iter().map(|folder| folder.display().to_string()).collect(),
        language: language(),
        ..RewindOrder::default()
    };
    daemon.send(&Ask::Rewind(order.into()));
    let (id, count) = (run.root.short(), plan.file_moves().count());
    match daemon.receive().await {
        Some(Reply::Rewound(Ok(()))) if !has_moves => Ok(()),
        Some(Reply::Rewound(Ok(()))) if asked.undo => say(&tr!("rewind-is-undone", count)),
        Some(Reply::Rewound(Ok(()))) => say(&tr!("rewind-is-done", count, id)),
        Some(Reply::Rewound(Err(why))) => bail!(why),
        _ => bail!(tr!("rewind-stopped-halfway-why", why = tr("daemon-ended"))),
    }
}

fn selection(run: &Run, record: &Record, asked: &RewindArgs) -> Result<Selection> {
    let count = record.checkpoints().count();
    if let Some(number) = asked.checkpoint.filter(|number| !(1..=count).contains(number)) {
        bail!(WrongCall(tr!("run-has-no-checkpoint", number, count)));
    }
    let first_checkpoint = asked.checkpoint.unwrap_or_default();
    Ok(Selection { first_checkpoint, ..run.selection(record, asked.turn, &asked.paths)? })
}

/// The far side shows its plan, the question is put here, and the far side then carries out that plan or none.
async fn run_there(
    asked: RewindArgs,
    must_ask: bool,
    session: Option<&str>,
    target: &Target,
    sources: &Sources,
) -> Result<()> {
    let access = access(target, sources)?;
    let Some(tunnel) = access.http.tunnel() else { return Ok(()) };
    let call = async |more: Option<String>, yes: bool| {
        let switches = [
            (asked.undo, "--undo"),
            (asked.list, "--list"),
            (asked.force, "--force"),
            (asked.dry_run, "--dry-run"),
            (yes, "--yes"),
        ];
        let mut flags = Vec::from_iter(switches.map(|(is_on, flag)| is_on.then(|| flag.to_owned())));
        flags.push(asked.turn.map(|turn| format!("--turn={turn}")));
        flags.extend([asked.checkpoint.map(|number| format!("--checkpoint={number}")), more]);
        tunnel
            .call::<bridge::Ran>(&bridge::Ask::Run { arguments: ssh_arguments("rewind", session, flags, &asked.paths) })
            .await
    };
    let mut ran = call(must_ask.then(|| "--preview".into()), asked.yes).await?;
    if must_ask
        && ran.code == 0
        && let Some((preview, digest)) = ran.stdout.rsplit_once(PLAN_MARK)
    {
        print(preview)?;
        confirm()?;
        ran = call(Some(format!("--plan={digest}")), true).await?;
    }
    print(&ran.stdout)?;
    targets::end_as(tunnel, &ran)
}

fn confirm() -> Result<()> {
    print(&format!("{} [y/N] ", tr("rewind-question")))?;
    std::io::stdout().flush()?;
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    if ["y", "yes", "是"].contains(&&*answer.trim().to_lowercase()) { Ok(()) } else { bail!(tr("rewind-declined")) }
}

fn preview(run: &Run, record: &Record, selection: Option<&Selection>, plan: &Plan, most: usize) -> Result<String> {
    let (id, folder) = (run.root.short(), record.folders()[0]);
    let goal = match selection {
        None => tr("before-last-rewind").to_owned(),
        Some(Selection { first_checkpoint: number @ 1.., .. }) => tr!("at-checkpoint-number", number),
        Some(Selection { first_turn: turn @ 1.., .. }) => tr!("before-turn-number", turn),
        Some(_) => tr("before-run").to_owned(),
    };
    let mut lines = vec![match plan.moves.is_empty() {
        true => tr!("rewind-has-nothing-to-do", goal),
        false => tr!("rewind-heading", id, folder = one_line(&folder.to_string_lossy(), 200), goal),
    }];
    // A folder is listed only where nothing else would show that it is touched.
    let is_listed = |it: &&Move| {
        let next = plan.moves.range(it.path.0.clone()..).nth(1);
        it.is_of_file() || it.is_forced || next.is_none_or(|(next, _)| !next.starts_with(&*it.path))
    };
    let mut listed = Vec::from_iter(plan.moves.values().filter(is_listed));
    listed.sort_by_key(|it| !it.is_forced);
    lines.extend(listed.iter().take(most).map(|it| move_line(it, plan.conflicts.get(&*it.path), folder)));
    lines.extend((listed.len() > most).then(|| format!("  {}", tr!("rewind-more-files", count = listed.len() - most))));
    let not_kept = Names::of(plan.not_kept.iter().map(|path| name_from(folder, path)));
    lines.extend((not_kept.count > 0).then(|| tr!("rewind-cant-put-back", files = not_kept)));
    if let Some(selection) = selection {
        let history = run.store.history(record, selection)?;
        let gaps = history.gaps(run.writes()).into_iter().filter(|gap| gap.is_surprise() || plan.moves.is_empty());
        if !plan.moves.is_empty() {
            lines.extend(shared_words(&Vec::from_iter(history.shared_with())));
        }
        lines.extend(gaps.map(|gap| tr!("not-covered-gap", gap)));
        let mut first_seen = BTreeMap::new();
        for repository in history.spans.iter().flat_map(|span| span.start.repositories()) {
            first_seen.entry(&repository.path).or_insert(repository);
        }
        for repository in first_seen.into_values() {
            lines.extend(head_words(repository, folder));
            lines.extend(staged_words(&repository.path, plan, folder));
        }
    }
    Ok(lines.into_iter().map(|line| line + "\n").collect())
}

fn move_line(Move { path, from, to, .. }: &Move, conflict: Option<&Conflict>, folder: &Path) -> String {
    let deed = match (from, to) {
        (_, None) => tr("rewind-deletes"),
        (None, _) => tr("rewind-brings-back"),
        _ => tr("rewind-puts-back"),
    };
    let is_folder = to.or(*from).is_some_and(Node::is_folder);
    let why = conflict.map(|conflict| format!("  ({})", conflict_words(*conflict, false))).unwrap_or_default();
    format!("  {deed:<10} {}{}{why}", name_from(folder, path), if is_folder { "/" } else { "" })
}

fn conflict_words(conflict: Conflict, is_undo: bool) -> &'static str {
    match conflict {
        Conflict::ChangedSince if is_undo => tr("conflict-changed-since-rewind"),
        Conflict::ChangedSince => tr("conflict-changed-since"),
        Conflict::ChangedBetween => tr("conflict-changed-between"),
        Conflict::MayBeLater => tr("conflict-may-be-later"),
        Conflict::MayBeOnlyCopy => tr("conflict-may-be-only-copy"),
        Conflict::InTheWay => tr("conflict-in-way"),
    }
}

fn refusal(record: &Record, plan: &Plan, is_undo: bool) -> String {
    let (folder, mut by_cause) = (record.folders()[0], BTreeMap::<Conflict, Names>::new());
    plan.conflicts.iter().for_each(|(path, why)| by_cause.entry(*why).or_default().push(&name_from(folder, path)));
    let causes = String::from_iter(
        by_cause.iter().map(|(why, files)| format!("\n  {files}: {}", conflict_words(*why, is_undo))),
    );
    if is_undo { tr!("undo-refused", causes) } else { tr!("rewind-refused", causes) }
}

/// Where HEAD was, and the command that would go back there and leave the files as they are. Of a repository within the
/// run's folder it speaks only if HEAD has moved.
fn head_words(Repository { path, head, branch, .. }: &Repository, folder: &Path) -> Option<String> {
    let (top, commit) = (one_line(&path.to_string_lossy(), 300), head.as_ref()?);
    let was = match branch {
        Some(branch) => {
            tr!("commit-on-branch", commit = &commit[..commit.len().min(12)], branch = one_line(branch, 100))
        }
        None => commit.chars().take(12).collect(),
    };
    let (head_now, branch_now) = head_of(path);
    if (&head_now, &branch_now) == (head, branch) {
        return folder.starts_with(&**path).then(|| tr!("head-has-not-moved", was));
    }
    if !path.join(".git").exists() {
        return Some(tr!("head-was-in-deleted-repository", was, top));
    }
    let git = format!("git -C {}", shlex::try_quote(&path.to_string_lossy()).ok()?);
    let to_branch = match branch {
        _ if branch_now == *branch => String::new(),
        Some(branch) => {
            format!("{git} symbolic-ref HEAD {} && ", shlex::try_quote(&format!("refs/heads/{branch}")).ok()?)
        }
        None => format!("{git} update-ref --no-deref HEAD {commit} && "),
    };
    Some(tr!("head-has-moved", was, command = format!("{to_branch}{git} reset {commit}")))
}

/// The next commit would bring back what the run has staged.
fn staged_words(top: &Path, plan: &Plan, folder: &Path) -> Option<String> {
    let staged = staged_in(top).into_iter().filter(|path| plan.moves.contains_key(path));
    let files = Names::of(staged.map(|path| name_from(folder, &path)));
    (files.count > 0).then(|| tr!("rewind-leaves-staged-files", files))
}

fn checkpoint_list(record: &Record) -> String {
    let line = |(number, (_, Checkpoint { time, turn, is_open, call, .. })): (usize, (_, &Checkpoint))| {
        let when = jiff::Timestamp::from_millisecond(*time).map(|time| TimeZone::system().to_datetime(time));
        let occasion = match (is_open, call.is_empty()) {
            (false, _) => tr("checkpoint-at-rest").to_owned(),
            (true, true) => tr("checkpoint-at-work").to_owned(),
            (true, false) => tr!("checkpoint-before-call", call = one_line(call, 80)),
        };
        let when = when.map(|when| when.strftime("%m-%d %H:%M:%S").to_string()).unwrap_or_default();
        format!("{number:>3}  {when}  {}  {occasion}\n", tr!("turn-turn", turn))
    };
    (1..).zip(record.checkpoints()).map(line).collect()
}
