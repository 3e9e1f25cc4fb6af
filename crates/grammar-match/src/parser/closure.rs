//! From a stack to the items that can read its first byte.
//!
//! Returning and predicting are separate phases. Prediction steps over nullable nodes instead of
//! returning from them, so it only goes down. It takes rules in order of rank, so that each is
//! expanded once with all its callers merged, which keeps ambiguity polynomial.

use std::collections::BinaryHeap;

use grammar_convert::ir::Progress;
use grammar_convert::terms::{OutOfFuel, TermId, UNBOUNDED};

use super::{Head, HeadKind, Item, Machine, Stack, StackId, StateId};
use crate::program::{Node, NodeId, Program};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resume {
    /// A `Seq` or `Repeat` after so many parts, or an `Unordered` after a separator.
    At(u32),
    /// An `Unordered` with this progress, before a separator.
    BeforeSeparator(u32),
}

/// Work lists, kept for their capacity.
#[derive(Default)]
pub(super) struct Agenda {
    returns: Vec<StackId>,
    resumed: Vec<(NodeId, Resume, StackId)>,
    predicted: Vec<(NodeId, StackId)>,
    calls: BinaryHeap<(u32, NodeId, StackId)>,
    group: Vec<(NodeId, StackId)>,
    items: Vec<Item>,
}

impl Machine {
    /// The state at which a stack's text begins.
    #[inline]
    pub fn follow(&mut self, stack: StackId) -> Result<StateId, OutOfFuel> {
        match *self.stacks.follow(stack) {
            Some(state) => Ok(state),
            None => self.close(stack),
        }
    }

    fn close(&mut self, stack: StackId) -> Result<StateId, OutOfFuel> {
        // An error drops the lists with whatever is left in them.
        let (program, mut agenda) = (self.program.clone(), std::mem::take(&mut self.agenda));
        let is_accepting = self.unwind(&program, stack, &mut agenda)?;

        let mut resumed = std::mem::take(&mut agenda.resumed);
        resumed.sort_unstable();
        for same in resumed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let parent = self.union(same.iter().map(|&(.., parent)| parent))?;
            self.resume(&program, same[0].0, same[0].1, parent, &mut agenda)?;
        }
        resumed.clear();
        agenda.resumed = resumed;
        self.predict(&program, &mut agenda)?;
        while let Some(&(rank, call, _)) = agenda.calls.peek() {
            take_calls(rank, &mut agenda);
            if program.facts(call).left_recursive {
                self.enter_recursive(&program, rank, &mut agenda)?;
            } else {
                let callers = self.union(agenda.group.drain(..).map(|(_, caller)| caller))?;
                self.enter(&program, call, callers, &mut agenda)?;
            }
        }

