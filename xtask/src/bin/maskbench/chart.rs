//! The README's chart: a pair of bars for each figure, each pair on its own scale.

use crate::figures::Figures;

const BAR_START: f64 = 150.0;
const BAR_WIDTH: f64 = 380.0;

pub fn svg(ours: &Figures, theirs: &Figures, schemas: usize) -> String {
    let times = |of: &Figures| {
        [of.step_us.mean, of.step_us.p99, of.first_mask_us.p50, of.first_mask_us.mean]
    };
    let names = ["step, mean", "step, p99", "first mask, median", "first mask, mean"];
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="680" height="270" font-family="sans-serif" font-size="13" fill="#222">
<rect width="680" height="270" fill="#fff"/>
<text x="12" y="24" font-size="15" font-weight="bold">Time on {schemas} real JSON Schemas (shorter is better)</text>
"##
    );
    for (((name, ours), theirs), top) in
        names.iter().zip(times(ours)).zip(times(theirs)).zip((44..).step_by(56))
    {
        svg += &format!("<text x=\"12\" y=\"{}\">{name}</text>\n", top + 25);
        for (engine, time, colour, top) in
            [("tokenrail", ours, "#1f6feb", top), ("llguidance", theirs, "#9aa4af", top + 21)]
        {
            let width = (BAR_WIDTH * time / ours.max(theirs)).max(1.0);
            svg += &format!(
                "<rect x=\"{BAR_START}\" y=\"{top}\" width=\"{width:.1}\" height=\"18\" fill=\"{colour}\"/>\n\
                 <text x=\"{:.1}\" y=\"{}\">{engine} {time:.*} µs</text>\n",
                BAR_START + width + 6.0,
                top + 14,
                usize::from(time < 100.0),
            );
        }
    }
    svg + "</svg>\n"
}
