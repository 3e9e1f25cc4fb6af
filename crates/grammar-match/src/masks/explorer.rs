//! Runs the grammar over all the tokens of a place at once.
//!
//! Each method takes a part of the grammar and a place. It returns the value of the tokens that end
//! inside the part, and pushes the places at which the other tokens leave it onto `Memo::exits`.
//! For a mask the value is the set of those tokens; a [`Tally`] can make it something else.

use foldhash::{HashMap, HashSet};
use grammar_convert::terms::OutOfFuel;

use super::leaves::{Leaves, PlaceId};
use super::{SetId, Sets};
use crate::parser::{Frame, Head, Item, Parser, Stack, StackId, StateId};
use crate::program::{Node, NodeId, Program};
use crate::storage::{Span, map_bytes, sort_and_dedup_from, vec_bytes};
use crate::vocabulary::Lexicon;

/// Rules can be chained without bound, so a call this deep is put off and made from the top.
const MAX_DEPTH: usize = 96;

/// What is still to be read after some tokens.
#[derive(Clone, Copy)]
pub(crate) enum Rest {
    Frame(Frame),
    Stack(StackId),
    /// The way from one rule of a left-recursive group, which has this rank, out to another.
    Group(u32),
}

/// What is worked out about the tokens that a state allows.
pub(crate) trait Tally {
    /// The default stands for no token.
    type Value: Copy + Default;

    /// The value of tokens that end inside a head. There is at least one.
    fn inside(
        &mut self,
        parser: &mut Parser,
        head: Head,
        tokens: SetId,
    ) -> Result<Self::Value, OutOfFuel>;

    fn join(lexicon: &Lexicon, sets: &mut Sets, a: Self::Value, b: Self::Value) -> Self::Value;

    /// The value of the same tokens in a larger part of the grammar, which also has `rest`.
    fn before(
        &mut self,
        parser: &mut Parser,
        value: Self::Value,
        rest: Rest,
    ) -> Result<Self::Value, OutOfFuel>;
}

#[derive(Clone, Copy, Default)]
struct Reach<V> {
    value: V,
    /// Part of `Memo::pool`.
    exits: Span,
}

#[derive(Clone, Copy, Default)]
struct StackEntry<V> {
    visit: u32,
    /// Known only for a stack at which a traversal has started.
    value: Option<V>,
}

/// A group of rules that can start with each other, while its exits from one place are worked out.
struct Group {
    rank: u32,
    place: PlaceId,
    /// Each rule that has been called, and its exits so far.
    calls: Vec<(NodeId, Vec<PlaceId>)>,
}

/// What an explorer has found, for one tally.
#[derive(Default)]
pub(crate) struct Memo<V> {
    nodes: HashMap<(NodeId, PlaceId), Reach<V>>,
    stacks: HashMap<(StackId, PlaceId), StackEntry<V>>,
    pool: Vec<PlaceId>,
    visit: u32,
    /// Work lists, kept for their capacity.
    exits: Vec<PlaceId>,
    groups: Vec<Group>,
    pending: Vec<(StackId, PlaceId)>,
}

impl<V> Memo<V> {
    pub fn heap_bytes(&self) -> usize {
        map_bytes(&self.nodes) + map_bytes(&self.stacks) + vec_bytes(&self.pool)
    }
}

enum Stop {
    OutOfFuel,
    /// This call has to be made first.
    TooDeep(NodeId, PlaceId),
}

impl From<OutOfFuel> for Stop {
    fn from(_: OutOfFuel) -> Self {
        Self::OutOfFuel
    }
}

pub(super) struct Explorer<'a, T: Tally> {
    pub lexicon: &'a Lexicon,
    pub program: &'a Program,
    pub parser: &'a mut Parser,
    pub leaves: &'a mut Leaves,
    pub tally: &'a mut T,
    pub memo: &'a mut Memo<T::Value>,
    pub depth: usize,
}

