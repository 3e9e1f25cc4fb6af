//! Tests that need to hold a grammar's lock, or to panic inside it.

use std::sync::mpsc;
use std::time::Duration;

use grammar_convert::Reader;

use crate::storage::Lists;
use crate::{CompiledGrammar, Compiler, Error, Limits, Matcher, Vocabulary};

const EOS: u32 = 256;
const OPEN: u32 = 257;
const GRAMMAR: &str = "start: <open> \"yes \" /[a-z]{1,9}/ \".\"";

fn compiler(limits: Limits) -> Compiler {
    let bytes = (0..=255u8).map(|byte| ([byte], u32::from(byte)));
    let builder = Vocabulary::builder().tokens(bytes).special_token("<open>", OPEN);
    Compiler::with_limits(builder.eos([EOS]).build().unwrap(), limits)
}

fn tokens() -> impl Iterator<Item = u32> {
    [OPEN].into_iter().chain("yes abc.".bytes().map(u32::from)).chain([EOS])
}

/// The masks on the way through `tokens`.
fn masks(matcher: &mut Matcher, tokens: impl Iterator<Item = u32>) -> Vec<Vec<u32>> {
    let step = |token| {
        matcher.forced_bytes().unwrap();
        let mask = matcher.mask().unwrap().iter().collect();
        matcher.accept(token).map(|()| mask).unwrap()
    };
    tokens.map(step).collect()
}

/// Requests with no budget, an ample one and a tight one.
fn requests(grammar: &CompiledGrammar) -> [Vec<Vec<u32>>; 3] {
    [None, Some(1000), Some(9)].map(|budget| {
        let mut matcher = grammar.matcher();
        budget.into_iter().for_each(|budget| matcher.set_token_budget(budget).unwrap());
        masks(&mut matcher, tokens())
    })
}

#[test]
fn what_is_known_and_the_cache_do_not_wait_for_a_slow_step() {
    let compiler = compiler(Limits::default());
    let compile = |text| compiler.compile_text(&Reader::new(), text).unwrap();
    let grammar = compile(GRAMMAR);
    let expected = requests(&grammar);
    let (sender, receiver) = mpsc::channel();
    let others = || {
        compile("another");
        sender.send(requests(&compile(GRAMMAR))).unwrap();
    };
    let answer = std::thread::scope(|scope| {
        grammar.0.generations.newest().parse(|_| {
            scope.spawn(others);
            // Only so that a failure is not a hang.
            Ok(receiver.recv_timeout(Duration::from_secs(60)))
        })
    });
    assert_eq!(answer.ok(), Some(Ok(expected)));
}

#[test]
fn a_panic_retires_its_generation() {
    let compile = || compiler(Limits::default()).compile_text(&Reader::new(), GRAMMAR).unwrap();
    let expected = masks(&mut compile().matcher(), tokens());
    let grammar = compile();
    let mut under_way = grammar.matcher();
    masks(&mut under_way, tokens().take(6));

    let tables = grammar.0.generations.newest();
    let half_done = || {
        tables.parse::<()>(|parser| {
            parser.heads.terms = grammar_core::terms::Terms::new(parser.fuel());
            panic!("in the middle of a step")
        })
    };
    assert!(std::thread::scope(|scope| scope.spawn(half_done).join()).is_err());

    assert_eq!(masks(&mut under_way, tokens().skip(6)), expected[6..]);
    assert_eq!(masks(&mut grammar.matcher(), tokens()), expected);
    assert_eq!(grammar.0.generations.newest().generation, 1);
}

#[test]
fn a_state_too_large_to_carry_is_refused_before_it_is_copied() {
    let compiler = compiler(Limits::default().table_bytes(1 << 20));
    let grammar =
        compiler.compile_text(&Reader::new(), "root ::= \"(\" root \")\" | \"\"").unwrap();
    let mut matcher = grammar.matcher();
    let (error, before) = loop {
        let before = (grammar.0.generations.newest().generation, grammar.memory_bytes());
        if let Err(error) = matcher.accept(u32::from(b'(')) {
            break (error, before);
        }
    };
    assert_eq!(error, Error::TableMemory(1 << 20));
    assert_eq!((grammar.0.generations.newest().generation, grammar.memory_bytes()), before);
    assert_eq!(
        grammar.matcher().mask().unwrap().iter().collect::<Vec<_>>(),
        [u32::from(b'('), EOS]
    );
}

#[test]
fn tables_are_hashed_with_seeds_of_their_own() {
    let hashes = || {
        let lists = Lists::with_capacity(0);
        [1u32, 2, 3].map(|item| lists.find(&[item]).unwrap_err())
    };
    assert_ne!(hashes(), hashes());
}
