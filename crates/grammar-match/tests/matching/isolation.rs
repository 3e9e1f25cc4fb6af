//! One request does not harm another.

use fastrand::Rng;
use grammar_convert::Reader;
use grammar_match::{Compiler, Grammar, Limits};

use crate::random_grammar;
use crate::reference::Reference;
use crate::requests::is_same;
use crate::vocabularies::{self, EOS, allowed, compilers};

#[test]
fn a_grammar_too_large_for_the_cache_evicts_no_other() {
    let vocabulary = vocabularies::json();
    let compiler =
        Compiler::with_limits(vocabulary.clone(), Limits::default().grammar_cache(8, 1 << 20));
    let compile = |text: &str| compiler.compile_text(&Reader::new(), text).unwrap();
    let small = compile("yes|no");

    let words: Vec<String> = (0..20_000).map(|number| format!("{number}x{number}")).collect();
    let large = Grammar::from_choices(&words).unwrap();
    let first = compiler.compile(&large).unwrap();
    assert!(first.memory_bytes() > 1 << 20);
    assert!(!is_same(&first, &compiler.compile(&large).unwrap()));
    assert!(is_same(&small, &compile("yes|no")));

    // One that grows too large while it is cached.
    let growing = compile("a{0,100000}");
    let mut matcher = growing.matcher();
    while growing.memory_bytes() <= 1 << 20 {
        matcher.accept(vocabulary.token_ids("a")[0]).unwrap();
    }
    compile("another");
    assert!(is_same(&small, &compile("yes|no")));
    assert!(!is_same(&growing, &compile("a{0,100000}")));
}

#[test]
fn idle_requests_are_counted_and_keep_no_old_tables() {
    const LIMIT: usize = 1 << 20;
    let vocabulary = vocabularies::json();
    let (a, b) = (vocabulary.token_ids("a")[0], vocabulary.token_ids("b")[0]);
    let compiler = Compiler::with_limits(vocabulary, Limits::default().table_bytes(LIMIT));
    let grammar = compiler.compile(&Grammar::from_regex("a{0,60000}|aab").unwrap()).unwrap();
    let (mut busy, mut idle, mut most) = (grammar.matcher(), Vec::new(), 0);
    for step in 0..60_000 {
        if step % 1000 == 0 {
            let mut matcher = grammar.matcher_after("a").unwrap();
            matcher.accept(a).unwrap();
            idle.push(matcher);
        }
        busy.accept(a).unwrap();
        most = most.max(grammar.memory_bytes());
    }
    // Two generations, each of which may have doubled a table on its way past the limit.
    assert!((2 * LIMIT..4 * LIMIT).contains(&most), "{most}");
    for matcher in &mut idle {
        assert!(matcher.is_complete());
        assert_eq!(allowed(matcher), [EOS, a.get(), b.get()]);
        matcher.rollback(1).unwrap();
        assert_eq!(allowed(matcher), [EOS, a.get()]);
    }
}

#[test]
fn large_live_states_do_not_spend_each_new_generation() {
    let vocabulary = vocabularies::json();
    let compiler =
        Compiler::with_limits(vocabulary.clone(), Limits::default().table_bytes(1 << 20));
    let source = "root ::= \"(\" root \")\" | \"[\" root \"]\" | \"<\" root \">\" | \"{\" root \"}\" | \"a\"*";
    let grammar = compiler.compile(&Grammar::from_gbnf(source).unwrap()).unwrap();
    // Each state is within the limit, and together they are well past it.
    let mut matchers =
        ["(", "[", "<", "{"].map(|open| grammar.matcher_after(open.repeat(15_000)).unwrap());
    let mut step = || {
        matchers.each_mut().map(|matcher| {
            matcher.accept(vocabulary.token_ids("a")[0]).unwrap();
            matcher.mask_view().unwrap().id()
        })
    };
    (0..4).for_each(|_| _ = step());
    // New tables would have new masks.
    assert_eq!(step(), step());
}

#[test]
fn many_threads_with_tiny_limits_agree_with_the_reference() {
    let vocabulary = vocabularies::small();
    let grammars: Vec<Grammar> =
        (0..24).map(|seed| random_grammar::grammar(&mut Rng::with_seed(seed))).collect();
    let walk = |compiler: &Compiler, seed: u64| {
        let (rng, mut compared) = (&mut Rng::with_seed(seed), 0);
        for grammar in &grammars {
            let Some(mut reference) = Reference::new(grammar) else { continue };
            let mut matcher = compiler.compile(grammar).unwrap().matcher();
            for _ in 0..4 {
                let mut expected = reference.allowed(&vocabulary);
                let actual = matcher.mask().map_or(Vec::new(), |mask| mask.iter().collect());
                assert_eq!(actual, expected, "seed {seed}, after {:?}", matcher.tokens());
                compared += 1;
                expected.retain(|&token| token != EOS);
                let Some(token) = rng.choice(expected) else { break };
                assert!(reference.feed(vocabulary.token_bytes(token.into()).unwrap()));
                matcher.accept(token).unwrap();
                if rng.bool() {
                    matcher = matcher.clone();
                    matcher.rollback(1).and_then(|()| matcher.accept(token)).unwrap();
                }
            }
        }
        compared
    };
    let tiny = Limits::default().table_bytes(0).vocabulary_cache_bytes(8000);
    let shared = Compiler::with_limits(vocabulary.clone(), tiny);
    for compiler in [&shared, &compilers(&vocabulary)[3]] {
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..8).map(|seed| scope.spawn(move || walk(compiler, seed))).collect();
            threads.into_iter().for_each(|thread| assert!(thread.join().unwrap() > grammars.len()));
        });
    }
}
