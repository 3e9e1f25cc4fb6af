//! The vocabulary, partitioned by the characters of its tokens.
//!
//! A *slice* holds the tokens that are made of one class of characters, such as lower-case letters. A
//! term that takes any run of the class takes all its tokens, and one that takes exactly so many
//! takes those up to that length. Seeing that costs a few derivatives, where walking the slice would
//! cost tens of thousands of nodes.

use grammar_core::OutOfFuel;
use grammar_core::bytes::Heads;
use grammar_core::ir::CharSet;
use grammar_core::terms::{Contents, Starts, TermId, Terms, UNBOUNDED};
use outlines_vocab::{TokenId, Trie, Vocabulary};

use super::{TokenSetBuilder, allow};

/// Longer tokens are few, and have a slice of their own.
const SHORT_CHARS: usize = 16;
/// A term with more states than this at one length is walked instead.
const MAX_STATES: usize = 48;

pub(crate) struct Slice {
    pub trie: Trie,
    /// The first character's class and that of the others. The last two slices have none.
    classes: Option<(CharSet, CharSet)>,
    /// Whether each token has a control character and no quote, so that no JSON string can read it.
    pub breaks_strings: bool,
    /// The bytes that its tokens have after their first.
    pub later_bytes: Starts,
    lengths: Lengths,
}

enum Lengths {
    /// At `n`, the bitmask of the tokens of at most `n + 1` characters.
    Short(Vec<Box<[i32]>>),
    /// The tokens from the shortest on, and their counts of characters.
    Long { tokens: Vec<TokenId>, chars: Vec<usize> },
}

/// For each slice, the class of a token's first character and that of its others. The last slice takes
/// the long tokens.
fn classes() -> [(CharSet, CharSet); 12] {
    let letters = CharSet::new([('A', 'Z'), ('a', 'z')]);
    // What `\s` or `.` treats apart from the other characters beyond ASCII.
    let wide_spaces =
        CharSet::of("\u{85}\u{a0}\u{1680}\u{2028}\u{2029}\u{202f}\u{205f}\u{3000}\u{feff}")
            .union(&CharSet::new([('\u{2000}', '\u{200a}')]));
    let in_strings = wide_spaces
        .union(&CharSet::new([('\0', '\u{1f}')]))
        .union(&CharSet::of("\"\\\u{7f}"))
        .complement();
    let twice = |class: CharSet| (class.clone(), class);
    let ascii = in_strings.intersection(&CharSet::new([('!', '~')]));
    let not_space = in_strings.intersection(&CharSet::of(" ").complement());
    let any_script =
        letters.union(&in_strings.intersection(&CharSet::new([('\u{80}', char::MAX)])));
    [
        twice(CharSet::new([('a', 'z')])),
        twice(letters.clone()),
        twice(CharSet::new([('0', '9')])),
        twice(letters.union(&CharSet::new([('0', '9'), ('_', '_')]))),
        (CharSet::of(" "), letters.clone()),
        (ascii.clone(), letters),
        twice(ascii),
        (not_space.clone(), any_script.clone()),
        (CharSet::of(" "), any_script),
        twice(not_space),
        twice(in_strings.clone()),
        twice(in_strings),
    ]
}

struct Member<'a> {
    bytes: &'a [u8],
    token: TokenId,
    chars: usize,
}

