//! A model's own Jinja chat template, rendered as transformers renders it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;

use super::files::{Files, read_json, read_text};

/// Far more instructions than any real template runs for one message.
const FUEL: u64 = 1_000_000;

pub struct ChatTemplate {
    source: String,
    /// `bos_token` and its like.
    tokens: BTreeMap<String, String>,
}

impl ChatTemplate {
    /// `None` for a model that has no template.
    pub fn read(files: &Files) -> Result<Option<Self>> {
        let json = |name| files.optional(name)?.map_or(Ok(Value::Null), |path| read_json(&path));
        let (config, special) = (json("tokenizer_config.json")?, json("special_tokens_map.json")?);
        let source = match (files.optional("chat_template.jinja")?, &config["chat_template"]) {
            (Some(path), _) => read_text(&path)?,
            (None, Value::String(source)) => source.clone(),
            (None, Value::Array(named)) => {
                let default = named.iter().find(|template| template["name"] == "default");
                let source = default.and_then(|template| template["template"].as_str());
                source.context("none of the model's chat templates is called `default`")?.into()
            }
            (None, _) => return Ok(None),
        };
        let settings = [&special, &config].into_iter().filter_map(Value::as_object).flatten();
        let tokens =
            settings.filter(|(key, _)| key.ends_with("_token")).filter_map(|(key, token)| {
                Some((key.clone(), token.as_str().or(token["content"].as_str())?.to_owned()))
            });
        Ok(Some(Self { source, tokens: tokens.collect() }))
    }

    /// One user message, and the start of the assistant's reply.
    pub fn render(&self, prompt: &str) -> Result<String> {
        let mut jinja = Environment::new();
        jinja.set_trim_blocks(true);
        jinja.set_lstrip_blocks(true);
        jinja.set_fuel(Some(FUEL));
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| Err::<(), _>(failure(message)));
        jinja.add_function("strftime_now", |format: &str| {
            jiff::fmt::strtime::format(format, jiff::Timestamp::now()).map_err(failure)
        });
        let variables = context! {
            messages => [context! { role => "user", content => prompt }],
            add_generation_prompt => true,
            tools => (),
            documents => (),
            ..minijinja::Value::from_serialize(&self.tokens)
        };
        let source = without_generation_tags(&self.source);
        let rendered = jinja.render_str(&source, variables);
        rendered.map_err(|error| anyhow!("the model's chat template failed: {error}"))
    }
}

fn failure(message: impl ToString) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// transformers' own `{% generation %}` block marks text for training, and renders as its body.
fn without_generation_tags(source: &str) -> String {
    let rename = |part: &str| match part.split_once("%}") {
        Some((tag, _))
            if tag.trim_matches([' ', '-', '+']).trim_start_matches("end") == "generation" =>
        {
            part.replacen("generation", "with", 1)
        }
        _ => part.to_owned(),
    };
    source.split("{%").map(rename).collect::<Vec<_>>().join("{%")
}
