//! Schemas with labelled instances, from MaskBench or the official JSON Schema test suite.

use std::io;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

/// A schema and its instances.
pub struct Case {
    /// The file's name, and the group's description if the file has several.
    pub name: String,
    /// The schema's JSON.
    pub schema: String,
    /// Each instance's JSON, and whether it is valid.
    pub instances: Vec<(String, bool)>,
}

#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    description: String,
    schema: Box<RawValue>,
    #[serde(default)]
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    valid: bool,
    data: Box<RawValue>,
}

/// The cases of a folder's `.json` files, in order of name.
pub fn read(folder: &Path) -> io::Result<Vec<Case>> {
    let mut paths =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    });
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let text = std::fs::read_to_string(&path)?;
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let has_several = text.starts_with('[');
        let groups: serde_json::Result<Vec<Group>> = if has_several {
            serde_json::from_str(text)
        } else {
            serde_json::from_str(text).map(|one| vec![one])
        };
        for group in groups.map_err(|error| io::Error::other(format!("{file}: {error}")))? {
            cases.push(Case {
                name: if has_several {
                    format!("{file}: {}", group.description)
                } else {
                    file.to_string()
                },
                schema: one_line(&group.schema),
                instances: group
                    .tests
                    .iter()
                    .map(|test| (one_line(&test.data), test.valid))
                    .collect(),
            });
        }
    }
    Ok(cases)
}

/// With `", "` and `": "` as separators, keys in their order, and only the escapes that JSON needs.
fn one_line(json: &RawValue) -> String {
    let (mut rest, mut line) = (json.get(), String::new());
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '"' => {
                while rest.as_bytes()[length] != b'"' {
                    length += if rest.as_bytes()[length] == b'\\' { 2 } else { 1 };
                }
                length += 1;
                let value = serde_json::from_str::<String>(&rest[..length]);
                line += &value
                    .and_then(|value| serde_json::to_string(&value))
                    .unwrap_or_else(|_| rest[..length].to_owned());
            }
            ',' | ':' => line.extend([c, ' ']),
            _ if c.is_whitespace() => {}
            _ => line.push(c),
        }
        rest = &rest[length..];
    }
    line
}
