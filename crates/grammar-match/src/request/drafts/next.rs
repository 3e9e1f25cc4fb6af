//! The likeliest next piece of text, among what the grammar allows.

use grammar_core::OutOfFuel;
use smallvec::SmallVec;

use super::corpus::is_word;
use super::layout::Layout;
use super::lookup::{self, Found};
use super::notes::Notes;
use super::odds;
use super::outline::{Outline, Sequel};
use crate::parser::{Choices, Listed, Parser, StateId};

pub(super) type Bytes = SmallVec<[u8; 32]>;

#[derive(Clone, Default)]
pub(super) struct Piece {
    pub bytes: Bytes,
    pub chance: f32,
    /// Whether the model's usual whitespace goes before it.
    pub is_spaced: bool,
}

pub(super) fn chance(odds: u8) -> f32 {
    f32::from(odds) / 100.0
}

impl Piece {
    fn spaced(bytes: &[u8], odds: u8) -> Self {
        Self { bytes: bytes.into(), chance: chance(odds), is_spaced: true }
    }

    fn bare(bytes: &[u8], odds: u8) -> Self {
        Self { is_spaced: false, ..Self::spaced(bytes, odds) }
    }

    fn given(self, odds: u8) -> Self {
        Self { chance: self.chance * chance(odds), ..self }
    }
}

fn likeliest<const N: usize>(pieces: [Option<Piece>; N]) -> Option<Piece> {
    pieces.into_iter().flatten().max_by(|a, b| a.chance.total_cmp(&b.chance))
}

/// Where a key stands among those that an object has had.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Later,
    Earlier,
}

/// One place in a guess.
pub(super) struct Here<'a> {
    pub notes: &'a Notes,
    /// The output, and then the guess so far.
    pub text: &'a [u8],
    pub outline: &'a Outline,
    pub layouts: &'a [Layout; 3],
    pub state: StateId,
}

