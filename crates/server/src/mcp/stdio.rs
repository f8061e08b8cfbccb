//! Standard input and output, a message to a line.

use std::{
    io::{self, BufRead, Write},
    sync::Arc,
    thread,
};

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::sync::{Semaphore, mpsc, watch};

use super::line;

/// How much memory the calls that are under way may keep.
const MOST_PENDING_BYTES: usize = 4 * line::MOST_BYTES;

pub struct Stdio(mpsc::Receiver<ClientJsonRpcMessage>);

impl Stdio {
    /// The second result closes when the input ends.
    pub fn open() -> (Self, watch::Receiver<()>) {
        let ((sender, messages), (is_open, input)) = (mpsc::channel(16), watch::channel(()));
        thread::spawn(move || {
            let _is_open = is_open;
            // However the reading ends, both channels close, and rmcp then ends the session.
            read_all(&mut io::stdin().lock(), &sender)
        });
        (Self(messages), input)
    }
}

fn read_all(input: &mut impl BufRead, messages: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let room = Arc::new(Semaphore::new(MOST_PENDING_BYTES));
    while !input.fill_buf()?.is_empty() {
        match line::read(input, &room)? {
            line::Line::Message(message) => messages.blocking_send(*message).map_err(io::Error::other)?,
            line::Line::Refused(answer) => write(&answer)?,
            line::Line::Ignored => {}
        }
    }
    Ok(())
}

fn write(message: &ServerJsonRpcMessage) -> io::Result<()> {
    let (text, mut output) = (serde_json::to_string(message)?, io::stdout().lock());
    writeln!(output, "{text}").and_then(|()| output.flush())
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    /// A blocking task runs to its end, so a line is never left half written.
    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let writing = tokio::task::spawn_blocking(move || write(&message));
        async { writing.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