impl<T: Tally> Explorer<'_, T> {
    /// The value of all the tokens that a state can read as text.
    pub fn state(&mut self, state: StateId) -> Result<T::Value, OutOfFuel> {
        if self.memo.nodes.capacity() == 0 {
            self.memo.nodes.reserve(224);
            self.memo.stacks.reserve(224);
        }
        let mut total = T::Value::default();
        for index in 0..self.parser.items(state).len() {
            let Item { head, stack } = self.parser.items(state)[index];
            self.parser.spend(1)?;
            if head != Head::DONE {
                let leaf =
                    self.leaves.get(self.lexicon, &mut self.parser.heads, head, PlaceId::ROOT)?;
                let inside = self.inside(head, leaf.inside)?;
                self.add(&mut total, inside, Rest::Stack(stack))?;
                for index in 0..self.leaves.exits(leaf).len() {
                    let beyond = self.stack(stack, self.leaves.exits(leaf)[index])?;
                    total = self.join(total, beyond);
                }
            }
            if self.parser.heads.may_end(head) {
                let beyond = self.stack(stack, PlaceId::ROOT)?;
                total = self.join(total, beyond);
            }
        }
        Ok(total)
    }

    #[inline]
    fn join(&mut self, a: T::Value, b: T::Value) -> T::Value {
        T::join(self.lexicon, &mut self.leaves.sets, a, b)
    }

    #[inline]
    fn add(&mut self, total: &mut T::Value, value: T::Value, rest: Rest) -> Result<(), OutOfFuel> {
        let value = self.tally.before(self.parser, value, rest)?;
        *total = self.join(*total, value);
        Ok(())
    }

    #[inline]
    fn inside(&mut self, head: Head, tokens: SetId) -> Result<T::Value, OutOfFuel> {
        if tokens == SetId::EMPTY {
            return Ok(T::Value::default());
        }
        self.tally.inside(self.parser, head, tokens)
    }

    /// Goes down a stack for as long as some tokens have bytes left. It pushes no exits.
    fn stack(&mut self, top: StackId, place: PlaceId) -> Result<T::Value, OutOfFuel> {
        if let Some(known) = self.memo.stacks.get(&(top, place)).and_then(|entry| entry.value) {
            return Ok(known);
        }
        let mut total = T::Value::default();
        self.memo.visit += 1;
        self.memo.pending.clear();
        self.memo.pending.push((top, place));
        while let Some((stack, place)) = self.memo.pending.pop() {
            self.parser.spend(1)?;
            let entry = self.memo.stacks.entry((stack, place)).or_default();
            if std::mem::replace(&mut entry.visit, self.memo.visit) == self.memo.visit {
                continue;
            }
            if let Some(known) = entry.value {
                total = self.join(total, known);
            } else if let Stack::Frame(frame, parent) = self.parser.stacks.get(stack) {
                let value = self.top_frame(frame, place)?;
                self.add(&mut total, value, Rest::Stack(parent))?;
                self.memo.pending.extend(self.memo.exits.iter().map(|&exit| (parent, exit)));
            } else {
                let alternatives = self.parser.stacks.alternatives(stack);
                self.memo.pending.extend(alternatives.iter().map(|&one| (one, place)));
            }
        }
        self.memo.stacks.entry((top, place)).or_default().value = Some(total);
        Ok(total)
    }

    /// Starts afresh, and again after each call that was too deep has been made.
    fn top_frame(&mut self, frame: Frame, place: PlaceId) -> Result<T::Value, OutOfFuel> {
        let mut put_off: Vec<(NodeId, PlaceId)> = Vec::new();
        loop {
            self.depth = 0;
            self.memo.exits.clear();
            self.memo.groups.clear();
            let result = match (put_off.last(), frame) {
                (Some(&(call, place)), _) => self.node(call, place),
                (None, Frame::Parts { node, done }) => self.parts(node, done, place),
                (None, _) => self.list(frame, place),
            };
            match result {
                Ok(value) if put_off.pop().is_none() => return Ok(value),
                Ok(_) => {}
                Err(Stop::TooDeep(call, place)) => put_off.push((call, place)),
                Err(Stop::OutOfFuel) => return Err(OutOfFuel),
            }
        }
    }

    #[inline]
    fn node(&mut self, node: NodeId, place: PlaceId) -> Result<T::Value, Stop> {
        let facts = self.program.facts(node);
        if facts.starts.overlaps(self.leaves.starts(place)) {
            return self.enter(node, place);
        }
        self.memo.exits.extend(facts.nullable.then_some(place));
        Ok(T::Value::default())
    }

    fn enter(&mut self, node: NodeId, place: PlaceId) -> Result<T::Value, Stop> {
        self.parser.spend(1)?;
        let (facts, kind) = (self.program.facts(node), self.program.node(node));
        if let Node::Term(term) = *kind {
            let head = Head::term(term);
            let leaf = self.leaves.get(self.lexicon, &mut self.parser.heads, head, place)?;
            self.memo.exits.extend_from_slice(self.leaves.exits(leaf));
            self.memo.exits.extend(facts.nullable.then_some(place));
            return Ok(self.inside(head, leaf.inside)?);
        }
        // Inside a left-recursive group only the calls have final results.
        let is_kept = match kind {
            Node::Choice(_) => false,
            _ => matches!(kind, Node::Call(_)) || !facts.left_recursive,
        };
        if is_kept && let Some(known) = self.memo.nodes.get(&(node, place)) {
            self.memo.exits.extend_from_slice(&self.memo.pool[known.exits.range()]);
            return Ok(known.value);
        }
        let first = self.memo.exits.len();
        self.depth += 1;
        let value = match *kind {
            Node::Call(_) if facts.left_recursive => {
                let value = self.left_recursive(node, place);
                self.depth -= 1;
                return value;
            }
            Node::Call(_) if self.depth > MAX_DEPTH => return Err(Stop::TooDeep(node, place)),
            Node::Call(body) => self.node(body, place)?,
            Node::Choice(alternatives) => {
                let alternatives = self.program.list(alternatives);
                self.parser.spend(alternatives.len() / 8)?;
                let mut total = T::Value::default();
                for &alternative in alternatives {
                    let value = self.node(alternative, place)?;
                    total = self.join(total, value);
                }
                total
            }
            Node::Seq(_) | Node::Repeat { .. } => self.parts(node, 0, place)?,
            Node::Unordered { .. } => {
                self.memo.exits.extend(facts.nullable.then_some(place));
                match self.parser.progresses.start(self.program, node) {
                    Some(start) => self.list(Frame::BeforeMember(start), place)?,
                    None => T::Value::default(),
                }
            }
            Node::Term(_) | Node::Tokens(_) => T::Value::default(),
        };
        self.depth -= 1;
        if is_kept {
            sort_and_dedup_from(&mut self.memo.exits, first);
            let exits = Span::appended(&mut self.memo.pool, &self.memo.exits[first..]);
            self.memo.nodes.insert((node, place), Reach { value, exits });
        }
        Ok(value)
    }

    /// Replaces the places in `exits[first..]` with the node's exits from them.
    #[inline]
    fn advance(&mut self, node: NodeId, first: usize) -> Result<T::Value, Stop> {
        let (last, mut total) = (self.memo.exits.len(), T::Value::default());
        if last == first + 1
            && let Some(only) = self.memo.exits.pop()
        {
            total = self.node(node, only)?;
        } else {
            self.parser.spend((last - first) / 8)?;
            for index in first..last {
                let value = self.node(node, self.memo.exits[index])?;
                total = self.join(total, value);
            }
            self.memo.exits.drain(first..last);
        }
        sort_and_dedup_from(&mut self.memo.exits, first);
        Ok(total)
    }

    /// The rest of a `Seq` or a `Repeat`.
    fn parts(&mut self, node: NodeId, mut done: u32, place: PlaceId) -> Result<T::Value, Stop> {
        let (first, mut total) = (self.memo.exits.len(), T::Value::default());
        self.memo.exits.push(place);
        match *self.program.node(node) {
            Node::Seq(parts) => {
                for &part in &self.program.list(parts)[done as usize..] {
                    let value = self.advance(part, first)?;
                    done += 1;
                    self.add(&mut total, value, Rest::Frame(Frame::Parts { node, done }))?;
                    if self.memo.exits.len() == first {
                        break;
                    }
                }
            }
            Node::Repeat { body, min, max } => {
                let min = if self.program.facts(body).nullable { 0 } else { min };
                // The places before `newest` are exits, and those from it on are to be read further.
                let mut newest = first;
                loop {
                    if done >= min {
                        newest = keep_new_exits(&mut self.memo.exits, first, newest);
                    }
                    if newest == self.memo.exits.len() || done == max {
                        break;
                    }
                    let value = self.advance(body, newest)?;
                    done += 1;
                    self.add(&mut total, value, Rest::Frame(Frame::Parts { node, done }))?;
                }
                self.memo.exits.truncate(newest);
            }
            _ => {}
        }
        Ok(total)
    }

    /// The rest of an `Unordered`.
    fn list(&mut self, frame: Frame, place: PlaceId) -> Result<T::Value, Stop> {
        let (program, mut total) = (self.program, T::Value::default());
        let (mut next, mut pending, mut seen) =
            (Some((frame, place)), Vec::new(), HashSet::default());
        let mut children: Vec<(NodeId, Frame)> = Vec::new();
        while let Some((frame, place)) = next.take().or_else(|| pending.pop()) {
            let progresses = &mut self.parser.progresses;
            match frame {
                Frame::BeforeMember(progress) => {
                    if program
                        .facts(progresses.get(progress).0)
                        .starts
                        .overlaps(self.leaves.starts(place))
                    {
                        let members = progresses.allowed(program, progress);
                        children.extend(members.map(|(member, child)| {
                            (child, Frame::AfterMember { progress, member })
                        }));
                    }
                }
                Frame::AfterMember { progress, member } => {
                    let Some(progress) = progresses.after(program, progress, member) else {
                        continue;
                    };
                    let (node, so_far) = progresses.get(progress);
                    self.memo.exits.extend(so_far.is_complete().then_some(place));
                    if progresses.allowed(program, progress).next().is_some() {
                        children.push((
                            program.unordered(node).separator,
                            Frame::BeforeMember(progress),
                        ));
                    }
                }
                Frame::Parts { .. } => {}
            }
            self.parser.spend(1 + children.len() / 8)?;
            for (child, rest) in children.drain(..) {
                let first = self.memo.exits.len();
                let value = self.node(child, place)?;
                self.add(&mut total, value, Rest::Frame(rest))?;
                let further = self.memo.exits.drain(first..).map(|exit| (rest, exit));
                pending.extend(further.filter(|&further| seen.insert(further)));
            }
        }
        Ok(total)
    }

    /// A rule that can start with itself. Its group is run again and again, each call inside taking
    /// the exits found so far, until there are no new ones. Every rule of the group can start with
    /// every other, so the same tokens end inside them all.
    fn left_recursive(&mut self, call: NodeId, place: PlaceId) -> Result<T::Value, Stop> {
        let (rank, first) = (self.program.facts(call).rank, self.memo.exits.len());
        let running = self.memo.groups.last_mut();
        if let Some(group) = running.filter(|group| (group.rank, group.place) == (rank, place)) {
            self.parser.spend(group.calls.len() / 8)?;
            match group.calls.iter().find(|(known, _)| *known == call) {
                Some((_, exits)) => self.memo.exits.extend_from_slice(exits),
                None => group.calls.push((call, Vec::new())),
            }
            return Ok(T::Value::default());
        }
        if self.depth > MAX_DEPTH {
            return Err(Stop::TooDeep(call, place));
        }
        let (group, mut total) = (self.memo.groups.len(), T::Value::default());
        self.memo.groups.push(Group { rank, place, calls: vec![(call, Vec::new())] });
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            // The last round sees all that the earlier ones did.
            let mut index = 0;
            total = T::Value::default();
            while let Some(&(call, _)) = self.memo.groups[group].calls.get(index) {
                if let Node::Call(body) = *self.program.node(call) {
                    let value = self.node(body, place)?;
                    total = self.join(total, value);
                }
                sort_and_dedup_from(&mut self.memo.exits, first);
                let known = &mut self.memo.groups[group].calls[index].1;
                has_grown |= self.memo.exits.len() - first > known.len();
                known.clear();
                known.extend(self.memo.exits.drain(first..));
                index += 1;
            }
        }
        let calls = self.memo.groups.pop().map_or(Vec::new(), |group| group.calls);
        if calls.len() > 1 {
            total = self.tally.before(self.parser, total, Rest::Group(rank))?;
        }
        for (call, exits) in &calls {
            let exits = Span::appended(&mut self.memo.pool, exits);
            self.memo.nodes.insert((*call, place), Reach { value: total, exits });
        }
        self.memo.exits.extend(calls.iter().take(1).flat_map(|(_, exits)| exits));
        Ok(total)
    }
}

/// `places[first..newest]` is sorted. Keeps the later places that are not among those, and merges a
/// copy of them in. Returns where the later ones start now.
fn keep_new_exits(places: &mut Vec<PlaceId>, first: usize, newest: usize) -> usize {
    let mut end = newest;
    for index in newest..places.len() {
        if places[first..newest].binary_search(&places[index]).is_err() {
            places[end] = places[index];
            end += 1;
        }
    }
    places.truncate(end);
    places.extend_from_within(newest..);
    places[first..end].sort_unstable();
    end
}