impl Here<'_> {
    pub fn is_in_string(&self, choices: &Choices) -> bool {
        self.outline.is_in_string || choices.is_in_json_string
    }

    /// Whether the grammar takes nearly any text here, and does not say that it is a value.
    pub fn is_in_prose(&self, choices: &Choices) -> bool {
        is_wide(choices) && !self.is_in_string(choices) && !choices.is_open_in_member
    }

    /// `choices` are those of the state. It uses them up.
    pub fn next(
        &self,
        parser: &mut Parser,
        choices: &mut Choices,
    ) -> Result<Option<Piece>, OutOfFuel> {
        let is_in_string = self.is_in_string(choices);
        if !is_in_string
            && choices.listed.iter().any(|one| !choices.text(one)[0].is_ascii_whitespace())
        {
            choices.retain(|text| !text[0].is_ascii_whitespace());
        }
        if self.is_in_prose(choices) {
            return Ok(self.copy(choices, lookup::find(self.notes, self.text, None)));
        }
        if is_in_string && self.outline.is_at_key && self.outline.is_in_string {
            let copy = self.copy(choices, lookup::find(self.notes, self.text, None));
            return Ok(likeliest([copy, self.repeated_key(choices), self.listed(parser, choices)]));
        }
        let is_in_word = self.text.last().is_some_and(|&last| is_word(last) || last == b'.');
        if !(choices.is_open() && (is_in_string || is_in_word || is_wide(choices))) {
            return self.structure(parser, choices);
        }

        let value = &self.text[self.outline.value_start.min(self.text.len())..];
        let found = lookup::find(self.notes, self.text, Some(value.len()));
        let odds = lookup::value_ends(self.notes, self.outline, value, !is_wide(choices), found);
        let open = std::mem::take(&mut choices.open);
        choices
            .retain(|text| if is_in_string { text[0] == b'"' } else { !b".eE".contains(&text[0]) });
        let end = match choices.listed.is_empty() {
            true => None,
            false if is_in_string => Some(Piece::bare(b"\"", odds)),
            false => self.structure(parser, choices)?.map(|piece| piece.given(odds)),
        };
        choices.open = open;
        choices.listed.clear();
        let copy = self.copy(choices, found).filter(|copy| copy.bytes[0] != b'"' || !is_in_string);
        let fresh =
            value.is_empty().then(|| self.unused_value(choices, !is_wide(choices))).flatten();
        let fresh = fresh.map(|piece| Piece { is_spaced: !is_in_string, ..piece });
        Ok(likeliest([end, copy, fresh, self.usual_character(choices)]))
    }

    /// The zero of a round number, or the capital of a letter that a pattern takes in either case.
    fn usual_character(&self, choices: &Choices) -> Option<Piece> {
        let mut letters = (b'A'..=b'Z').filter(|&letter| choices.open.contains(letter));
        let (byte, case) = match (letters.next(), letters.next(), self.text.last()) {
            (Some(only), None, _) if self.outline.is_in_string && only != b'E' => (only, 0),
            (None, _, Some(b'.')) if choices.open.contains(b'0') => (b'0', 1),
            _ => return None,
        };
        let odds = odds::USUAL_CHARACTER[case];
        Some(Piece::bare(&[byte], odds))
    }

    /// The next piece of a match, or the listed text that it starts.
    fn copy(&self, choices: &Choices, found: Option<Found<'_>>) -> Option<Piece> {
        let Found { piece, odds, .. } = found?;
        if choices.open.contains(piece[0])
            || (choices.allows_blank && piece[0].is_ascii_whitespace())
        {
            return Some(Piece::bare(piece, odds));
        }
        let mut texts = choices.listed.iter().map(|one| choices.text(one));
        let text = texts.find(|text| text.starts_with(piece) || piece.starts_with(text))?;
        Some(Piece::bare(&piece[..piece.len().min(text.len())], odds))
    }

    fn unused_value(&self, choices: &Choices, is_number: bool) -> Option<Piece> {
        let (word, odds) = lookup::unused_value(self.notes, self.text, self.outline, is_number)?;
        (word[0] == b'-' || choices.open.contains(word[0])).then(|| Piece::spaced(word, odds))
    }

    /// The rest of the key that came here the last time.
    fn repeated_key(&self, choices: &Choices) -> Option<Piece> {
        let Sequel::Item(key) = self.outline.sequel(&self.notes.habits)? else { return None };
        let with_quote = self.text.get(key.start..=key.end)?;
        let rest = with_quote.strip_prefix(&self.text[self.outline.value_start..])?;
        let is_listed = choices.listed.iter().any(|one| choices.text(one).starts_with(rest));
        let odds = odds::KEY[0];
        (is_listed || choices.is_open()).then(|| Piece::bare(rest, odds))
    }

    /// The next piece where no open text is under way.
    fn structure(
        &self,
        parser: &mut Parser,
        choices: &mut Choices,
    ) -> Result<Option<Piece>, OutOfFuel> {
        let starts = |byte| choices.listed.iter().any(|one| choices.text(one)[0] == byte);
        let bracket = self.outline.bracket().filter(|_| !self.is_in_string(choices));
        let Some(closer) = bracket.map(|bracket| bracket.closer).filter(|&closer| starts(closer))
        else {
            return Ok(self.item(parser, choices));
        };
        let has_comma = starts(b',');
        if !has_comma && !matches!(self.outline.last, b'{' | b'[') {
            return Ok(self.item(parser, choices));
        }
        choices.retain(|text| text[0] != closer);
        let Some(more) = self.item(parser, choices).or(choices.is_open().then(Piece::default))
        else {
            return Ok(Some(Piece::spaced(&[closer], 100)));
        };
        let case = match (self.outline.sequel(&self.notes.habits), bracket) {
            (Some(sequel), _) if has_comma => usize::from(matches!(sequel, Sequel::Item(_))),
            (_, Some(bracket)) if closer == b']' => {
                2 + (bracket.commas as usize + usize::from(has_comma)).min(4)
            }
            _ if has_comma => {
                2 + self.standing_after_comma(parser, choices)?.map_or(2, |next| next as usize)
            }
            _ => 5,
        };
        let ends = if closer == b'}' { odds::OBJECT_ENDS[case] } else { odds::ARRAY_ENDS[case] };
        // Whitespace that is written already may be that of one of them alone.
        let fits = |next| self.gap(next).is_some();
        let ends = match (fits(closer), fits(more.bytes.first().map_or(b'0', |&first| first))) {
            (true, false) => 97,
            (false, true) => 3,
            _ => ends,
        };
        Ok(if ends >= 50 {
            Some(Piece::spaced(&[closer], ends))
        } else {
            Some(more.given(100 - ends)).filter(|more| !more.bytes.is_empty())
        })
    }

    /// That of the likeliest key, unless none is declared.
    fn standing_after_comma(
        &self,
        parser: &mut Parser,
        choices: &mut Choices,
    ) -> Result<Option<Standing>, OutOfFuel> {
        let next = parser.after_byte(self.state, b',')?;
        parser.choices(next, choices);
        choices.retain(|text| text.trim_ascii().len() > 1);
        let first = choices.listed.first().map(|_| Standing::Later);
        Ok(next_member(parser, choices).map(|(_, standing, _)| standing).or(first))
    }

    /// The start of a key or a value, or a piece of fixed text.
    fn item(&self, parser: &Parser, choices: &mut Choices) -> Option<Piece> {
        let listed = self.listed(parser, choices);
        if listed.as_ref().is_some_and(|piece| piece.chance == 1.0) {
            return listed;
        }
        let value = self.text.len().checked_sub(self.outline.value_start);
        let copy = self.copy(
            choices,
            lookup::find(self.notes, self.text, value.filter(|_| !self.outline.is_at_key)),
        );
        let fresh = choices.open.contains(b'1').then(|| self.unused_value(choices, true)).flatten();
        let only_blank = choices.allows_blank && choices.listed.is_empty() && !choices.is_open();
        let blank = only_blank.then(|| Piece::bare(b" ", odds::GAP[2]));
        // Inside brackets the layout knows the indentation better.
        let copy = copy.filter(|copy| {
            self.outline.bracket().is_none()
                || self.outline.is_in_string
                || !copy.bytes[0].is_ascii_whitespace()
        });
        likeliest([blank, listed, copy, fresh])
    }

    /// One of the listed texts, or the start that they share.
    fn listed(&self, parser: &Parser, choices: &mut Choices) -> Option<Piece> {
        let is_in_string = self.is_in_string(choices);
        let piece =
            |bytes: &[u8], odds| Piece { is_spaced: !is_in_string, ..Piece::spaced(bytes, odds) };
        if choices.is_open() && !is_in_string && choices.open.contains(b'1') {
            let has_string = choices.listed.iter().any(|one| choices.text(one)[0] == b'"');
            let odds = odds::STRING;
            return has_string.then(|| piece(b"\"", odds));
        }
        let is_closed = !choices.is_open() && !choices.is_cut;
        let shared = shared_start(choices, |_| true)?;
        if is_closed && !shared.is_empty() {
            return Some(piece(shared, 100));
        }
        if choices.is_open() && is_in_string {
            // These would only end an undeclared key, or start an escape.
            choices.retain(|text| !matches!(text, b"\"" | b"\\"));
        }
        if let Some((member, standing, is_owed)) = next_member(parser, choices) {
            let case = if standing == Standing::Earlier { 3 } else { 2 - usize::from(is_owed) };
            let of_member = |one: &Listed| one.member == member.member;
            let text = shared_start(choices, of_member).filter(|text| !text.is_empty());
            let (text, odds) = (text.unwrap_or(choices.text(member)), odds::KEY[case]);
            return Some(piece(text, odds));
        }
        let (text, case) = match shared_start(choices, |one| choices.text(one) != b"null") {
            Some(text) if !text.is_empty() && !choices.is_open() => (text, 2),
            _ => self.mentioned(choices).or_else(|| {
                let first = choices.listed.iter().min_by_key(|one| rank(choices.text(one)))?;
                let count = choices.listed.len() + usize::from(choices.is_open());
                let text = choices.text(first);
                let text = if text[0] == b'"' && !is_in_string { &text[..1] } else { text };
                Some((text, 3 + [2, 4, 12].partition_point(|&most| most < count)))
            })?,
        };
        let odds = odds::LISTED[case];
        Some(piece(text, odds))
    }

    /// The listed value that the prompt has last, and its case in [`odds::LISTED`].
    fn mentioned<'c>(&self, choices: &'c Choices) -> Option<(&'c [u8], usize)> {
        let begun = self.text.get(self.outline.value_start..).filter(|_| self.outline.is_in_string);
        let mut words = Bytes::from(begun.unwrap_or_default());
        let begun = words.len();
        let mentions = choices.listed.iter().take(32).filter_map(|one| {
            let text = choices.text(one);
            words.truncate(begun);
            words.extend(text.iter().copied().take_while(|&byte| byte != b'"'));
            Some((self.notes.prompt.corpus.last_mention(&words)?, text))
        });
        let mentions: SmallVec<[_; 4]> = mentions.collect();
        let last = mentions.iter().max_by_key(|(at, text)| (*at, text.len()))?;
        Some((last.1, usize::from(mentions.len() > 1)))
    }

    /// The whitespace that is still to come before a byte. `None` if other whitespace stands there.
    pub fn gap(&self, next: u8) -> Option<Piece> {
        let mut whole = Bytes::new();
        let source = self.outline.write_gap(next, self.layouts, &mut whole);
        let rest = whole.strip_prefix(&self.text[self.outline.gap_start..])?;
        Some(Piece::bare(rest, odds::GAP[source]))
    }
}

