//! The MCP server, through which an agent finds a case, reads it, records changes, asks a person and decides.
//!
//! It keeps nothing from one call to the next, so each call may go to another process.

mod arguments;
mod catalog;
mod failure;
mod line;
mod listing;
mod options;
mod pool;
mod stdio;
mod tools;

use credence_core::text::quoted;
use line::Written;
pub use options::Args;
use pool::Pool;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use stdio::Stdio;
use tokio::sync::watch;
use tools::Tools;

pub async fn run(args: Args) -> anyhow::Result<()> {
    let pool = Pool::open(args.database.resolve()?, args.schema.as_deref()).await?;
    let (stdio, input) = Stdio::open();
    Server { tools: Tools { pool, fixed: args.fixed }, input }.serve(stdio).await?.waiting().await?;
    Ok(())
}

struct Server {
    tools: Tools,
    /// Closes when standard input does.
    input: watch::Receiver<()>,
}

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
        Ok(ListToolsResult::with_all_items(catalog::published(&self.tools.fixed)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = catalog::TOOLS.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("there is no tool {}", quoted(&request.name)), None));
        };
        let arguments = context.extensions.get::<Written>().map_or("{}", Written::text);
        let (cancelled, mut input) = (|| ErrorData::internal_error("the call was cancelled", None), self.input.clone());
        // Dropping a call hangs up on the database, which rolls it back.
        let outcome = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(cancelled()),
            _ = input.changed(), if tool.kind.changes_the_case() => return Err(cancelled()),
            outcome = self.tools.call(tool, arguments) => outcome,
        };
        // Results are text only, since a client would round the numbers in structured content.
        Ok(match outcome {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.to_string())]).into(),
        })
    }
}