        let state = self.intern(&mut agenda.items, is_accepting)?;
        agenda.items.clear();
        self.agenda = agenda;
        *self.stacks.follow(stack) = Some(state);
        Ok(state)
    }

    fn union(
        &mut self,
        mut stacks: impl ExactSizeIterator<Item = StackId>,
    ) -> Result<StackId, OutOfFuel> {
        if stacks.len() == 1
            && let Some(only) = stacks.next()
        {
            return Ok(only);
        }
        let (union, work) = self.stacks.union(stacks);
        self.spend(work).map(|()| union)
    }

    /// Finds the nodes to resume, and whether the sentence may end.
    fn unwind(
        &mut self,
        program: &Program,
        stack: StackId,
        agenda: &mut Agenda,
    ) -> Result<bool, OutOfFuel> {
        let mut is_accepting = false;
        self.stacks.forget_visits();
        agenda.returns.push(stack);
        while let Some(id) = agenda.returns.pop() {
            self.spend(1)?;
            if !self.stacks.visit(id) {
                continue;
            }
            match self.stacks.get(id) {
                Stack::End => is_accepting = true,
                Stack::Union { start, end } => {
                    agenda.returns.extend(self.stacks.members(start, end))
                }
                Stack::Corner { .. } => agenda.returns.extend(self.stacks.returns(id)),
                Stack::Frame { node, done, parent } => {
                    agenda.resumed.push((node, Resume::At(done), parent));
                    let may_end = match *program.node(node) {
                        Node::Seq(parts) => program.list(parts)[done as usize..]
                            .iter()
                            .all(|&part| program.facts(part).nullable),
                        Node::Repeat { body, min, .. } => {
                            done >= min || program.facts(body).nullable
                        }
                        _ => false,
                    };
                    agenda.returns.extend(may_end.then_some(parent));
                }
                Stack::AfterMember { node, progress, member, parent } => {
                    if let Some(next) = self.progress_after(node, progress, member) {
                        agenda.returns.extend(next.is_complete().then_some(parent));
                        agenda.resumed.push((
                            node,
                            Resume::BeforeSeparator(self.stacks.intern_progress(next)),
                            parent,
                        ));
                    }
                }
            }
        }
        Ok(is_accepting)
    }

    pub fn progress_after(&self, node: NodeId, progress: u32, member: u32) -> Option<Progress> {
        let Node::Unordered { schedule, .. } = self.program.node(node) else { return None };
        schedule.step(self.stacks.progress(progress), member as usize)
    }

    /// Predicts the children that can come next in a node.
    fn resume(
        &mut self,
        program: &Program,
        node: NodeId,
        at: Resume,
        parent: StackId,
        agenda: &mut Agenda,
    ) -> Result<(), OutOfFuel> {
        match (program.node(node), at) {
            (&Node::Seq(parts), Resume::At(done)) => {
                let parts = program.list(parts);
                for (done, &part) in (done + 1..).zip(&parts[done as usize..]) {
                    // A last part returns straight to the parent, so right recursion needs no stack.
                    let is_last = done as usize == parts.len();
                    let after = if is_last {
                        parent
                    } else {
                        self.stacks.intern(Stack::Frame { node, done, parent })
                    };
                    agenda.predicted.push((part, after));
                    if !program.facts(part).nullable {
                        break;
                    }
                    self.spend(1)?;
                }
            }
            (&Node::Repeat { body, min, max }, Resume::At(done)) if done < max => {
                // Once an endless repeat has its minimum, the count no longer matters.
                let min = if program.facts(body).nullable { 0 } else { min };
                let done = if max == UNBOUNDED { min.min(done + 1) } else { done + 1 };
                let after = if done == max {
                    parent
                } else {
                    self.stacks.intern(Stack::Frame { node, done, parent })
                };
                agenda.predicted.push((body, after));
            }
            (Node::Unordered { members, schedule, .. }, Resume::At(progress)) => {
                self.spend(program.list(*members).len())?;
                for (member, &child) in (0..).zip(program.list(*members)) {
                    if schedule.allows(self.stacks.progress(progress), member as usize) {
                        let after = self.stacks.intern(Stack::AfterMember {
                            node,
                            progress,
                            member,
                            parent,
                        });
                        agenda.predicted.push((child, after));
                    }
                }
            }
            (
                Node::Unordered { members, separator, schedule },
                Resume::BeforeSeparator(progress),
            ) => {
                let mut all = 0..program.list(*members).len();
                if all.any(|member| schedule.allows(self.stacks.progress(progress), member)) {
                    let after = self.stacks.intern(Stack::Frame { node, done: progress, parent });
                    agenda.predicted.push((*separator, after));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Expands the predicted nodes down to items and calls.
    fn predict(&mut self, program: &Program, agenda: &mut Agenda) -> Result<(), OutOfFuel> {
        while let Some((node, stack)) = agenda.predicted.pop() {
            self.spend(1)?;
            let facts = program.facts(node);
            if !facts.productive {
                continue;
            }
            let mut read = |kind| agenda.items.push(Item { head: Head::new(kind), stack });
            match program.node(node) {
                Node::Term(TermId::EMPTY) => {}
                Node::Term(term) => read(HeadKind::Term(*term)),
                Node::Tokens(set) => read(HeadKind::Tokens(*set)),
                Node::TokenLimit(count) => read(HeadKind::TokenLimit(*count)),
                Node::Call(_) => agenda.calls.push((facts.rank, node, stack)),
                Node::Choice(alternatives) => agenda
                    .predicted
                    .extend(program.list(*alternatives).iter().map(|&one| (one, stack))),
                Node::Seq(_) | Node::Repeat { .. } => {
                    self.resume(program, node, Resume::At(0), stack, agenda)?
                }
                Node::Unordered { members, schedule, .. } => {
                    if let Some(start) = schedule
                        .start(|member| program.facts(program.list(*members)[member]).productive)
                    {
                        let start = self.stacks.intern_progress(start);
                        self.resume(program, node, Resume::At(start), stack, agenda)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn enter(
        &mut self,
        program: &Program,
        call: NodeId,
        stack: StackId,
        agenda: &mut Agenda,
    ) -> Result<(), OutOfFuel> {
        if let Node::Call(body) = *program.node(call) {
            agenda.predicted.push((body, stack));
        }
        self.predict(program, agenda)
    }

    /// Enters rules that can start with each other. Each returns to a corner, which is named by
    /// the calls from outside and then learns of the calls from inside.
    fn enter_recursive(
        &mut self,
        program: &Program,
        rank: u32,
        agenda: &mut Agenda,
    ) -> Result<(), OutOfFuel> {
        let named = agenda
            .group
            .iter()
            .map(|&(node, parent)| self.stacks.intern(Stack::Frame { node, done: 0, parent }));
        let named: Vec<StackId> = named.collect();
        let entries = self.union(named.into_iter())?;
        let mut returns = Vec::new();
        self.stacks.forget_visits();
        while let Some((call, caller)) = agenda.group.pop() {
            let corner = self.stacks.intern(Stack::Corner { call, entries });
            returns.push((corner, caller));
            if self.stacks.visit(corner) {
                self.enter(program, call, corner, agenda)?;
                take_calls(rank, agenda);
            }
        }
        returns.sort_unstable();
        for same in returns.chunk_by(|a, b| a.0 == b.0) {
            let callers = self.union(same.iter().map(|&(_, caller)| caller))?;
            self.stacks.set_returns(same[0].0, callers);
        }
        Ok(())
    }
}

fn take_calls(rank: u32, agenda: &mut Agenda) {
    while let Some(&(next_rank, call, caller)) = agenda.calls.peek()
        && next_rank == rank
    {
        agenda.calls.pop();
        agenda.group.push((call, caller));
    }
}
