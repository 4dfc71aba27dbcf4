//! The demo's other runs: two that have ended badly by the time it begins, two short tasks, and any that is added.

use crate::sim::{Call, History, Sim, Step, steps};

pub const LOGIN: &str = "Find out why the login test is flaky, and fix it.";
pub const EXPORT: &str = "Add a button that exports the invoices as CSV.";

const SESSION: &str = "export function isExpired(session: Session, now: number): boolean {\n  \
    return session.expiry < now;\n}\n\nexport function renew(session: Session): Session {\n  \
    return { ...session, expiry: Date.now() + HOUR };\n}";
const TOOLBAR: &str = "export const Toolbar = () => (\n  <Bar>\n    <PrintButton />\n  </Bar>\n);";
pub const FILES: [(&str, &str); 4] = [
    ("web/src/login.ts", SESSION),
    ("web/src/toolbar.tsx", TOOLBAR),
    ("infra/buckets.txt", "archive-old\narchive-new"),
    ("docs/api.md", "# The API"),
];

pub fn steps_for(task: &str) -> Vec<Step> {
    let edit = |file, old, new| Step::call(Call::edit(file, old, new));
    match task {
        LOGIN => vec![
            edit("src/login.ts", "expiry < now", "expiry <= now"),
            Step::say("That is fixed.").then_failing_check("FAIL renews by the given clock\n211 passed, 1 failed"),
            edit("src/login.ts", "(session: Session): Session", "(session: Session, now: number): Session"),
            edit("src/login.ts", "Date.now() + HOUR", "now + HOUR"),
            Step::say("A session was let in during the second in which it expired, and renewing read its own clock."),
        ],
        EXPORT => vec![
            Step::call(Call::write(
                "src/export.tsx",
                "export const ExportButton = () => <a href=\"/invoices.csv\">CSV</a>;\n",
            )),
            edit("src/toolbar.tsx", "    <PrintButton />", "    <PrintButton />\n    <ExportButton />"),
            Step::say("The toolbar has the button."),
        ],
        _ => vec![
            Step::call(Call::write("TODO.md", &format!("- {task}\n"))),
            Step::say("I am only simulated, so all I can do with that task is to note it down."),
        ],
    }
}

/// `project` gives the folder for a name.
pub fn add_ended(sim: &Sim, project: impl Fn(&str) -> String) {
    let todos = |done: usize| {
        let items = [
            "Copy the 2024 folders",
            "Copy the 2025 folders",
            "Check the sums",
            "Switch the readers",
            "Delete the old bucket",
        ];
        let status = |at| if at < done { "completed" } else { "pending" };
        Step::call(Call::todos(&items.into_iter().enumerate().map(|(at, item)| (item, status(at))).collect::<Vec<_>>()))
    };

    let archive =
        [todos(0), todos(1), Step::say("The 2024 folders are copied. The others are larger, so I'll stop here.")];
    let history = History::in_folder(project("infra")).turn("Move the archive to the new bucket.", archive);
    let rest = [todos(3), todos(5), Step::say("The whole archive is moved, and its sums agree.")];
    sim.add_session_with_history("Move the archive", history, steps(rest));

    let manual = [
        Step::call(Call::read("docs/api.md", "# The API", 940)),
        Step::say("Chapter 1 is translated.").then_failing("QUOTA", "Insufficient Balance"),
    ];
    let history = History::in_folder(project("docs")).turn("Translate the API manual into German.", manual);
    sim.add_session_with_history(
        "Translate the manual",
        history,
        steps([Step::say("All nine chapters are translated.")]),
    );
}
