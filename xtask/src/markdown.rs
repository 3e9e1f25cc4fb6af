//! The fenced blocks of a Markdown document.

use anyhow::{Result, bail};

pub struct Block {
    /// The line of its first line of code, from 1.
    pub line: usize,
    /// What follows the opening fence, such as `rust,no_run`.
    pub info: String,
    pub lines: Vec<String>,
}

/// The first block that opens at or after the line with this index.
pub fn next_block(lines: &[&str], from: usize) -> Result<Option<Block>> {
    for (index, line) in lines.iter().enumerate().skip(from) {
        let (margin, opening) = line.split_at(margin_width(line));
        let Some(mark) =
            ['`', '~'].into_iter().find(|&mark| opening.starts_with(&String::from_iter([mark; 3])))
        else {
            continue;
        };
        let (fence, info) =
            opening.split_at(opening.len() - opening.trim_start_matches(mark).len());
        if mark == '`' && info.contains('`') {
            continue;
        }
        let quotes = margin.matches('>').count();
        let closes = |line: &&str| {
            let line = unquoted(line, quotes).trim();
            line.starts_with(fence) && line.chars().all(|c| c == mark)
        };
        let body = &lines[index + 1..];
        let Some(length) = body.iter().position(closes) else {
            bail!("the fence on line {} is never closed", index + 1)
        };
        let columns = unquoted(margin, quotes).len();
        let unindented = |code: &&str| {
            let code = unquoted(code, quotes);
            code[indentation(code).min(columns)..].to_owned()
        };
        return Ok(Some(Block {
            line: index + 2,
            info: info.trim().to_owned(),
            lines: body[..length].iter().map(unindented).collect(),
        }));
    }
    Ok(None)
}

pub fn blocks(lines: &[&str]) -> Result<Vec<Block>> {
    let mut blocks: Vec<Block> = Vec::new();
    while let Some(block) =
        next_block(lines, blocks.last().map_or(0, |last| last.line + last.lines.len()))?
    {
        blocks.push(block);
    }
    Ok(blocks)
}

/// The count of leading spaces and tabs.
pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The width of the indentation, quote marks and list markers before a line's text.
pub fn margin_width(line: &str) -> usize {
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '>']);
        let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '#');
        let markers: &[char] = if after_number == rest { &['-', '*', '+'] } else { &['.', ')'] };
        match after_number.strip_prefix(markers).filter(|text| text.starts_with([' ', '\t'])) {
            Some(text) => rest = text,
            None => return line.len() - rest.len(),
        }
    }
}

fn unquoted(line: &str, quotes: usize) -> &str {
    line.splitn(quotes + 1, '>').last().unwrap_or(line)
}
