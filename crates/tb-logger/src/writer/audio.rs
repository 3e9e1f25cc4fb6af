use crate::{Error, Result, proto};

/// A sound, encoded as 16-bit WAV.
#[derive(Clone, Debug, PartialEq)]
pub struct Audio(pub(super) proto::Audio);

impl Audio {
    /// From samples with the channels interleaved. They are clamped to between -1 and 1.
    pub fn new(samples: &[f32], channels: u16, sample_rate: u32) -> Result<Self> {
        let invalid = || {
            Error::Invalid(format!(
                "{} samples cannot be a WAV file of {channels} channels at {sample_rate} Hz",
                samples.len()
            ))
        };
        let frame_size = channels.checked_mul(2).ok_or_else(invalid)?;
        let byte_rate = sample_rate.checked_mul(frame_size.into()).filter(|&rate| rate > 0);
        let byte_rate = byte_rate.ok_or_else(invalid)?;
        let size = i32::try_from(2 * samples.len()).map_err(|_| invalid())? as u32;
        if !samples.len().is_multiple_of(channels.into()) {
            return Err(invalid());
        }

        let mut encoded = [
            &b"RIFF"[..],
            &(size + 36).to_le_bytes(),
            b"WAVEfmt \x10\0\0\0\x01\0",
            &channels.to_le_bytes(),
            &sample_rate.to_le_bytes(),
            &byte_rate.to_le_bytes(),
            &frame_size.to_le_bytes(),
            b"\x10\0data",
            &size.to_le_bytes(),
        ]
        .concat();
        let quantize = |sample: &f32| (sample.clamp(-1.0, 1.0) * 32767.0).round() as i16;
        encoded.extend(samples.iter().map(quantize).flat_map(i16::to_le_bytes));
        Ok(Self(proto::Audio {
            sample_rate: sample_rate as f32,
            channels: channels.into(),
            frames: (samples.len() / usize::from(channels)) as i64,
            encoded,
            content_type: "audio/wav".to_owned(),
        }))
    }
}
