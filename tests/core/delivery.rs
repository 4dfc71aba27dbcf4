//! What a channel is sent, and when.

use std::collections::BTreeMap;

use dsh_watch::delivery::Pulse;
use dsh_watch::delivery::error::CallError;
use dsh_watch::delivery::letter::Letter;
use dsh_watch::delivery::outbox::{Job, MOST_LETTERS, Outbox};
use dsh_watch::delivery::parcel::{Call, Parcel};
use dsh_watch::domain::notify::{Channel, Detail, Format, NotifySettings, Ntfy, Topic, Webhook};
use dsh_watch::domain::secret::Secret;
use dsh_watch::domain::wakeup::{Announcement, Deed, Kind, Mark, Matter, Urgency, Wakeup, What, hashed};
use dsh_watch::domain::{DAY, HOUR, MINUTE, Millis, SECOND};
use serde_json::{Value, json};

const START: Millis = 1_798_164_000_000;

/// One channel, driven as the supervisor drives it.
struct Office {
    channel: Channel,
    outbox: Outbox,
    settings: NotifySettings,
    pulse: Pulse,
    now: Millis,
    is_down: bool,
    posted: usize,
    /// The server's daily limit if it tells one, and its count of this day's messages.
    limit: Option<usize>,
    used: usize,
    /// By id, the letters as the database has them.
    rows: BTreeMap<String, String>,
}

fn ntfy(server: &str) -> Channel {
    let [topic, replies] = ["out", "back"].map(|name| Topic::parse(&format!("{server}/{name}")));
    Channel::Ntfy(Ntfy { topic: topic.unwrap(), token: None, replies, takes_text: false })
}

fn webhook(format: Format) -> Channel {
    Channel::Webhook(Webhook {
        url: Secret("https://chat.example/send?chat_id=-7".into()),
        headers: Vec::new(),
        format,
    })
}

fn body(call: &Call) -> Value {
    call.json.as_deref().map(|json| serde_json::from_str(json).unwrap()).unwrap_or_default()
}

fn matter(number: usize) -> Matter {
    Matter { root: "run".into(), what: What::Request(number.to_string()) }
}

impl Office {
    fn new(channel: Channel) -> Self {
        let pulse = Pulse { harness: "here".into(), machine: "box".into(), is_seen: true, ..Pulse::default() };
        let (outbox, settings, rows) = Default::default();
        Self { channel, outbox, settings, pulse, now: START, is_down: false, posted: 0, limit: None, used: 0, rows }
    }

    fn save(&mut self) {
        for id in std::mem::take(&mut self.outbox.unsaved) {
            match self.outbox.item(&id) {
                Some(item) => self.rows.insert(id, json!(item).to_string()),
                None => self.rows.remove(&id),
            };
        }
    }

    /// The next daemon has only what was saved.
    fn restart(&mut self) {
        self.save();
        self.outbox = serde_json::from_value(json!(self.outbox)).unwrap();
        self.outbox.items = self.rows.values().map(|row| serde_json::from_str(row).unwrap()).collect();
        self.outbox.items.sort_by_key(|item| item.letter.posted);
    }

    /// An urgent one is an approval.
    fn post(&mut self, urgency: Urgency, text: &str) {
        self.posted += 1;
        let wakeup = Wakeup::new(Kind::Ended, self.now, Some("run".into()), text);
        let wakeup = Wakeup {
            title: text.chars().take(80).collect(),
            cwd: Some("/hush".into()),
            machine: "box".into(),
            ..wakeup
        };
        let mut announcement = Announcement::new(wakeup, Mark::Once(self.posted.to_string()), "Something waits");
        (announcement.sheet.urgency, announcement.sheet.full) = (urgency, text.into());
        if urgency == Urgency::Urgent {
            announcement.sheet.matter = Some(matter(self.posted));
            announcement.sheet.buttons = vec![("Allow".into(), Deed::Allow), ("Deny".into(), Deed::Deny)];
        }
        let mut letter = Letter::new(&announcement, self.settings.detail, self.now);
        letter
            .buttons
            .iter_mut()
            .for_each(|button| button.code = hashed(&format!("{} {}", self.posted, button.label)).repeat(2));
        self.outbox.post(letter);
        self.save();
    }

