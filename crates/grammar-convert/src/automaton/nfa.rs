//! Thompson's construction, with each choice's branches in the order a backtracker tries them.

use foldhash::HashMap;
use grammar_core::ir::CharSet;
use grammar_core::{Fuel, OutOfFuel};

use crate::automaton::pattern::{Direction, Neighbour, Pattern};

/// `set` indexes [`Nfa::sets`]; the other numbers are nodes.
pub(super) enum Node {
    Match,
    Step {
        set: usize,
        next: usize,
    },
    Split(Vec<usize>),
    Loop {
        body: usize,
        exit: usize,
        lazy: bool,
    },
    Behind {
        set: usize,
        edge: bool,
        next: usize,
    },
    Ahead {
        set: usize,
        edge: bool,
        next: usize,
    },
    /// Looking behind, `body` indexes [`Nfa::look_behinds`].
    Look {
        direction: Direction,
        negated: bool,
        body: usize,
        next: usize,
    },
}

pub(super) struct Nfa {
    pub nodes: Vec<Node>,
    pub sets: Vec<CharSet>,
    pub start: usize,
    /// The node at which each look-behind starts.
    pub look_behinds: Vec<usize>,
    numbers: HashMap<CharSet, usize>,
    /// The `body` of each look-around, which the copies of a repeat share.
    look_bodies: HashMap<*const Pattern, usize>,
}

impl Nfa {
    pub fn new(pattern: &Pattern, fuel: &Fuel) -> Result<Self, OutOfFuel> {
        let (sets, look_behinds, numbers, look_bodies) = Default::default();
        let mut nfa =
            Self { nodes: vec![Node::Match], sets, start: 0, look_behinds, numbers, look_bodies };
        nfa.start = nfa.before(pattern, 0, fuel)?;
        Ok(nfa)
    }

    /// The node that matches `pattern` and goes on at `next`.
    fn before(
        &mut self,
        pattern: &Pattern,
        mut next: usize,
        fuel: &Fuel,
    ) -> Result<usize, OutOfFuel> {
        fuel.spend(4)?;
        let node = match pattern {
            Pattern::Char(c) => {
                Node::Step { set: self.set(&CharSet::new([(*c, *c)]), fuel)?, next }
            }
            Pattern::Class(set) => Node::Step { set: self.set(set, fuel)?, next },
            Pattern::Behind(Neighbour { chars, edge }) => {
                Node::Behind { set: self.set(chars, fuel)?, edge: *edge, next }
            }
            Pattern::Ahead(Neighbour { chars, edge }) => {
                Node::Ahead { set: self.set(chars, fuel)?, edge: *edge, next }
            }
            &Pattern::Look { direction, negated, ref body } => Node::Look {
                direction,
                negated,
                body: self.look_body(direction, body, fuel)?,
                next,
            },
            Pattern::Named(_, inner) => return self.before(inner, next, fuel),
            Pattern::Seq(parts) => {
                return parts
                    .iter()
                    .rev()
                    .try_fold(next, |next, part| self.before(part, next, fuel));
            }
            Pattern::Choice(list) => {
                let branches = list.iter().map(|one| self.before(one, next, fuel));
                Node::Split(branches.collect::<Result<_, _>>()?)
            }
            &Pattern::Repeat { ref body, min, max, lazy } => {
                let exit = next;
                if let Some(max) = max {
                    for _ in min..max {
                        let more = self.before(body, next, fuel)?;
                        let order = if lazy { [exit, more] } else { [more, exit] };
                        next = self.push(Node::Split(order.into()));
                    }
                } else {
                    next = self.push(Node::Match);
                    let body = self.before(body, next, fuel)?;
                    self.nodes[next] = Node::Loop { body, exit, lazy };
                }
                return (0..min).try_fold(next, |next, _| self.before(body, next, fuel));
            }
        };
        Ok(self.push(node))
    }

    fn look_body(
        &mut self,
        direction: Direction,
        body: &Pattern,
        fuel: &Fuel,
    ) -> Result<usize, OutOfFuel> {
        if let Some(&known) = self.look_bodies.get(&std::ptr::from_ref(body)) {
            return Ok(known);
        }
        let end = self.push(Node::Match);
        let mut number = self.before(body, end, fuel)?;
        if direction == Direction::Behind {
            self.look_behinds.push(number);
            number = self.look_behinds.len() - 1;
        }
        self.look_bodies.insert(body, number);
        Ok(number)
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn set(&mut self, set: &CharSet, fuel: &Fuel) -> Result<usize, OutOfFuel> {
        fuel.spend(set.ranges().len() / 8)?;
        Ok(*self.numbers.entry(set.clone()).or_insert_with(|| {
            self.sets.push(set.clone());
            self.sets.len() - 1
        }))
    }
}

/// The characters, divided into classes that no set of an automaton tells apart.
pub(super) struct Alphabet {
    /// In order.
    pub ranges: Vec<ClassRange>,
    /// For each set, its classes in order.
    pub members: Vec<Vec<usize>>,
    pub classes: usize,
}

/// The characters `low..=high`, which are all in one class.
#[derive(Clone, Copy)]
pub(super) struct ClassRange {
    pub low: u32,
    pub high: u32,
    pub class: usize,
}

impl Alphabet {
    pub fn new(sets: &[CharSet], fuel: &Fuel) -> Result<Self, OutOfFuel> {
        let all = sets.iter().flat_map(CharSet::ranges);
        let mut cuts: Vec<u32> = all.flat_map(|&(low, high)| [low, high + 1]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let mut holders = vec![Vec::new(); cuts.len().saturating_sub(1)];
        for (number, set) in sets.iter().enumerate() {
            for &(low, high) in set.ranges() {
                let [first, end] = [low, high + 1].map(|at| cuts.partition_point(|&cut| cut < at));
                fuel.spend(2 + end - first)?;
                holders[first..end].iter_mut().for_each(|holders| holders.push(number));
            }
        }
        let (mut ranges, mut members) = (Vec::new(), vec![Vec::new(); sets.len()]);
        let mut classes = HashMap::default();
        for (cut, holders) in cuts.windows(2).zip(&holders).filter(|(_, sets)| !sets.is_empty()) {
            let fresh = classes.len();
            let class = *classes.entry(holders).or_insert_with(|| {
                holders.iter().for_each(|&set| members[set].push(fresh));
                fresh
            });
            ranges.push(ClassRange { low: cut[0], high: cut[1] - 1, class });
        }
        Ok(Self { ranges, members, classes: classes.len() })
    }
}
