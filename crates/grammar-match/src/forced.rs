//! Text that must come next, which an engine can add without asking the model.

use grammar_convert::terms::OutOfFuel;
use outlines_vocab::TokenId;

use crate::masks::{Lexicon, Trie};
use crate::parser::{Machine, StateId};
use crate::{Error, Matcher};

/// One call returns no more; the rest comes once these are accepted.
const MOST_BYTES: usize = 4096;

impl Matcher {
    /// The bytes that every completion starts with, up to 4,096 at a time.
    ///
    /// # Errors
    /// When a limit is passed.
    pub fn forced_bytes(&mut self) -> Result<Vec<u8>, Error> {
        self.renew()?;
        self.cursor.tables.work(|machine| machine.forced(self.cursor.state)).map(|(bytes, _)| bytes)
    }

    /// The tokens that can be accepted without asking the model, and without changing how the text
    /// would be tokenised. It accepts none of them.
    ///
    /// `encode` is the model's tokenizer, adding no prefix and no special token. The last forced
    /// bytes are left to the model wherever an allowed token could join them to what follows.
    ///
    /// # Errors
    /// When a limit is passed.
    pub fn forced_tokens<T: Into<TokenId>>(
        &mut self,
        encode: impl FnOnce(&str) -> Vec<T>,
    ) -> Result<Vec<TokenId>, Error> {
        self.renew()?;
        let lexicon = self.lexicon();
        let (bytes, settled) = self.cursor.tables.work(|machine| {
            let (bytes, end) = machine.forced(self.cursor.state)?;
            machine.settled(lexicon, &bytes, end).map(|settled| (bytes, settled))
        })?;
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if settled == 0 || text.is_empty() {
            return Ok(Vec::new());
        }
        let mut rest = &bytes[..settled];
        let is_next = |&token: &TokenId| {
            let after = lexicon
                .vocabulary
                .token_bytes(token)
                .and_then(|spelled| rest.strip_prefix(spelled));
            after.inspect(|after| rest = after).is_some()
        };
        let mut tokens: Vec<TokenId> =
            encode(text).into_iter().map(Into::into).take_while(is_next).collect();
        // A token budget may need another spelling than the tokenizer's.
        let valid = self.count_valid(&tokens)?;
        tokens.truncate(valid);
        Ok(tokens)
    }
}

impl Machine {
    fn forced(&mut self, mut state: StateId) -> Result<(Vec<u8>, StateId), OutOfFuel> {
        let mut bytes = Vec::new();
        while bytes.len() < MOST_BYTES
            && !self.is_accepting(state)
            && !self.states.get(state).reads_tokens
        {
            let mut only = None;
            for byte in self.states.get(state).live.iter() {
                let next = self.after_byte(state, byte)?;
                if next != StateId::DEAD && only.replace((byte, next)).is_some() {
                    return Ok((bytes, state));
                }
            }
            let Some((byte, next)) = only else { break };
            bytes.push(byte);
            state = next;
        }
        Ok((bytes, state))
    }

    /// How many of the forced bytes no allowed token can join to the text after them.
    fn settled(
        &mut self,
        lexicon: &Lexicon,
        bytes: &[u8],
        end: StateId,
    ) -> Result<usize, OutOfFuel> {
        let trie = &lexicon.trie;
        for start in bytes.len().saturating_sub(lexicon.longest)..bytes.len() {
            let node =
                bytes[start..].iter().try_fold(Trie::ROOT, |node, &byte| trie.child(node, byte));
            let mut is_joined = false;
            if let Some(node) = node {
                self.visit_tokens(trie, node, end, |_, _, _| {
                    is_joined = true;
                    Ok(false)
                })?;
            }
            if is_joined {
                return Ok(start);
            }
        }
        Ok(bytes.len())
    }

    /// Calls `visit` with the tokens below a node that the state can read, and the state after
    /// them, for as long as it returns true.
    pub fn visit_tokens(
        &mut self,
        trie: &Trie,
        node: u32,
        state: StateId,
        mut visit: impl FnMut(&mut Self, &[u32], StateId) -> Result<bool, OutOfFuel>,
    ) -> Result<(), OutOfFuel> {
        let (below, top) = (trie.below(node), trie.node(node).depth());
        let (mut path, mut index) = (vec![state], below.start);
        while index < below.end {
            let node = trie.node(index);
            path.truncate(node.depth() - top);
            let next = self.after_byte(path[path.len() - 1], node.byte())?;
            if next == StateId::DEAD {
                index = node.end;
                continue;
            }
            let tokens = trie.tokens_at(index);
            if !tokens.is_empty() && !visit(self, tokens, next)? {
                break;
            }
            path.push(next);
            index += 1;
        }
        Ok(())
    }
}