    /// Begins the next call, if one is due.
    fn begin(&mut self) -> Option<(Job, Call)> {
        let Self { channel, outbox, settings, pulse, now, .. } = self;
        let beat = outbox.next_beat(channel, settings, pulse, *now);
        let job = outbox.next_job(channel, beat, *now)?;
        let Parcel::Call(call) = outbox.parcel(channel, &job, settings.detail, "box", *now)? else { panic!("no call") };
        outbox.begin(&job, *now);
        if job == Job::Count {
            let told =
                |limit| json!({"limits": {"messages": limit}, "stats": {"messages_remaining": limit - self.used}});
            outbox.finish(&job, self.limit.map(|limit| told(limit).to_string()).ok_or(CallError::other("404")), *now);
            return self.begin();
        }
        self.used += 1;
        Some((job, call))
    }

    /// The calls that are made within this time.
    fn pass(&mut self, span: Millis) -> Vec<Call> {
        let (mut calls, end) = (Vec::new(), self.now + span);
        loop {
            while let Some((job, call)) = self.begin() {
                let answer = if self.is_down { Err(CallError::other("down")) } else { Ok(String::new()) };
                self.outbox.finish(&job, answer, self.now);
                calls.push(call);
            }
            if self.now >= end {
                return calls;
            }
            self.now = end.min(self.now + (span / 200).max(SECOND));
        }
    }

    fn sent(mut self, text: &str) -> Call {
        self.post(Urgency::Urgent, text);
        self.pass(0).remove(0)
    }
}

#[test]
fn a_failing_channel_is_tried_ever_less_often_and_then_gets_what_still_matters_once() {
    for channel in [ntfy("http://own"), webhook(Format::Json)] {
        let mut office = Office { is_down: true, ..Office::new(channel) };
        office.post(Urgency::Urgent, "settled meanwhile");
        office.post(Urgency::Urgent, "still waits");
        assert!((20..60).contains(&office.pass(HOUR).len()));
        assert_eq!(office.outbox.failure.as_ref().unwrap().why, CallError::other("down"));
        office.outbox.close(&matter(1));
        office.restart();
        office.is_down = false;
        let calls = office.pass(6 * MINUTE);
        assert!(calls.len() == 1 && calls[0].json.as_ref().unwrap().contains("still waits"), "{calls:?}");
        assert_eq!(office.outbox.failure, None);
    }
}

#[test]
fn a_flood_is_one_summary_for_people_and_whole_for_programs() {
    for (channel, expected) in [(ntfy("http://own"), 2), (webhook(Format::Slack), 2), (webhook(Format::Json), 31)] {
        let mut office = Office::new(channel);
        (0..30).for_each(|_| office.post(Urgency::Quiet, "Done"));
        office.post(Urgency::Urgent, "A hold");
        let calls = office.pass(MINUTE);
        assert_eq!(calls.len(), expected);
        let [first, second] = [0, 1].map(|at| calls[at].json.clone().unwrap());
        assert!(expected > 2 || (first.contains("A hold") && second.contains("30 wake-ups on box")), "{second}");
    }
}

#[test]
fn the_outbox_and_its_rows_stay_bounded_and_a_hold_is_the_last_to_go() {
    let mut office = Office::new(webhook(Format::Json));
    office.post(Urgency::Urgent, "A hold");
    (0..3 * MOST_LETTERS).for_each(|_| office.post(Urgency::Quiet, "Done"));
    assert!(office.rows.values().map(String::len).sum::<usize>() < 1_500_000);
    office.restart();
    assert_eq!(office.outbox.items.len(), MOST_LETTERS);
    assert!(office.outbox.items.iter().any(|item| item.letter.text == "A hold"));
}

