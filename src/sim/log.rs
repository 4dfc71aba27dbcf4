//! A session's events, kept as the text that goes on the wire, and windows on them.

use serde_json::Value;

use super::wire::{Fault, Millis};

const RECORD_START: &str = r#"{"type":"event","event":"#;
const DEFAULT_WINDOW: usize = 50;

#[derive(Default)]
pub struct Log {
    records: Vec<String>,
    /// The seqs of user and assistant messages, by which windows are measured.
    messages: Vec<usize>,
}

pub struct Page {
    /// A JSON array.
    pub records: String,
    pub has_more: bool,
}

impl Log {
    /// The last seq; -1 while there is none.
    pub fn cursor(&self) -> i64 {
        self.records.len() as i64 - 1
    }

    /// Returns the new `{"type":"event",…}` record. `source` is the seq of the call that a result answers.
    pub fn append(&mut self, kind: &str, time: Millis, data: &Value, source: Option<i64>) -> &str {
        let seq = self.records.len();
        let is_message = matches!(kind, "user/message" | "assistant/message");
        if is_message {
            self.messages.push(seq);
        }
        let sources = source.map(|seq| format!(r#","sourceEventSeqs":[{seq}]"#)).unwrap_or_default();
        let is_shown_to_model = is_message || matches!(kind, "system/message" | "tool/result");
        let surface = if is_shown_to_model { r#","surfaceOp":"append""# } else { "" };
        let event = format!(r#"{{"type":"{kind}","seq":{seq},"time":{time},"data":{data}{sources}{surface}}}"#);
        self.records.push(format!("{RECORD_START}{event}}}"));
        &self.records[seq]
    }

    /// The events from `seq` on, each without the record around it.
    pub fn events_from(&self, seq: usize) -> impl Iterator<Item = &str> {
        self.records[seq..].iter().map(|record| &record[RECORD_START.len()..record.len() - 1])
    }

    /// The events up to `through` and below `before`, going back as far as the `max_messages`-th message.
    pub fn page(&self, through: i64, before: Option<usize>, max_messages: Option<usize>) -> Result<Page, Fault> {
        let refuse = |message: String| Err(Fault::new("gateway/bad-request", message));
        if !(-1..=self.cursor()).contains(&through) {
            return refuse(format!("session page through seq {through} is past cursor {}", self.cursor()));
        }
        if max_messages == Some(0) {
            return refuse("maxMessages must be a positive safe integer".into());
        }
        let end = ((through + 1) as usize).min(before.unwrap_or(usize::MAX));
        let messages_below = self.messages.partition_point(|seq| *seq < end);
        let oldest = messages_below.checked_sub(max_messages.unwrap_or(DEFAULT_WINDOW));
        let start = oldest.map_or(0, |index| self.messages[index]);
        Ok(Page { records: format!("[{}]", self.records[start..end].join(",")), has_more: start > 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twelve events, with messages at 1, 4, 7 and 10.
    fn log() -> Log {
        let mut log = Log::default();
        for kind in ["step/start", "assistant/message", "step/end"].repeat(4) {
            log.append(kind, 0, &Value::Null, None);
        }
        log
    }

    fn window(through: i64, before: Option<usize>, max_messages: usize) -> (Vec<i64>, bool) {
        let page = log().page(through, before, Some(max_messages)).unwrap();
        let records: Vec<Value> = serde_json::from_str(&page.records).unwrap();
        (records.iter().map(|record| record["event"]["seq"].as_i64().unwrap()).collect(), page.has_more)
    }

    #[test]
    fn a_window_starts_at_a_message_even_in_the_middle_of_a_step() {
        assert_eq!(window(11, None, 2), (vec![7, 8, 9, 10, 11], true));
        assert_eq!(window(5, None, 1), (vec![4, 5], true));
    }

    #[test]
    fn paging_back_reaches_the_start_without_gap_or_overlap() {
        assert_eq!(window(11, Some(7), 2), (vec![1, 2, 3, 4, 5, 6], true));
        assert_eq!(window(11, Some(1), 2), (vec![0], false));
    }

    #[test]
    fn a_huge_window_is_the_whole_log_and_one_through_minus_one_is_empty() {
        assert_eq!(window(11, None, usize::MAX), ((0..12).collect(), false));
        assert_eq!(window(-1, None, 50), (vec![], false));
    }

    #[test]
    fn a_page_past_the_end_or_of_no_messages_is_refused() {
        for (through, max_messages) in [(12, None), (-2, None), (3, Some(0))] {
            assert_eq!(log().page(through, None, max_messages).err().unwrap().code, "gateway/bad-request");
        }
    }
}
