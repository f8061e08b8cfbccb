//! The MCP server, through which an agent reads a case, records changes and decides.

mod catalog;
mod connection;
mod failure;
mod stdio;
mod tools;

use anyhow::ensure;
use connection::Connection;
use credence_core::Json;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use tools::Tools;

use crate::database::DatabaseArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    database: DatabaseArgs,
    /// What identifies the agent in every read and decision, such as '{"model": "underwriter-3"}'
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    meta: Option<Json>,
    /// Refuse to start unless the ready-made ledger is in this schema
    #[arg(long)]
    schema: Option<String>,
}

fn json_object(text: &str) -> anyhow::Result<Json> {
    let json = Json::parse(text)?;
    ensure!(json.is_object(), "it must be a JSON object");
    Ok(json)
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let connection = Connection::open(args.database.resolve()?, args.schema.as_deref()).await?;
    Server(Tools::new(connection, args.meta)).serve(stdio::transport()).await?.waiting().await?;
    Ok(())
}

struct Server(Tools);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("credence", env!("CARGO_PKG_VERSION")))
            .with_instructions(catalog::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(catalog::tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.0.call(&request.name, stdio::arguments_of(&request));
        // The model never sees the result of a cancelled call, so a cancelled read must not get as far as counting.
        let Some(outcome) = context.ct.run_until_cancelled(call).await else {
            return Err(ErrorData::internal_error("the call was cancelled", None));
        };
        // Results are text only, since a client would round the numbers in structured content.
        match outcome {
            Some(Ok(text)) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
            Some(Err(failure)) => Ok(CallToolResult::error(vec![ContentBlock::text(failure.to_string())]).into()),
            None => Err(ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None)),
        }
    }
}
