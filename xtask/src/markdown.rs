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
        let opening = line.trim_start();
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
        let closes =
            |line: &&str| line.trim().starts_with(fence) && line.trim().chars().all(|c| c == mark);
        let body = &lines[index + 1..];
        let Some(length) = body.iter().position(closes) else {
            bail!("the fence on line {} is never closed", index + 1)
        };
        let unindented = |code: &&str| code[indentation(code).min(indentation(line))..].to_owned();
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
