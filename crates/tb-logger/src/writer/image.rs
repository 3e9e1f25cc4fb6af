use png::ColorType;

use crate::{Error, Result, proto};

/// A picture, encoded as PNG.
#[derive(Clone, Debug, PartialEq)]
pub struct Image(pub(super) proto::Image);

impl Image {
    /// From bytes in height, width, channel order. The length says whether they are grey, grey
    /// with alpha, RGB or RGBA.
    pub fn from_pixels(width: u32, height: u32, pixels: &[u8]) -> Result<Self> {
        let color = color_type(width, height, pixels.len())?;
        let mut encoded = Vec::new();
        let mut encoder = png::Encoder::new(&mut encoded, width, height);
        encoder.set_color(color);
        encoder.set_compression(png::Compression::Fast);
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(pixels).and_then(|()| writer.finish()))
            .map_err(|error| Error::Invalid(format!("the image cannot be a PNG: {error}")))?;
        let channels = color.samples() as i32;
        Ok(Self(proto::Image { height: height as i32, width: width as i32, channels, encoded }))
    }

    /// From floats in channel, height, width order, as a model has them. They are clamped to
    /// between 0 and 1.
    pub fn from_planes(width: u32, height: u32, planes: &[f32]) -> Result<Self> {
        let channels = color_type(width, height, planes.len())?.samples();
        let area = planes.len() / channels;
        let sample = |index| planes[index % channels * area + index / channels];
        let pixels: Vec<_> =
            (0..planes.len()).map(|index| (sample(index) * 255.0).round() as u8).collect();
        Self::from_pixels(width, height, &pixels)
    }
}

fn color_type(width: u32, height: u32, len: usize) -> Result<ColorType> {
    let area = u128::from(width) * u128::from(height);
    [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba]
        .into_iter()
        .find(|color| area > 0 && area * color.samples() as u128 == len as u128)
        .ok_or_else(|| {
            Error::Invalid(format!(
                "{len} values are not 1 to 4 channels of {width} by {height} pixels"
            ))
        })
}
