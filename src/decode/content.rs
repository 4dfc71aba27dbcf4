//! Content blocks, and the messages made of them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::domain::message::{Author, Message, Purpose};
use crate::domain::text::clipped;

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Content<'a>(#[serde(borrow)] Vec<Block<'a>>);

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow, default)]
    text: Cow<'a, str>,
    /// Of a call. Only their length is of use here, so they stay unparsed.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    /// Up to format 3 a tool's result is a block of its own, inside the message.
    #[serde(rename = "toolCallId")]
    call_id: Option<String>,
    #[serde(rename = "isError", default)]
    is_error: bool,
    #[serde(borrow, default)]
    content: Content<'a>,
}

impl Content<'_> {
    /// The call, the error flag and the content of a result that is nested in it.
    pub fn nested_result(self) -> Option<(String, bool, Self)> {
        self.0.into_iter().find_map(|block| Some((block.call_id?, block.is_error, block.content)))
    }

    /// The text blocks, with a placeholder for each attachment.
    pub fn text(&self) -> Cow<'_, str> {
        let mut shown = self.0.iter().filter_map(|block| match &*block.kind {
            "text" => Some(Cow::Borrowed(&*block.text)),
            "reasoning" | "tool-call" => None,
            other => Some(format!("[{other}]").into()),
        });
        let mut text = shown.next().unwrap_or_default();
        shown.for_each(|more| text.to_mut().extend(["\n", &more]));
        text
    }

    pub fn reasoning(&self) -> String {
        self.0.iter().filter(|block| block.kind == "reasoning").map(|block| &*block.text).collect()
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.0.iter().map(|block| block.text.len() + block.arguments.map_or(0, |json| json.get().len())).sum()
    }

    pub fn has_calls(&self) -> bool {
        self.0.iter().any(|block| block.kind == "tool-call")
    }
}

#[derive(Deserialize)]
pub(super) struct MessageData<'a> {
    #[serde(default)]
    id: String,
    #[serde(borrow, default)]
    content: Content<'a>,
    #[serde(default)]
    source: Source,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    kind: String,
    /// Format 0 files all plugins under one kind, and names them here.
    plugin: Option<String>,
    rpc_id: Option<String>,
}

impl From<MessageData<'_>> for Message {
    fn from(MessageData { id, content, source }: MessageData<'_>) -> Self {
        let kind = source.plugin.as_deref().filter(|_| source.kind == "plugin").unwrap_or(&source.kind);
        // The prefix comes with the migration of such a log.
        let kind = kind.strip_prefix("plugin:").unwrap_or(kind);
        let author = match (kind, source.rpc_id.as_deref().map(Purpose::of)) {
            ("user", Some(Some(Purpose::Notice | Purpose::Resume))) => Author::Notice,
            ("user", Some(Some(Purpose::Release))) => Author::Release,
            ("user", Some(Some(Purpose::Reason))) => Author::Context,
            ("user", Some(_)) | ("user-question-reply", _) => Author::Person,
            ("user", None) => Author::Task,
            ("dsh-watch", _) if Purpose::of(&id) == Some(Purpose::Inject) => Author::Context,
            ("dsh-watch", _) => Author::Notice,
            ("goal", _) => Author::Goal,
            _ => Author::Injected(kind.to_owned()),
        };
        // Injected context comes through no prompt, so its own id names the request.
        let request_id = source.rpc_id.or_else(|| (author == Author::Context).then(|| id.clone()));
        Self { id, request_id, author, text: clipped(&content.text()) }
    }
}
