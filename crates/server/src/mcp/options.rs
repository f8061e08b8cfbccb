//! What the operator says when they start the server.

use anyhow::ensure;
use credence_core::{Json, assess::Scope};

use crate::database::DatabaseArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) database: DatabaseArgs,
    #[command(flatten)]
    pub(super) fixed: Fixed,
    /// Refuse to start unless the ready-made ledger is in this schema
    #[arg(long)]
    pub(super) schema: Option<String>,
}

/// What the model cannot choose.
#[derive(clap::Args)]
pub struct Fixed {
    /// What identifies the agent in every read, proposal and decision, such as '{"model": "underwriter-3"}'
    #[arg(long, value_name = "JSON", value_parser = meta)]
    pub meta: Option<Json>,
    /// What read_case shows, and what proposals and decisions depend on, such as '[{"subject": "applicant"}]' [default: the whole case]
    #[arg(long, value_name = "JSON", value_parser = scope)]
    pub scope: Option<Json>,
    /// The only case that the agent may work on
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub case: Option<String>,
    /// The only outcomes that the agent may propose or decide, such as approved,declined
    #[arg(long, value_name = "LIST", value_delimiter = ',', num_args = 1.., value_parser = outcome)]
    pub outcomes: Vec<String>,
}

fn meta(text: &str) -> anyhow::Result<Json> {
    let json = Json::parse(text)?;
    ensure!(json.is_object(), "it must be a JSON object");
    Ok(json)
}

fn scope(text: &str) -> anyhow::Result<Json> {
    let json = Json::parse(text)?;
    Scope::from_json(&json)?;
    Ok(json)
}

fn outcome(text: &str) -> anyhow::Result<String> {
    ensure!(!text.trim().is_empty(), "an outcome must not be blank");
    ensure!(!text.trim().starts_with(['[', '{', '"']), "write the outcomes with commas between them, and no brackets");
    Ok(text.trim().into())
}