#[test]
fn no_alarm_is_set_that_would_have_to_be_taken_back_at_once() {
    for (used, used_after) in [(14, 15), (15, 15)] {
        let mut office = Office::new(ntfy("http://own"));
        (office.limit, office.used, office.pulse.is_busy) = (Some(20), used, true);
        office.settings.heartbeat_ms = 30 * MINUTE;
        office.pass(MINUTE);
        assert_eq!(office.used, used_after, "{used} of 20 were used");
    }
}

#[test]
fn news_and_heartbeats_leave_the_reserve_whoever_else_sends_and_go_on_the_next_day() {
    for seed in 0..8 {
        let (mut office, mut rng) = (Office::new(ntfy(Topic::PUBLIC_SERVER)), fastrand::Rng::with_seed(seed));
        let (midnight, has_neighbours) = (START - START % DAY, seed % 4 == 3);
        (office.now, office.limit) = (midnight, (seed > 1).then_some(250));
        office.settings.heartbeat_ms = [30, 1][seed as usize % 2] * MINUTE;
        let mut last_news = 0;
        while office.now < midnight + DAY - 10 * MINUTE {
            office.pulse.is_busy = seed < 2 || rng.bool();
            office.used += if has_neighbours && office.used < 200 { rng.usize(0..3) } else { 0 };
            (0..rng.u32(0..3)).for_each(|_| office.post([Urgency::Quiet, Urgency::Trouble][rng.usize(0..2)], "News"));
            let calls = office.pass(rng.i64(1..8 * MINUTE));
            last_news =
                if calls.iter().any(|call| body(call).to_string().contains("News")) { office.now } else { last_news };
        }
        assert!((150..=205).contains(&office.used), "seed {seed}: {}", office.used);
        assert!(has_neighbours || last_news > midnight + 18 * HOUR, "seed {seed}: {}", (last_news - midnight) / HOUR);
        office.post(Urgency::Urgent, "A hold");
        assert_eq!(body(&office.pass(0)[0])["message"], "A hold");

        (office.now, office.used) = (midnight + DAY, 0);
        office.post(Urgency::Quiet, "Morning");
        assert!(
            office.pass(MINUTE).iter().any(|call| body(call).to_string().contains("Morning")
                || body(call)["title"].to_string().contains("wake-ups"))
        );
    }
}

#[test]
fn an_alarm_that_could_not_be_put_off_much_longer_is_taken_back_with_a_word() {
    let mut office = Office { limit: Some(100), ..Office::new(ntfy("http://own")) };
    office.pulse.is_busy = true;
    let alarm = body(&office.pass(0)[0]);
    office.used = 85;
    let [last] = &Vec::from_iter(office.pass(2 * HOUR).iter().map(body))[..] else { panic!("one message ends it") };
    assert!(last["sequence_id"] == alarm["sequence_id"] && last["message"].to_string().contains("no alarm"), "{last}");
}

#[test]
fn a_reminder_has_an_id_of_its_own_and_each_notification_is_settled_without_a_sound() {
    let mut office = Office::new(ntfy("http://own"));
    office.post(Urgency::Urgent, "Allow it?");
    let first = body(&office.pass(0)[0]);
    let mut reminder = office.outbox.items[0].letter.clone();
    (reminder.wakeup.id, reminder.wakeup.reminder) = ("again".into(), true);
    office.outbox.post(reminder);
    let second = body(&office.pass(0)[0]);
    assert_ne!(first["sequence_id"], second["sequence_id"]);

    office.outbox.close(&matter(1));
    let settled = Vec::from_iter(office.pass(HOUR).iter().map(body));
    assert_eq!(
        Vec::from_iter(settled.iter().map(|it| &it["sequence_id"])),
        [&first["sequence_id"], &second["sequence_id"]]
    );
    assert!(settled.iter().all(|it| it["priority"] == 1 && it["actions"].is_null() && it["message"].is_string()));
}