fn is_wide(choices: &Choices) -> bool {
    b"a A1".iter().all(|&byte| choices.open.contains(byte))
}

/// Among texts with nothing else to tell them apart, the lowest goes first.
fn rank(text: &[u8]) -> u8 {
    match text {
        b"true" | [b'"', ..] => 0,
        b"null" => 2,
        _ => 1,
    }
}

/// What some of the listed texts all start with. `None` if there are none.
fn shared_start(choices: &Choices, is_chosen: impl Fn(&Listed) -> bool) -> Option<&[u8]> {
    let texts = choices.listed.iter().filter(|one| is_chosen(one)).map(|one| choices.text(one));
    texts.reduce(|a, b| &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()])
}

/// Where the texts are of different members: the first after the last that has come, or else the first.
/// It also says whether that one is required.
fn next_member<'c>(parser: &Parser, choices: &'c Choices) -> Option<(&'c Listed, Standing, bool)> {
    let first = choices.listed.iter().find_map(|one| one.member)?;
    let is_key = choices.is_open() || choices.listed.iter().any(|one| one.member != Some(first));
    let (node, progress) = parser.progresses.get(first.0);
    let members = parser.program.unordered(node).members.len();
    let last = (0..members).rfind(|&member| !progress.is_open(member));
    let standings = choices.listed.iter().filter_map(|one| {
        let member = one.member.filter(|member| member.0 == first.0)?.1 as usize;
        let standing = if Some(member) > last { Standing::Later } else { Standing::Earlier };
        Some((standing, member, one))
    });
    let (standing, member, one) =
        standings.min_by_key(|&(standing, member, _)| (standing, member))?;
    (is_key || choices.listed.len() == 1)
        .then(|| (one, standing, progress.owed().any(|owed| owed == member)))
}
