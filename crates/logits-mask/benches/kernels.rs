//! Each kernel beside a plain fill. `cargo xtask peers mask-kernels` adds xgrammar's.

use std::hint::black_box;

use criterion::Criterion;
use logits_mask::{Kernel, Logit, TokenMask};

const WIDTH: usize = 128_256;

fn bench_type<L: Logit>(criterion: &mut Criterion, name: &str, from_f32: fn(f32) -> L) {
    let mut random = fastrand::Rng::with_seed(0);
    for (rows, share) in [1, 64].into_iter().flat_map(|n| [(n, 0.001), (n, 0.5), (n, 0.97)]) {
        let mut mask = TokenMask::none(rows * WIDTH);
        (0..mask.len() as u32).filter(|_| random.f32() < share).for_each(|id| mask.allow(id));
        let mut logits: Vec<L> = (0..mask.len()).map(|_| from_f32(random.f32())).collect();
        let mut group = criterion.benchmark_group(format!("{name}/{rows} rows/{share} allowed"));
        group.bench_function("argmax", |b| b.iter(|| mask.argmax(black_box(&logits))));
        for kernel in Kernel::available() {
            group.bench_function(kernel.name(), |b| {
                b.iter(|| kernel.apply(mask.words(), black_box(&mut logits)));
            });
        }
        let disallowed = from_f32(f32::NEG_INFINITY);
        group.bench_function("fill", |b| b.iter(|| black_box(&mut logits).fill(disallowed)));
    }
}

fn benchmarks(criterion: &mut Criterion) {
    bench_type(criterion, "f32", |value| value);
    bench_type(criterion, "bf16", half::bf16::from_f32);
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    benchmarks(&mut criterion);
    criterion.final_summary();
}
