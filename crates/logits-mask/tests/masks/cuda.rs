//! The CUDA host code and kernel source on the stand-in, against the CPU kernels, bit for bit.

use fastrand::Rng;
use half::{bf16, f16};
use logits_mask::cuda::{DeviceBitmask, DeviceLogits, Dtype, Error, Masker, Stream};
use logits_mask::{BatchPlan, Bitmask, Kernel, LayeredMask, Logit, RowPair};

use crate::layered::Masks;
use crate::random_words;
use crate::stand_in::StandIn;

const MASKS: usize = 24;

/// Logits of random bits on the device, and what they should become. They end where their
/// allocation does, and what lies before and between the rows must not change.
struct Batch {
    logits: DeviceLogits,
    dtype: Dtype,
    rows: usize,
    width: usize,
    allocation: u64,
    expected: Vec<u8>,
    first_byte: usize,
    stride_bytes: usize,
}

impl Batch {
    fn random(gpu: &mut StandIn, random: &mut Rng, rows: usize, width: usize) -> Self {
        let (dtype, size) = [(Dtype::F32, 4), (Dtype::F16, 2), (Dtype::Bf16, 2)][random.usize(..3)];
        let (skipped, stride) = (random.usize(..8), width + [0, 1, 3, 8][random.usize(..4)]);
        let mut expected = vec![0; (skipped + (rows - 1) * stride + width) * size];
        random.fill(&mut expected);
        let (allocation, first_byte) = (gpu.upload(&expected), skipped * size);
        let address = allocation + first_byte as u64;
        let logits = DeviceLogits::strided(address, dtype, rows, width, stride).unwrap();
        let stride_bytes = stride * size;
        Self { logits, dtype, rows, width, allocation, expected, first_byte, stride_bytes }
    }

    /// Masks a row of `expected` with the CPU's kernel.
    fn expect(&mut self, row: usize, words: &[i32]) {
        fn mask<L: Logit, const N: usize>(
            (bytes, width, words): (&mut [u8], usize, &[i32]),
            read: fn([u8; N]) -> L,
            write: fn(L) -> [u8; N],
        ) {
            let stored = &mut bytes.as_chunks_mut().0[..width];
            let mut logits: Vec<L> = stored.iter().copied().map(read).collect();
            Kernel::best().apply(words, &mut logits);
            stored.iter_mut().zip(logits).for_each(|(bytes, logit)| *bytes = write(logit));
        }
        let job =
            (&mut self.expected[self.first_byte + row * self.stride_bytes..], self.width, words);
        match self.dtype {
            Dtype::F16 => mask(job, f16::from_ne_bytes, f16::to_ne_bytes),
            Dtype::Bf16 => mask(job, bf16::from_ne_bytes, bf16::to_ne_bytes),
            _ => mask(job, f32::from_ne_bytes, f32::to_ne_bytes),
        }
    }

