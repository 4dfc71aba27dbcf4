//! A model of a machine's ntfy channel: its outbox, the server, and the phone of an operator who taps.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use dsh_watch::delivery::ntfy::Reply;
use dsh_watch::delivery::outbox::{Attempt, Job, Outbox, Rank, Record};
use dsh_watch::delivery::parcel::{Call, Parcel};
use dsh_watch::delivery::station::Shelf;
use dsh_watch::domain::Millis;
use dsh_watch::domain::notify::{Channel, Ntfy, Topic};
use dsh_watch::domain::wakeup::{Deed, Mark, Matter};

/// It stands in the night's commands, questions and errors, and must never reach the server.
pub const SECRET: &str = "Fake0Fake1Fake2Fake3Fake4";

pub fn channel() -> Channel {
    let [topic, replies] = ["http://ntfy/out", "http://ntfy/back"].map(Topic::parse);
    Channel::Ntfy(Ntfy { topic: topic.unwrap(), token: None, replies })
}

#[derive(Default)]
pub struct Phone {
    pub is_disk_full: bool,
    records: Vec<Record>,
    /// Each with the living process that owns it, if any.
    marks: BTreeMap<String, Option<u32>>,
    senders: BTreeMap<u32, Rank>,
    codes: u32,
    /// Until then the server refuses, or with `hangs` says nothing.
    pub down_until: Millis,
    pub hangs: bool,
    /// Until then a wake-up may be late.
    pub disturbed_until: Millis,
    /// Matters whose letter the disk would not take, so that it may die with its process or be sent twice.
    pub unsaved: BTreeSet<Matter>,
    /// By letter, until when its last delivery had it to itself.
    delivered: BTreeMap<String, Millis>,
    pub shown: BTreeSet<Matter>,
    pub buttons: Vec<(Matter, Deed, String)>,
    pub replies: Vec<Reply>,
}

impl Phone {
    /// The server gets a call. The error names a secret in it, or a letter that it has had before for no good reason.
    pub fn receive(&mut self, attempt: &Attempt, parcel: &Parcel, outbox: &Outbox, now: Millis) -> Result<(), String> {
        if let Parcel::Call(Call { json: Some(json), .. }) = parcel
            && json.contains(&SECRET[..5])
        {
            return Err(format!("a secret reached the server: {json}"));
        }
        let Job::Send(ids) = &attempt.job else { return Ok(()) };
        for letter in ids.iter().map(|id| &outbox.item(id).unwrap().letter) {
            let Some(matter) = letter.matter.clone().filter(|_| ids.len() == 1) else { continue };
            // Only a sender that died or froze before it could say so leaves a delivery in doubt.
            let earlier = self.delivered.insert(letter.id().clone(), attempt.until);
            if earlier.is_some_and(|until| now < until || now > self.disturbed_until) && !self.unsaved.contains(&matter)
            {
                return Err(format!("{matter:?} reached the phone twice"));
            }
            self.buttons.extend(letter.buttons.iter().map(|button| (matter.clone(), button.deed, button.code.clone())));
            self.shown.insert(matter);
        }
        Ok(())
    }

    pub fn forget(&mut self, pid: u32) {
        self.senders.remove(&pid);
        self.marks.values_mut().filter(|owner| **owner == Some(pid)).for_each(|owner| *owner = None);
    }
}

pub struct PhoneShelf {
    pub phone: Rc<RefCell<Phone>>,
    pub pid: u32,
    pub read: usize,
}

impl Shelf for PhoneShelf {
    fn append(&mut self, record: &Record) -> bool {
        let phone = &mut *self.phone.borrow_mut();
        if !phone.is_disk_full {
            phone.records.push(record.clone());
            return true;
        }
        let posted = phone.records.iter().chain([record]).filter_map(|record| match record {
            Record::Posted { letter } => Some(letter),
            _ => None,
        });
        let is_meant = |id: &String| match record {
            Record::Posted { letter } => letter.id() == id,
            Record::Trying { attempt } | Record::Tried { attempt, .. } => {
                matches!(&attempt.job, Job::Send(ids) if ids.contains(id))
            }
            _ => false,
        };
        phone.unsaved.extend(posted.filter(|letter| is_meant(letter.id())).filter_map(|letter| letter.matter.clone()));
        false
    }

    fn read_new(&mut self) -> Vec<Record> {
        let records = &self.phone.borrow().records;
        records[std::mem::replace(&mut self.read, records.len())..].to_vec()
    }

    fn change(&mut self, mark: &Mark) -> bool {
        let marks = &mut self.phone.borrow_mut().marks;
        match mark {
            Mark::Set(name) | Mark::Own(name) if marks.contains_key(name) => false,
            Mark::Set(name) => marks.insert(name.clone(), None).is_none(),
            Mark::Own(name) => marks.insert(name.clone(), Some(self.pid)).is_none(),
            Mark::ClearAbandoned(name) if marks.get(name) != Some(&None) => false,
            Mark::Clear(name) | Mark::ClearAbandoned(name) => marks.remove(name).is_some(),
        }
    }

    fn attend(&mut self, rank: Rank) {
        self.phone.borrow_mut().senders.insert(self.pid, rank);
    }

    fn is_attended(&self, rank: Rank) -> bool {
        self.phone.borrow().senders.values().any(|other| *other == rank)
    }

    fn new_code(&mut self) -> String {
        self.phone.borrow_mut().codes += 1;
        format!("code-{}", self.phone.borrow().codes)
    }
}