/// Gives each token to the first slice that it fits.
pub(super) fn partition(vocabulary: &Vocabulary, words: usize) -> Vec<Slice> {
    let classes = classes();
    let (long, other, breaking) = (classes.len() - 1, classes.len(), classes.len() + 1);
    let mut members: Vec<Vec<Member>> = (0..=breaking).map(|_| Vec::new()).collect();
    // In the order of their bytes, so that the slices need no sorting.
    for &token in vocabulary.trie().tokens_in(vocabulary.trie().below(Trie::ROOT)) {
        let bytes = vocabulary.token_bytes(token).unwrap_or_default();
        let text = std::str::from_utf8(bytes).unwrap_or_default();
        let chars = text.chars().count();
        let fits = |&index: &usize| {
            let ((first, others), mut chars) = (&classes[index], text.chars());
            chars.next().is_some_and(|c| first.contains(c)) && chars.all(|c| others.contains(c))
        };
        let mut candidates = if chars <= SHORT_CHARS { 0..long } else { long..long + 1 };
        let breaks_strings = bytes.iter().any(|&byte| byte < b' ') && !bytes.contains(&b'"');
        members[candidates.find(fits).unwrap_or(if breaks_strings { breaking } else { other })]
            .push(Member { bytes, token, chars });
    }
    let slice = |(index, mut members): (usize, Vec<Member>)| {
        let trie = Trie::new(members.iter().map(|member| (member.bytes, member.token)));
        members.sort_unstable_by_key(|member| member.chars);
        let (tokens, chars): (Vec<TokenId>, Vec<usize>) =
            members.iter().map(|member| (member.token, member.chars)).unzip();
        let lengths = if index < long {
            let mut layer = vec![0; words];
            let up_to = (1..=SHORT_CHARS).map(|length| {
                allow(&mut layer, &tokens[between(&chars, length - 1, length)]);
                Box::from(&*layer)
            });
            Lengths::Short(up_to.collect())
        } else {
            Lengths::Long { tokens, chars }
        };
        let later = trie.nodes().iter().filter(|node| node.depth() > 1);
        Slice {
            later_bytes: later.fold(Starts::NONE, |all, node| all | Starts::byte(node.byte())),
            trie,
            classes: classes.get(index).cloned(),
            breaks_strings: index == breaking,
            lengths,
        }
    };
    members.into_iter().enumerate().map(slice).collect()
}

/// The part of sorted counts that are more than `above` and at most `up_to`.
fn between(counts: &[usize], above: usize, up_to: usize) -> std::ops::Range<usize> {
    counts.partition_point(|&count| count <= above)..counts.partition_point(|&count| count <= up_to)
}

impl Slice {
    pub fn heap_bytes(&self) -> usize {
        self.trie.memory_bytes()
            + match &self.lengths {
                Lengths::Short(up_to) => up_to.iter().map(|words| size_of_val(&**words)).sum(),
                Lengths::Long { tokens, chars } => size_of_val(&**tokens) + size_of_val(&**chars),
            }
    }

    /// No token of the slice has more characters.
    pub fn longest(&self) -> usize {
        match &self.lengths {
            Lengths::Short(up_to) => up_to.len(),
            Lengths::Long { chars, .. } => chars.last().copied().unwrap_or(0),
        }
    }

    /// Adds its tokens of more than `above` and at most `up_to` characters.
    pub fn add_between(&self, above: usize, up_to: usize, set: &mut TokenSetBuilder<'_>) {
        match &self.lengths {
            Lengths::Long { tokens, chars } => {
                set.add_tokens(&tokens[between(chars, above, up_to)])
            }
            Lengths::Short(_) if up_to == 0 => {}
            Lengths::Short(layers) if above == 0 => set.add_words(&layers[up_to - 1]),
            Lengths::Short(layers) => {
                let pairs = layers[up_to - 1].iter().zip(&layers[above - 1]);
                set.add_words(&pairs.map(|(word, shorter)| word & !shorter).collect::<Vec<_>>());
            }
        }
    }

    /// The class of all the characters of its tokens but the first.
    pub fn class(&self) -> Option<&CharSet> {
        self.classes.as_ref().map(|(_, others)| others)
    }

    /// The class of each character of its longest tokens, in turn, if it has classes.
    pub fn classes(&self) -> impl Iterator<Item = &CharSet> {
        let all = self
            .classes
            .iter()
            .flat_map(|(first, others)| std::iter::once(first).chain(std::iter::repeat(others)));
        all.take(self.longest())
    }

    /// The class of each character after the prefix, unless the tokens need not start with that.
    fn classes_after(&self, prefix: Option<u8>) -> Option<impl Iterator<Item = &CharSet>> {
        let first = self.classes().next()?.ranges();
        let is_known = prefix.is_none_or(|byte| first == [(byte.into(), byte.into())]);
        is_known.then(|| self.classes().skip(prefix.iter().len()))
    }

