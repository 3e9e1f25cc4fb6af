//! Free text, or free tokens, in which triggers start other formats.

use std::collections::BTreeMap;

use super::fields::{Fields, Source};
use crate::json::ValueId;
use crate::{Error, Format, Marker};

/// A tag, and the marker that it starts with.
pub(super) struct Start {
    place: ValueId,
    begin: Marker,
    pub format: Format,
}

impl Start {
    pub fn new(place: ValueId, begin: Marker, format: Format) -> Self {
        Self { place, begin, format }
    }
}

/// How many of the triggered formats come.
#[derive(Clone, Copy)]
pub(super) struct Calls {
    /// One comes first, with nothing before it.
    pub at_least_one: bool,
    /// Nothing follows the first.
    pub at_most_one: bool,
}

impl Calls {
    pub fn read(fields: &mut Fields<'_>) -> Result<Self, Error> {
        Ok(Self {
            at_least_one: fields.flag("at_least_one", false)?,
            at_most_one: fields.flag("stop_after_first", false)?,
        })
    }

    fn arrange(self, call: Format, call_after_text: Format, text: Format) -> Format {
        match (self.at_least_one, self.at_most_one) {
            (true, true) => call,
            (true, false) => Format::sequence([call, call_after_text.repeat(0, None), text]),
            (false, true) => Format::choice([text, call_after_text]),
            (false, false) => Format::sequence([call_after_text.repeat(0, None), text]),
        }
    }
}

/// `triggered_tags`: a tag belongs to the trigger that its `begin` starts with.
pub(super) fn text_with_tags(
    source: &Source<'_>,
    triggers: Vec<Marker>,
    tags: Vec<Start>,
    mut excluded: Vec<Marker>,
    calls: Calls,
) -> Result<Format, Error> {
    let mut sorted: Vec<&str> = triggers.iter().filter_map(Marker::as_text).collect();
    sorted.sort_unstable();
    sorted.dedup();
    let mut lengths: Vec<usize> = sorted.iter().map(|trigger| trigger.len()).collect();
    lengths.sort_unstable();
    lengths.dedup();
    let mut rules = Vec::new();
    for Start { place, begin, format } in tags {
        let Some(begin) = begin.as_text() else {
            let error = source.invalid("a tag of `triggered_tags` must begin with a string", place);
            return Err(error.with_hint("for tokens, use `token_triggered_tags`"));
        };
        let prefixes = lengths.iter().filter_map(|&length| begin.get(..length));
        let mut matching = prefixes.filter(|prefix| sorted.binary_search(prefix).is_ok());
        let problem = match (matching.next(), matching.next()) {
            (Some(trigger), None) => {
                rules.push((trigger.into(), format));
                continue;
            }
            (Some(first), Some(second)) => format!("two triggers, {first:?} and {second:?}"),
            _ => "none of the triggers".to_owned(),
        };
        return Err(source.invalid(format!("the tag {begin:?} starts with {problem}"), place));
    }
    if rules.is_empty() && calls.at_least_one {
        return Err(Error::invalid("`at_least_one` is set, but there is no tag"));
    }
    excluded.extend(triggers);
    Ok(in_text(rules, excluded, calls, false))
}

/// `dispatch`. Unlike other free text, its text does not stop at the end of the enclosing tag.
pub(super) fn text_with_rules(
    rules: Vec<(Marker, Format)>,
    mut excluded: Vec<Marker>,
    calls: Calls,
) -> Format {
    excluded.extend(rules.iter().map(|(trigger, _)| trigger.clone()));
    in_text(rules, excluded, calls, true)
}

/// Each rule's format starts with its trigger, and `excluded` has all the triggers.
fn in_text(
    rules: Vec<(Marker, Format)>,
    excluded: Vec<Marker>,
    calls: Calls,
    ignores_end: bool,
) -> Format {
    let excluded = excluded.into();
    let text = Format::text_before(None, &excluded, ignores_end);
    let mut by_trigger: BTreeMap<Marker, Vec<Format>> = BTreeMap::new();
    for (trigger, format) in rules {
        by_trigger.entry(trigger).or_default().push(format);
    }
    if by_trigger.is_empty() {
        return text;
    }
    let (mut first, mut after_text) = (Vec::new(), Vec::new());
    for (trigger, formats) in by_trigger {
        let call = Format::choice(formats);
        let text = Format::text_before(Some(&trigger), &excluded, ignores_end);
        after_text.push(Format::sequence([text, call.clone()]));
        first.push(call);
    }
    calls.arrange(Format::choice(first), Format::choice(after_text), text)
}

/// `token_triggered_tags`.
pub(super) fn tokens_with_tags(
    source: &Source<'_>,
    mut triggers: Vec<Marker>,
    tags: Vec<Start>,
    mut excluded: Vec<Marker>,
    calls: Calls,
) -> Result<Format, Error> {
    triggers.sort_unstable();
    let named = triggers.iter().filter(|trigger| trigger.spelling().is_some()).count();
    let mut rules = Vec::new();
    for Start { place, begin, format } in tags {
        if begin.as_text().is_some() {
            let message = "a tag of `token_triggered_tags` must begin with a token";
            return Err(source.invalid(message, place).with_hint("for text, use `triggered_tags`"));
        }
        // Only a vocabulary could tell whether a name and an id are the same token.
        let can_compare =
            if begin.spelling().is_some() { named == triggers.len() } else { named == 0 };
        if can_compare && triggers.binary_search(&begin).is_err() {
            return Err(
                source.invalid(format!("the tag's token `{begin}` is not a trigger"), place)
            );
        }
        rules.push((begin, format));
    }
    excluded.extend(triggers);
    Ok(tokens_with_rules(rules, excluded, calls))
}

/// `token_dispatch`. Each rule's format starts with its trigger.
pub(super) fn tokens_with_rules(
    rules: Vec<(Marker, Format)>,
    mut excluded: Vec<Marker>,
    calls: Calls,
) -> Format {
    let (triggers, formats): (Vec<Marker>, Vec<Format>) = rules.into_iter().unzip();
    excluded.extend(triggers);
    excluded.sort_unstable();
    excluded.dedup();
    let (text, call) = (Format::other_token(excluded).repeat(0, None), Format::choice(formats));
    calls.arrange(call.clone(), Format::sequence([text.clone(), call]), text)
}
