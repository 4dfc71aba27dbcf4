//! What the agent of the demo says and does. `Night` chooses among these.

use std::time::Duration;

use serde_json::json;

use crate::sim::{Call, Step};

pub const TASK: &str = "Move invoices to the new tax table and get the tests green. I'm off to bed.";
pub const FAREWELL: &str = "The night is over: `V` shows what I changed, and `q` quits.";

const TAX: &str = "use crate::money::Cents;\n\npub fn tax(net: Cents, region: &str) -> Cents {\n    \
    net.percent(flat_rate(region))\n}";
const RATES: &str = "region,from,rate\nDE,2007-01-01,19.0\nFR,2014-01-01,20.0\nCH,2024-01-01,8.1";
pub const FILES: [(&str, &str); 2] = [("billing/src/tax.rs", TAX), ("billing/data/rates.csv", RATES)];
const MIGRATION: &str = "ALTER TABLE invoices ADD COLUMN tax_rate numeric;\n\
    UPDATE invoices SET tax_rate = rate_on(region, issued);\n";
const FAILURE: &str = "running 14 tests\ntest tax::rounds_half_cents ... FAILED\n\n\
    assertion `left == right` failed\n  left: Cents(1012)\n right: Cents(1013)\n\n\
    test result: FAILED. 13 passed; 1 failed";
const MONTHS: [&str; 2] = ["01", "02"];

fn shell(command: &str, description: &str, output: &str, exit_code: i32, milliseconds: u64) -> Step {
    Step::call(Call::bash(command, description, output, exit_code).takes(Duration::from_millis(milliseconds)))
}

const TODOS: [&str; 3] = ["Use the table in tax()", "Migrate old invoices", "Test"];

/// The healthy start of the night; None when it is used up.
pub fn work(done: usize) -> Option<Step> {
    let todos = [(TODOS[0], "in_progress"), (TODOS[1], "pending"), (TODOS[2], "pending")];
    let steps = [
        Step::call(Call::todos(&todos))
            .thinking("The table exists, so this is one call site and a migration.")
            .saying("I'll switch the call site first, then migrate the stored invoices."),
        Step::call(Call::read("src/tax.rs", TAX, 120).takes(Duration::from_millis(400))),
        Step::call(
            Call::edit(
                "src/tax.rs",
                "    net.percent(flat_rate(region))",
                "    let rate = TABLE.rate(region, issued);\n    net.percent(rate)",
            )
            .takes(Duration::from_millis(400)),
        )
        .saying("The rate now depends on the day that the invoice was issued."),
        Step::call(Call::write("migrations/0042_tax_table.sql", MIGRATION)),
    ];
    steps.into_iter().nth(done)
}

pub fn failing_test(laps: usize) -> Step {
    let step = shell("cargo test tax", "Run the tax tests", FAILURE, 101, 700);
    match laps {
        1 => step.thinking("That may be a stale build."),
        2 => step.saying("Trying once more."),
        _ => step,
    }
}

pub fn rethink() -> Step {
    Step::call(Call::read("tests/fixtures/half_cents.csv", "net,region,tax\n12500,CH,1013", 2))
        .thinking("Running it again changes nothing. The result is one cent off, which points at rounding.")
        .saying("Revised plan: check the fixture first, then settle how half cents are rounded.")
}

pub fn question() -> Step {
    Step::call(Call::ask(json!([{
        "id": "rounding",
        "header": "Rounding",
        "question": "Which rounding rule should invoices use?",
        "options": [
            {"label": "Half up (Recommended)", "description": "10.125 becomes 10.13, as on past invoices"},
            {"label": "Banker's", "description": "10.125 becomes 10.12, as in the ledger"},
        ],
    }])))
    .saying("Past invoices and the ledger round differently, and that choice is yours.")
}

pub fn rounding(reaction: &str) -> Step {
    let edit = Call::edit("src/tax.rs", "    net.percent(rate)", "    net.percent_rounded(rate, INVOICE_ROUNDING)");
    Step::call(edit.takes(Duration::from_millis(400))).saying(reaction)
}

pub fn migration() -> Step {
    let call = Call::bash("psql staging -f migrations/0042_tax_table.sql", "Migrate staging", "UPDATE 18204", 0)
        .needing_approval("The staging database is outside the sandbox.")
        .takes(Duration::from_millis(900));
    Step::call(call).saying("The stored invoices need the new column.")
}

pub fn passing_test(migrated: bool) -> Step {
    shell("cargo test --workspace", "Run all tests", "test result: ok. 91 passed; 0 failed", 0, 900).saying(
        if migrated {
            "Approved, and staging is migrated: 18,204 invoices."
        } else {
            "That wasn't allowed, so I'll leave the migration for you to run."
        },
    )
}

/// Each call differs from the last, so only the cost fuse can catch these.
pub fn read_export(done: usize) -> Option<Step> {
    let file = format!("exports/invoices-{}.json", MONTHS.get(done)?);
    let step = Step::call(Call::read(&file, "[\n  {\"id\": 1, \"net\": 12500},", 48_000).takes(Duration::from_secs(1)));
    Some(if done == 0 { step.saying("All green. To be safe, I'll read through every invoice export.") } else { step })
}

pub fn search_exports() -> Step {
    shell("rg -c '\"tax\": null' exports", "Look for invoices without tax", "(no output)", 0, 600)
        .saying("I'll search the exports instead of reading them.")
}

pub fn ticking_off() -> Step {
    Step::call(Call::todos(&TODOS.map(|todo| (todo, "completed"))))
}

pub fn closing() -> Step {
    Step::say(format!("Invoices use the new tax table, and all 91 tests pass. {FAREWELL}"))
}