    fn apply(
        &mut self,
        masker: &mut Masker,
        masks: &[(usize, LayeredMask<'_>)],
        stream: Stream,
    ) -> Result<(), Error> {
        // SAFETY: here and below, the stand-in checks the stream and every address.
        unsafe { masker.apply_layered(masks.iter().copied(), self.logits, stream) }?;
        let mut words = vec![0; self.width.div_ceil(32)];
        for (row, mask) in masks {
            mask.write(&mut words);
            self.expect(*row, &words);
        }
        Ok(())
    }

    /// Most of the rows, out of order.
    fn some_rows(&self, random: &mut Rng) -> Vec<usize> {
        let mut rows: Vec<_> = (0..self.rows).collect();
        random.shuffle(&mut rows);
        rows.truncate(self.rows - self.rows / 3);
        rows
    }

    fn choose<'a>(&self, random: &mut Rng, masks: &'a Masks) -> Vec<(usize, LayeredMask<'a>)> {
        let rows = self.some_rows(random).into_iter();
        rows.map(|row| (row, masks.get(random.usize(..MASKS)))).collect()
    }

    fn is_as_expected(&self, gpu: &StandIn) -> bool {
        gpu.download(self.allocation, self.expected.len()) == self.expected
    }
}

/// Around a group of logits, a word and a chunk.
const WIDTHS: [usize; 12] = [1, 3, 7, 8, 9, 31, 32, 33, 1000, 8191, 8192, 16_387];

#[test]
fn layered_masks_at_any_width_stride_and_alignment() {
    let Some(mut gpu) = StandIn::on_device(1) else { return };
    let (random, streams) = (&mut Rng::with_seed(1), gpu.streams());
    for width in WIDTHS {
        // Narrower than the logits, as wide, and wider.
        for words in [width / 64, width.div_ceil(32), width / 32 + 9] {
            let (masks, mut masker) =
                (Masks::random(random, words, MASKS), Masker::new(1).unwrap());
            let (mut batch, stream) =
                (Batch::random(&mut gpu, random, 4, width), streams[words % 3]);
            batch.apply(&mut masker, &batch.choose(random, &masks), stream).unwrap();
            gpu.wait(stream);
            assert!(batch.is_as_expected(&gpu), "{width} logits, {words} words");
        }
    }
}

#[test]
fn plain_bitmasks_on_the_host_and_on_the_device() {
    let Some(mut gpu) = StandIn::on_device(0) else { return };
    let (random, mut masker) = (&mut Rng::with_seed(2), Masker::new(0).unwrap());
    for (width, is_on_device) in
        WIDTHS.into_iter().flat_map(|width| [(width, false), (width, true)])
    {
        let mut batch = Batch::random(&mut gpu, random, 4, width);
        let words = if random.bool() { width.div_ceil(32) } else { width.div_ceil(64) };
        let (stride, rows) = (words + random.usize(..3), batch.some_rows(random));
        let pairs = rows.into_iter().map(|logits| RowPair { mask: random.usize(..3), logits });
        let plan = BatchPlan::from_pairs(pairs, 3, 4).unwrap();
        let mut bitmask = random_words(random, 2 * stride + words);
        for pair in plan.pairs() {
            batch.expect(pair.logits, &bitmask[pair.mask * stride..][..words]);
        }
        let queued = if is_on_device {
            let bytes: Vec<u8> = bitmask.iter().flat_map(|word| word.to_ne_bytes()).collect();
            let bitmask = DeviceBitmask::strided(gpu.upload(&bytes), 3, words, stride).unwrap();
            // SAFETY: see `Batch::apply`.
            unsafe { masker.apply_device_bitmask(&plan, bitmask, batch.logits, Stream::DEFAULT) }
        } else {
            let bitmask = Bitmask::strided(&bitmask, words, stride).unwrap();
            // SAFETY: see `Batch::apply`.
            unsafe { masker.apply_bitmask(&plan, bitmask, batch.logits, Stream::DEFAULT) }
        };
        queued.unwrap();
        bitmask.fill(0);
        gpu.wait(Stream::DEFAULT);
        assert!(batch.is_as_expected(&gpu), "{width} logits, on the device: {is_on_device}");
    }
}

#[test]
fn the_host_runs_ahead_on_several_streams_with_a_pool_of_any_size() {
    let Some(mut gpu) = StandIn::on_device(0) else { return };
    gpu.set("limit_threads", 3);
    let (random, streams) = (&mut Rng::with_seed(3), gpu.streams());
    let masks = Masks::random(random, 100, MASKS);
    for pool_bytes in [0, 399, 400, 3000, 12_000, 1 << 20] {
        let (mut masker, waits) =
            (Masker::with_pool_bytes(0, pool_bytes).unwrap(), gpu.get("waits"));
        let mut steps = Vec::new();
        for _ in 0..40 {
            let (mut batch, stream) =
                (Batch::random(&mut gpu, random, 3, 3200), random.choice(streams));
            batch.apply(&mut masker, &batch.choose(random, &masks), stream.unwrap()).unwrap();
            steps.push((batch, stream.unwrap()));
        }
        assert_eq!(gpu.get("waits"), waits, "the host waited");
        assert!(!steps[0].0.is_as_expected(&gpu), "the stand-in did not hold the work back");
        for (batch, stream) in steps.iter().rev() {
            gpu.wait(*stream);
            assert!(batch.is_as_expected(&gpu), "a pool of {pool_bytes} bytes");
        }
    }
}

#[test]
fn memory_is_bounded_however_far_the_host_runs_ahead() {
    let Some(mut gpu) = StandIn::on_device(0) else { return };
    gpu.set("limit_threads", 1);
    let (random, mut masker) = (&mut Rng::with_seed(4), Masker::with_pool_bytes(0, 999).unwrap());
    let (masks, mut batches) = (Masks::random(random, 4, MASKS), Vec::new());
    // One step outgrows an ordinary buffer, and one all the buffers together.
    let long_list: Vec<u32> = (0..17_000_000).map(|index| index % 50 * 2).collect();
    for step in 0..700 {
        let mut batch = Batch::random(&mut gpu, random, 2, 128);
        let chosen = match step {
            300 => vec![(0, masks.get(0).id(99).listed(&long_list[..100_000]))],
            699 => vec![(1, LayeredMask::default().listed(&long_list))],
            _ => batch.choose(random, &masks),
        };
        assert!(gpu.get("device_bytes") < 65 << 20);
        batch.apply(&mut masker, &chosen, Stream::DEFAULT).unwrap();
        batches.push(batch);
    }
    // This waits for the steps in flight.
    drop(masker);
    assert!(batches.iter().all(|batch| batch.is_as_expected(&gpu)));
}

#[test]
fn what_the_device_has_is_not_sent_again() {
    let Some(mut gpu) = StandIn::on_device(0) else { return };
    gpu.set("limit_threads", 2);
    let (random, mut masker) = (&mut Rng::with_seed(5), Masker::new(0).unwrap());
    let (layer, listed) = (random_words(random, 4008), Vec::from_iter(0..100));
    let mask = LayeredMask::new([(7, &layer[..])]).unwrap().listed(&listed).id(7);
    let before = gpu.get("bytes_copied");
    for expected in [3 * 56 + 4 * 4108, 6 * 56 + 4 * 4108] {
        let mut batch = Batch::random(&mut gpu, random, 3, 128_256);
        batch.apply(&mut masker, &[(0, mask), (1, mask), (2, mask)], Stream::DEFAULT).unwrap();
        gpu.wait(Stream::DEFAULT);
        assert!(batch.is_as_expected(&gpu));
        assert_eq!(masker.bytes_sent(), expected);
        assert_eq!(u64::try_from(gpu.get("bytes_copied") - before), Ok(expected));
    }
}

#[test]
fn after_any_failure_of_the_driver_nothing_leaks_and_the_next_step_is_right() {
    let Some(mut gpu) = StandIn::on_device(0) else { return };
    gpu.set("limit_threads", 2);
    let (random, streams) = (&mut Rng::with_seed(6), gpu.streams());
    let masks = Masks::random(random, 10, MASKS);
    let chosen: Vec<_> = (0..MASKS).map(|index| (index, masks.get(index))).collect();
    for calls in 0.. {
        let [mut first, mut second, mut next] =
            [(); 3].map(|()| Batch::random(&mut gpu, random, MASKS, 320));
        gpu.set("fail_after", calls);
        let Ok(mut masker) = Masker::new(0) else { continue };
        let result = first
            .apply(&mut masker, &chosen[..4], streams[0])
            .and_then(|()| second.apply(&mut masker, &chosen, streams[1]));
        gpu.set("fail_after", -1);
        next.apply(&mut masker, &chosen, streams[2]).unwrap();
        gpu.wait(streams[2]);
        assert!(next.is_as_expected(&gpu), "after a failure of call {calls}");
        match result {
            Err(error) => assert!(error.to_string().ends_with("with CUDA_ERROR_OUT_OF_MEMORY")),
            Ok(()) => return assert!(calls > 15),
        }
    }
}

#[test]
fn a_result_that_has_no_name_is_an_error_too() {
    let Some(gpu) = StandIn::on_device(0) else { return };
    for code in [46, 226, 810, 912, 99_999] {
        gpu.set("fail_with", code);
        gpu.set("fail_after", 0);
        let error = Masker::new(0).map(drop).unwrap_err().to_string();
        assert!(error.ends_with(&format!("failed with error {code}")), "{error}");
    }
}

#[test]
fn bad_calls_are_errors_and_queue_nothing() {
    let Some(mut gpu) = StandIn::on_device(0) else { return };
    let (random, mut masker) = (&mut Rng::with_seed(7), Masker::new(0).unwrap());
    let (mut batch, mask) = (Batch::random(&mut gpu, random, 2, 40), LayeredMask::default());
    let [stream, _, captured] = gpu.streams();
    gpu.begin_capture(captured);
    let plan = BatchPlan::new([(0, 1)], [(0, 1)]).unwrap();
    let mut plain = |words: &[i32], width| {
        // SAFETY: see `Batch::apply`.
        unsafe { masker.apply_bitmask(&plan, Bitmask::new(words, width)?, batch.logits, stream) }
    };
    let logits = |address, rows, width, stride| {
        DeviceLogits::strided(address, Dtype::F32, rows, width, stride).map(drop)
    };
    for (result, expected) in [
        (plain(&[0; 3], 1), "needs 2 rows of bitmask"),
        (plain(&[0; 6], 3), "too wide"),
        (batch.apply(&mut masker, &[(0, mask), (2, mask)], stream), "no row 2 of logits"),
        (batch.apply(&mut masker, &[(1, mask), (0, mask), (1, mask)], stream), "two masks"),
        (batch.apply(&mut masker, &[(0, mask)], captured), "CUDA graph"),
        (Masker::new(2).map(drop), "no CUDA device 2: the driver has 2"),
        (logits(0, 1, 8, 8), "null"),
        (logits(258, 1, 8, 8), "not aligned"),
        (logits(256, 2, 8, 7), "overlap"),
        (logits(256, 1, 0, 0), "empty"),
        (logits(256, 1, 1 << 29, 1 << 29), "longer than"),
        (logits(256, 2, 8, usize::MAX), "past the last address"),
        (logits(256, usize::MAX, 8, usize::MAX), "limit"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    batch.apply(&mut masker, &[], stream).unwrap();
    gpu.wait(stream);
    assert!(batch.is_as_expected(&gpu) && masker.bytes_sent() == 0);
}

#[test]
fn the_stand_in_sees_an_access_one_logit_out_of_bounds_and_a_leak() {
    let Some(mut gpu) = StandIn::on_device(0) else { return };
    let mut masker = Masker::new(0).unwrap();
    assert!(gpu.get("live_objects") > 0);
    let logits = DeviceLogits::new(gpu.upload(&[0; 32]), Dtype::F16, 1, 17).unwrap();
    // SAFETY: see `Batch::apply`.
    unsafe { masker.apply_layered([(0, LayeredMask::default())], logits, Stream::DEFAULT) }
        .unwrap();
    gpu.wait(Stream::DEFAULT);
    assert_eq!(gpu.get("take_faults"), 1);
}

#[test]
fn a_machine_without_a_driver_gets_an_error() {
    const NAME: &str = "cuda::a_machine_without_a_driver_gets_an_error";
    if std::env::var_os("IS_CHILD_TEST").is_none() {
        // In a process of its own, which has not loaded the stand-in.
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--exact", NAME]).env("IS_CHILD_TEST", "1").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        return assert!(printed.contains("1 passed"), "{printed}");
    }
    // SAFETY: it only tries to load the driver.
    let is_present = |name: &str| unsafe { libloading::Library::new(name) }.is_ok();
    if ["libcuda.so.1", "libcuda.so", "nvcuda.dll"].into_iter().any(is_present) {
        return test_oracles::skip("this machine has a CUDA driver");
    }
    assert!(Masker::new(0).unwrap_err().to_string().starts_with("no CUDA driver: "));
}
