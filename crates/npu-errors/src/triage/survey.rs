//! One quick pass over a chunk of a log, which counts its lines and says which searches it can skip.

/// The bytes that are tested side by side.
const LANES: usize = 64;
/// Few enough rows of lanes that a `u8` can count a lane's line breaks.
const BLOCK: usize = 32 * LANES;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Survey {
    pub newlines: u64,
    pub may_have_clue: bool,
    pub may_have_error_line: bool,
}

/// Whether a word of a clue may start with these bytes. It has no branches, so that a loop over it
/// becomes vector instructions.
#[inline(always)]
pub(super) fn may_start_clue(a: u8, b: u8, c: u8) -> bool {
    // `Error`, `Exception` or a CANN code
    ((a == b'E') & (b != b'R') & (b.cast_signed() > b'0'.cast_signed()))
        // `out of memory` and `Segmentation fault`
        | ((a == b'f') & ((c == b'm') | (c == b'u')))
        // `HCCL(40`, `what()` and `(core dumped)`
        | ((a == b'(') & ((b.cast_signed() <= b'9'.cast_signed()) | (b == b'c')))
        // `[ASSERT]` and `SIGKILL`
        | ((a == b'S') & ((b == b'S') | (b == b'I')))
        // `File "` and `Killed`
        | (((a == b'F') | (a == b'K')) & (c == b'l'))
        // `torch._dynamo.exc.Unsupported`
        | ((a == b'.') & (b == b'e'))
        // `exitcode: -9`
        | ((a == b' ') & (b == b'-'))
}

impl Survey {
    /// Of what starts in `text[..end]`.
    #[allow(unsafe_code)]
    pub fn of(text: &[u8], end: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx512bw")]
            fn with_avx512(text: &[u8], end: usize) -> Survey {
                Survey::portable(text, end)
            }
            #[target_feature(enable = "avx2")]
            fn with_avx2(text: &[u8], end: usize) -> Survey {
                Survey::portable(text, end)
            }
            if is_x86_feature_detected!("avx512bw") {
                // SAFETY: the function is safe code, and the processor has its instructions.
                return unsafe { with_avx512(text, end) };
            }
            if is_x86_feature_detected!("avx2") {
                // SAFETY: as above.
                return unsafe { with_avx2(text, end) };
            }
        }
        Self::portable(text, end)
    }

    #[inline(always)]
    fn portable(text: &[u8], end: usize) -> Self {
        let (mut survey, mut start) = (Self::default(), 0);
        while start + BLOCK <= end
            && let Some(block) = text[start..].first_chunk::<{ BLOCK + 2 }>()
        {
            let [mut newlines, mut clues, mut anchors] = [[0u8; LANES]; 3];
            for row in 0..BLOCK / LANES {
                let [a, b, c] = [0, 1, 2].map(|next| &block[row * LANES + next..][..LANES]);
                for lane in 0..LANES {
                    newlines[lane] += u8::from(a[lane] == b'\n');
                    clues[lane] |= u8::from(may_start_clue(a[lane], b[lane], c[lane]));
                    anchors[lane] |= u8::from(may_start_anchor(a[lane], c[lane]));
                }
            }
            survey.newlines += newlines.iter().map(|&count| u64::from(count)).sum::<u64>();
            survey.may_have_clue |= clues != [0; LANES];
            survey.may_have_error_line |= anchors != [0; LANES];
            start += BLOCK;
        }
        for at in start..end {
            let [a, b, c] = [0, 1, 2].map(|next| text.get(at + next).copied().unwrap_or(0));
            survey.newlines += u64::from(a == b'\n');
            survey.may_have_clue |= may_start_clue(a, b, c);
            survey.may_have_error_line |= may_start_anchor(a, c);
        }
        survey
    }
}

/// The first and third bytes of `RankID`.
#[inline(always)]
fn may_start_anchor(first: u8, third: u8) -> bool {
    (first == b'R') & (third == b'n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_seen_wherever_it_starts_before_the_end() {
        let clues = [
            "Error",
            "Exception",
            "EJ0001",
            "E19999",
            "f memory",
            "fault",
            "(40",
            "():",
            "SSERT",
            "SIG",
            "File",
            "Killed",
            "(core",
            " -9",
            ".exc",
        ];
        for word in clues.into_iter().chain(["RankID", "[ERROR] ERR00001 3.0E-04"]) {
            for at in (0..2 * LANES).chain(BLOCK - LANES..BLOCK + LANES) {
                let text = "\n".repeat(at) + word + &" ".repeat(at % 3 * BLOCK);
                for end in [at, at + 1, text.len()] {
                    let expected = Survey {
                        newlines: at as u64,
                        may_have_clue: end > at && clues.contains(&word),
                        may_have_error_line: end > at && word == "RankID",
                    };
                    assert_eq!(Survey::of(text.as_bytes(), end), expected, "{word} at {at}");
                    assert_eq!(Survey::portable(text.as_bytes(), end), expected, "{word} at {at}");
                }
            }
        }
    }
}