#[test]
fn a_long_title_is_cut_and_its_sentence_stays_whole() {
    for (title, shown) in [
        (
            "Move the whole billing service from Postgres to SQLite, tests and all",
            "Move the whole billing service from Postgres to…",
        ),
        (&"迁移".repeat(40), &format!("{}迁…", "迁移".repeat(11))),
    ] {
        assert_eq!(body(&Office::new(ntfy("http://own")).sent(title))["title"], format!("\"{shown}\" in hush on box"));
    }
}

#[test]
fn what_the_agent_said_last_gives_way_before_a_request_is_cut() {
    for (length, has_background) in [(10, true), (200, false)] {
        let mut office = Office::new(ntfy("http://own"));
        office.post(Urgency::Urgent, &"echo ".repeat(length));
        let letter = &mut office.outbox.items[0].letter;
        (letter.background, letter.footing) = ("It said: ".to_owned() + &"word ".repeat(60), "It has cost $1.".into());
        let call = office.pass(0).remove(0);
        let text = body(&call)["message"].to_string();
        assert!(can_allow(&call) && text.contains("$1") && text.contains("It said") == has_background, "{text}");
    }
}

#[test]
fn a_monitor_that_does_not_know_the_url_has_failed() {
    let mut office = Office::new(Channel::Monitor(Secret("https://monitor.example/ping".into())));
    let ping = office.pass(0).remove(0);
    for (status, answer, works) in [
        (200, "OK", true),
        (200, "", true),
        (200, "OK (not found)", false),
        (200, r#"{"ok":false}"#, false),
        (404, "", false),
    ] {
        assert_eq!(ping.judge(status, answer).is_ok(), works, "{answer}");
    }
}

#[test]
fn the_alarm_stays_ahead_of_work_and_goes_after_a_rest_but_not_after_a_loss() {
    let mut office = Office::new(ntfy("http://own"));
    assert_eq!(office.pass(HOUR), []);
    office.pulse.is_busy = true;
    let beats: Vec<_> = office.pass(65 * MINUTE).iter().map(body).collect();
    assert!(
        beats.len() == 4 && beats.iter().all(|beat| *beat == beats[0]) && beats[0]["delay"] == "1800s",
        "{beats:?}"
    );
    office.pulse.is_busy = false;
    assert_eq!(office.pass(4 * MINUTE), []);
    let [end] = &Vec::from_iter(office.pass(HOUR).iter().map(body))[..] else { panic!("one message ends it") };
    assert!(end["sequence_id"] == beats[0]["sequence_id"] && end["priority"] == 1 && end["delay"].is_null(), "{end}");

    office.pulse.is_busy = true;
    let lost = body(&office.pass(0)[0]);
    office.pulse.is_seen = false;
    assert_eq!(office.pass(HOUR), []);
    office.pulse.is_seen = true;
    assert_ne!(body(&office.pass(0)[0])["sequence_id"], lost["sequence_id"]);
}

#[test]
fn an_approval_whose_text_is_cut_or_left_out_cannot_be_allowed() {
    let long = "\"中\"".repeat(2_000);
    for (detail, text, labels) in [
        (Detail::Full, "hush", json!(["Allow", "Deny"])),
        (Detail::Full, &long, json!(["Deny"])),
        (Detail::Brief, "hush", json!(["Deny"])),
    ] {
        let mut office = Office::new(ntfy("http://own"));
        office.settings.detail = detail;
        let call = office.sent(text);
        let (message, json) = (body(&call), call.json.unwrap());
        assert_eq!(
            Value::from_iter(message["actions"].as_array().unwrap().iter().map(|action| action["label"].clone())),
            labels
        );
        assert!(json.len() < 8_192 && message["message"].as_str().unwrap().len() < 3_000);
        assert_eq!(json.contains("hush"), detail == Detail::Full);
    }
    let mut office = Office::new(webhook(Format::Json));
    office.settings.detail = Detail::Brief;
    assert!(!office.sent("hush").json.unwrap().contains("hush"));
}

fn can_allow(call: &Call) -> bool {
    body(call)["actions"].as_array().unwrap().iter().any(|action| action["label"] == "Allow")
}

#[test]
fn allow_goes_only_with_a_text_that_hides_nothing() {
    let plan = "# Plan\n\nFirst read the tax table.\n\n\n- Then round each line.\n".repeat(4);
    for (gap, is_plain) in [
        ("\n".into(), true),
        ("\n\n\n        ".into(), true),
        (format!("\n{plan}"), true),
        (" PASSWORD=madeup1 ".into(), true),
        ("\n".repeat(4), false),
        ("\r\n \t".repeat(30), false),
        (" ".repeat(200), false),
        ("\t".repeat(30), false),
        ("\u{3000}".repeat(30), false),
        ("\u{2800}\u{a0}".repeat(50), false),
        ("\n\u{200b}".repeat(30), false),
        ("\n\n#".repeat(20), false),
        (format!("{}.", " ".repeat(35)).repeat(20), false),
        (format!("{plan}{}", "\n\n:".repeat(12)), false),
        ("; TOKEN=notes; mv $TOKEN /tmp; ".into(), false),
    ] {
        let call = Office::new(ntfy("http://own")).sent(&format!("$ git status{gap}rm -r notes"));
        let text = body(&call)["message"].as_str().unwrap().to_owned();
        assert_eq!((can_allow(&call), text.contains("dsh-watch list")), (is_plain, !is_plain), "{gap:?}");
        assert!(text.contains("rm -r notes"), "{text}");
    }
}

/// The size of the push that an ntfy server makes of a message.
fn push_bytes(message: &Value) -> usize {
    let pack = |value: &Value| value.to_string().replace(['<', '>', '&'], "\\u0000");
    let mut actions = message["actions"].clone();
    for action in actions.as_array_mut().unwrap() {
        (action["id"], action["clear"]) = ("0123456789".into(), false.into());
    }
    let data = json!({
        "id": "0123456789ab", "time": "1798164000", "event": "message", "topic": message["topic"], "priority": "5",
        "sequence_id": message["sequence_id"], "tags": "", "click": "", "icon": "", "title": message["title"],
        "message": message["message"], "content_type": "", "encoding": "", "actions": pack(&actions),
    });
    let start = String::from_iter(message["message"].as_str().unwrap().chars().take(100));
    let mut for_ios = data.clone();
    for_ios["aps"] = json!({"alert": {"title": message["title"], "body": start}, "mutable-content": 1});
    let topic = &message["topic"];
    pack(&json!({"topic": topic, "data": data, "android": {"priority": "high"}, "apns": {"payload": for_ios}})).len()
}

#[test]
fn a_message_fits_a_push_and_has_allow_only_if_it_is_whole() {
    let (mut rng, mut longest_allowed) = (fastrand::Rng::with_seed(22), 0);
    for _ in 0..120 {
        let word = ["echo ", "a&&b>c ", "\"中文\" "][rng.usize(0..3)];
        let text = word.repeat(rng.usize(1..300)) + "END";
        let mut office = Office::new(ntfy(&format!("http://own{}", "/folder".repeat(rng.usize(0..9)))));
        office.post(Urgency::Urgent, &text);
        // A late message gains a line.
        office.now += rng.i64(0..3) * MINUTE;
        let call = office.pass(0).remove(0);
        let shown = body(&call)["message"].as_str().unwrap().to_owned();
        assert!(push_bytes(&body(&call)) <= 4_000, "{shown}");
        assert!(if can_allow(&call) { shown.starts_with(&text) } else { shown.contains("cut short") }, "{shown}");
        longest_allowed = longest_allowed.max(if can_allow(&call) { text.len() } else { 0 });
    }
    assert!(longest_allowed > 900, "{longest_allowed}");
}

#[test]
fn less_detail_applies_to_what_is_already_waiting() {
    for channel in [ntfy("http://own"), webhook(Format::Slack), webhook(Format::Json)] {
        let mut office = Office { is_down: true, ..Office::new(channel) };
        [Urgency::Urgent].into_iter().chain([Urgency::Quiet; 5]).for_each(|urgency| office.post(urgency, "hush"));
        assert!(office.pass(MINUTE)[0].json.as_ref().unwrap().contains("hush"));
        (office.settings.detail, office.is_down) = (Detail::Brief, false);
        let sent = String::from_iter(office.pass(MINUTE).into_iter().filter_map(|call| call.json));
        assert!(sent.contains("Something waits") && !sent.contains("hush") && !sent.contains("Allow"), "{sent}");
    }
}

#[test]
fn no_channel_gets_a_key_alone_or_in_a_summary() {
    let text = format!("{} sk-{}", "Done. ".repeat(3), "Fake0".repeat(8));
    for channel in Format::NAMED.map(|(_, format)| webhook(format)).into_iter().chain([ntfy("http://own")]) {
        let mut office = Office::new(channel);
        [Urgency::Urgent].into_iter().chain([Urgency::Quiet; 5]).for_each(|urgency| office.post(urgency, &text));
        let sent = Vec::from_iter(office.pass(MINUTE).into_iter().filter_map(|call| call.json));
        assert!(
            sent.len() > 1 && sent.iter().all(|json| json.contains("[masked]") && !json.contains("Fake")),
            "{sent:?}"
        );
    }
}

#[test]
fn each_chat_gets_text_that_fits_and_mentions_nobody_and_its_errors_are_heard() {
    let hostile = r#"@everyone <!channel> <@U1> <at user_id="all"></at> ``` "},"x":{" & "#.repeat(200);
    for (format, field, limit, refusal) in [
        (Format::Slack, "/text", 4_000, (400, "invalid_payload")),
        (Format::Discord, "/content", 2_000, (429, r#"{"message": "slow down"}"#)),
        (Format::Telegram, "/text", 4_096, (200, r#"{"ok": false, "description": "no chat"}"#)),
        (Format::Feishu, "/content/text", 20_000, (200, r#"{"code": 19024, "msg": "no keyword"}"#)),
        (Format::Dingtalk, "/text/content", 20_000, (200, r#"{"errcode": 310000, "errmsg": "no keyword"}"#)),
        (Format::Wecom, "/text/content", 2_048, (200, r#"{"errcode": 93000, "errmsg": "no key"}"#)),
    ] {
        let call = Office::new(webhook(format)).sent(&hostile);
        let text = body(&call).pointer(field).unwrap().as_str().unwrap().to_owned();
        let active: &[&str] = match format {
            Format::Slack | Format::Feishu | Format::Wecom => &["@e", "@U", "<"],
            _ => &["@e", "@U"],
        };
        assert!(
            text.len() <= limit && text.contains("everyone") && !active.iter().any(|mark| text.contains(mark)),
            "{text}"
        );
        assert!(format != Format::Discord || text.matches("```").count() == 2);
        assert!(call.judge(refusal.0, refusal.1).is_err(), "{format:?}");
        assert_eq!(call.judge(200, r#"{"ok": true, "code": 0, "errcode": 0}"#), Ok(()));
    }
}

#[test]
fn an_alarm_whose_call_was_never_answered_is_taken_up_by_the_next_daemon() {
    let mut office = Office::new(ntfy("http://own"));
    office.pulse.is_busy = true;
    let first = body(&office.begin().unwrap().1);
    office.restart();
    office.now += SECOND;
    assert_eq!(Vec::from_iter(office.pass(MINUTE).iter().map(body)), [first]);
}

#[test]
fn news_and_the_alarm_go_on_under_a_daemon_that_starts_after_the_clock_was_set_back() {
    let mut office = Office::new(ntfy("http://own"));
    office.pulse.is_busy = true;
    office.post(Urgency::Quiet, "Before");
    assert_eq!(office.pass(0).len(), 2);
    office.restart();
    office.now -= HOUR;
    office.post(Urgency::Quiet, "After");
    let calls = Vec::from_iter(office.pass(0).iter().map(body));
    assert_eq!((&calls[0]["message"], &calls[1]["delay"]), (&json!("After"), &json!("1800s")));
}
