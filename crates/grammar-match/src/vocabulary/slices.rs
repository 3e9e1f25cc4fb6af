//! The vocabulary, partitioned by the characters of its tokens.
//!
//! A term that takes any run of a slice's characters takes all its tokens, and one that takes
//! exactly so many takes those up to that length. Seeing that costs a few derivatives, where
//! walking the slice would cost tens of thousands of nodes.

use grammar_convert::ir::CharSet;
use grammar_convert::terms::{OutOfFuel, TermId};

use super::{TokenSetBuilder, Trie, allow};
use crate::parser::Heads;

/// Longer tokens are few, and go to the last slice, which is always walked.
const LONGEST: usize = 16;
/// A term with more states than this at one length is walked instead.
const MAX_STATES: usize = 48;

pub(crate) struct Slice {
    pub trie: Trie,
    /// The first character's class and that of the others. The last slice has none.
    classes: Option<(CharSet, CharSet)>,
    /// At `n`, its tokens of at most `n + 1` characters.
    up_to: Vec<Box<[i32]>>,
}

fn classes() -> [(CharSet, CharSet); 7] {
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
    [
        twice(CharSet::new([('a', 'z')])),
        twice(letters.clone()),
        twice(letters.union(&CharSet::new([('0', '9'), ('_', '_')]))),
        (CharSet::of(" "), letters),
        twice(in_strings.intersection(&CharSet::new([('!', '~')]))),
        twice(in_strings.intersection(&CharSet::of(" ").complement())),
        twice(in_strings),
    ]
}

/// A token's bytes, id and count of characters.
type Member<'a> = (&'a [u8], u32, usize);

/// Gives each of the sorted tokens to the first slice that it fits.
pub(super) fn partition(tokens: &[(&[u8], u32)], words: usize) -> Vec<Slice> {
    let classes = classes();
    let mut members = vec![Vec::new(); classes.len() + 1];
    for &(bytes, token) in tokens {
        let text = std::str::from_utf8(bytes).unwrap_or_default();
        let length = text.chars().count();
        let fits = |(first, others): &(CharSet, CharSet)| {
            let mut chars = text.chars();
            length <= LONGEST
                && chars.next().is_some_and(|c| first.contains(c))
                && chars.all(|c| others.contains(c))
        };
        members[classes.iter().position(fits).unwrap_or(classes.len())]
            .push((bytes, token, length));
    }
    let slice = |(members, classes): (Vec<Member>, Option<_>)| {
        let mut layer = vec![0; words];
        let up_to = (1..=if classes.is_some() { LONGEST } else { 0 }).map(|length| {
            members
                .iter()
                .filter(|member| member.2 == length)
                .for_each(|member| allow(&mut layer, &[member.1]));
            Box::from(&*layer)
        });
        Slice {
            up_to: up_to.collect(),
            trie: Trie::new(members.iter().map(|&(bytes, token, _)| (bytes, token))),
            classes,
        }
    };
    members.into_iter().zip(classes.into_iter().map(Some).chain([None])).map(slice).collect()
}

impl Slice {
    pub fn heap_bytes(&self) -> usize {
        self.trie.heap_bytes() + self.up_to.iter().map(|layer| size_of_val(&**layer)).sum::<usize>()
    }

    /// Adds its tokens of at most so many characters.
    pub fn add_up_to(&self, chars: usize, set: &mut TokenSetBuilder<'_>) {
        if let Some(longest) = chars.checked_sub(1) {
            set.add_words(&self.up_to[longest]);
        }
    }

    /// Adds its tokens of more than `above` and at most `up_to` characters.
    pub fn add_between(&self, above: usize, up_to: usize, set: &mut TokenSetBuilder<'_>) {
        let mut words = self.up_to[up_to - 1].clone();
        if let Some(shorter) = above.checked_sub(1) {
            words
                .iter_mut()
                .zip(&self.up_to[shorter])
                .for_each(|(word, shorter)| *word &= !shorter);
        }
        set.add_words(&words);
    }

    /// The class of each character of its longest tokens, in turn. The last slice has none.
    pub fn classes(&self) -> impl Iterator<Item = &CharSet> {
        self.classes.iter().flat_map(|(first, others)| {
            std::iter::once(first).chain(std::iter::repeat_n(others, LONGEST - 1))
        })
    }

    /// The count of characters up to which all the slice's tokens stay inside the term, if that is
    /// plain without a walk and no longer one can stay inside or leave. With a `prefix`, the term
    /// starts after that first byte.
    pub fn fitting_length(
        &self,
        heads: &mut Heads,
        term: TermId,
        prefix: Option<u8>,
    ) -> Result<Option<usize>, OutOfFuel> {
        let Some(first) = self.classes().next() else { return Ok(None) };
        if prefix.is_some_and(|byte| first.ranges() != [(byte.into(), byte.into())]) {
            return Ok(None);
        }
        let (mut level, mut seen, mut may_end) = (vec![term], Vec::new(), false);
        for (length, class) in self.classes().enumerate().skip(prefix.iter().len()) {
            let (mut next, mut some_die) = (Vec::new(), false);
            for &term in &level {
                some_die |= !successors(heads, term, class, &mut next)?;
            }
            if some_die {
                // The prefix alone is not a token that the term reads.
                let length = if length > prefix.iter().len() { length } else { 0 };
                return Ok((next.is_empty() && !may_end).then_some(length));
            }
            if next.len() > MAX_STATES {
                return Ok(None);
            }
            if next.iter().all(|term| seen.contains(term)) {
                break;
            }
            may_end |= next.iter().any(|&term| heads.terms.facts(term).nullable);
            seen.extend_from_slice(&next);
            level = next;
        }
        Ok(Some(LONGEST))
    }
}

/// Adds the live terms that the class leads to, and says whether all its characters lead to one.
pub(crate) fn successors(
    heads: &mut Heads,
    term: TermId,
    class: &CharSet,
    out: &mut Vec<TermId>,
) -> Result<bool, OutOfFuel> {
    let mut is_total = true;
    for &(mut from, last) in class.ranges() {
        while let Some(edge) = heads.first_edge(term, from, last)? {
            let is_live = heads.terms.is_live(edge.target)?;
            is_total &= is_live && edge.low <= from;
            if is_live && !out.contains(&edge.target) {
                out.push(edge.target);
            }
            from = edge.high + 1;
        }
        is_total &= from > last;
    }
    Ok(is_total)
}