    /// Whether some part of the term takes all the tokens, whichever characters they have.
    pub fn is_inside(
        &self,
        terms: &mut Terms,
        mut term: TermId,
        prefix: Option<u8>,
    ) -> Result<bool, OutOfFuel> {
        let Some(classes) = self.classes_after(prefix) else { return Ok(false) };
        let is_digits = |class: &CharSet| matches!(class.ranges(), [(0x30.., ..=0x39)]);
        if terms.facts(term).contents.has(Contents::MULTIPLE) && self.classes().all(is_digits) {
            return terms.is_live_after_digits(term, self.longest() as u32);
        }
        for (read, class) in classes.enumerate() {
            let before = term;
            term = terms.after_any_of(term, class)?;
            if term == TermId::NOTHING || (term == before && read > 0) {
                break;
            }
        }
        terms.is_live(term)
    }

    /// Decides a whole slice without a walk, where it can. `Some(n)` means that the tokens of up to `n`
    /// characters all end inside the term, and that no longer one is allowed or leaves a leftover that can `follow`.
    ///
    /// With a `prefix`, the term starts after that first byte. With a `max_chars`, the term is a JSON
    /// string that must be able to close within so many characters.
    pub fn fitting_length(
        &self,
        heads: &mut Heads,
        term: TermId,
        prefix: Option<u8>,
        max_chars: u32,
        follow: Starts,
    ) -> Result<Option<usize>, OutOfFuel> {
        let Some(classes) = self.classes_after(prefix) else { return Ok(None) };
        let skipped = prefix.iter().len();
        let (mut level, mut seen, mut may_end) = (vec![term], Vec::new(), false);
        // The characters that the states seen so far still need: the fewest and the most.
        let (mut fewest, mut most) = (u32::MAX, 0);
        for (read, class) in classes.enumerate().take(SHORT_CHARS + 1) {
            let (mut next, mut some_die) = (Vec::new(), false);
            for &term in &level {
                some_die |= !successors(heads, term, class, &mut next)?;
            }
            let room = max_chars.checked_sub(read as u32 + 1);
            let mut some_live = false;
            for &term in &next {
                let needed =
                    if max_chars == UNBOUNDED { 0 } else { heads.terms.chars_to_close(term)? };
                let fits = room.is_some_and(|room| needed <= room);
                (some_live, some_die) = (some_live | fits, some_die | !fits);
                (fewest, most) = (fewest.min(needed), most.max(needed));
            }
            if some_die {
                // The prefix alone is not a token that the term reads.
                let length = if read == 0 { 0 } else { read + skipped };
                return Ok((!(some_live || may_end && follow.overlaps(self.later_bytes)))
                    .then_some(length));
            }
            let is_last = read + skipped + 1 == self.longest();
            if is_last || next.iter().all(|term| seen.contains(term)) {
                // No further character leads to a new state, so only the count can end a token.
                let length = (max_chars.saturating_sub(most) as usize).saturating_add(skipped);
                if is_last || length >= self.longest() {
                    return Ok(Some(self.longest()));
                } else if fewest == most {
                    return Ok(Some(length));
                }
            }
            if next.len() > MAX_STATES {
                return Ok(None);
            }
            may_end |= next.iter().any(|&term| heads.terms.facts(term).nullable);
            seen.extend_from_slice(&next);
            level = next;
        }
        Ok(None)
    }
}

/// Adds the live terms that the class leads to, and says whether all its characters lead to one.
pub(crate) fn successors(
    heads: &mut Heads,
    term: TermId,
    class: &CharSet,
    out: &mut Vec<TermId>,
) -> Result<bool, OutOfFuel> {
    let (edges, first) = (heads.terms.edges(term)?, out.len());
    let (mut next_edge, mut is_total) = (0, true);
    for &(mut from, last) in class.ranges() {
        next_edge += edges[next_edge..].iter().take_while(|edge| edge.high < from).count();
        for edge in edges[next_edge..].iter().take_while(|edge| edge.low <= last) {
            is_total &= edge.low <= from;
            if !out.contains(&edge.target) {
                out.push(edge.target);
            }
            from = edge.high + 1;
        }
        is_total &= from > last;
    }
    for index in (first..out.len()).rev() {
        if !heads.terms.is_live(out[index])? {
            out.swap_remove(index);
            is_total = false;
        }
    }
    Ok(is_total)
}
