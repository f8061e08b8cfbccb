//! Reads one line of input in bounded memory. A request that cannot be read is answered, or its client would wait for ever.
//!
//! rmcp would round a long number, and takes some seventy times a message's size to parse it. So a tool's arguments are
//! cut out before rmcp sees the message, and go with it as they were written.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Read},
    sync::Arc,
};

use credence_core::text::brief;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorData, GetExtensions, RequestId, ServerJsonRpcMessage};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub const MOST_BYTES: usize = 16 << 20;
const MOST_BYTES_BESIDE_ARGUMENTS: usize = 1 << 20;
/// Each byte besides the arguments is counted as this many, for the memory that its parsed form takes during the call.
const PARSED_PER_BYTE: usize = 32;
/// Some clients write the id last, so a line that is too long is searched this far for it.
const MOST_SEARCHED_BYTES: u64 = 256 << 20;

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    Refused(Box<ServerJsonRpcMessage>),
    Ignored,
}

/// A call's arguments as JSON text, and their share of the memory for those.
#[derive(Clone)]
pub struct Written(Arc<(String, OwnedSemaphorePermit)>);

impl Written {
    pub fn text(&self) -> &str {
        &self.0.0
    }
}

pub fn read(input: &mut impl BufRead, room: &Arc<Semaphore>) -> io::Result<Line> {
    let (mut line, mut start) = (RestOfLine { input, has_ended: false }, Vec::new());
    (&mut line).take(MOST_BYTES as u64 + 1).read_to_end(&mut start)?;
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start).trim_ascii();
    let error = match start.len() {
        length if length > MOST_BYTES => invalid("a message may have 16 MiB; record the changes in several steps"),
        _ if text.is_empty() => return Ok(Line::Ignored),
        _ => match parse(text, room) {
            Ok(message) => return Ok(Line::Message(message.into())),
            Err(error) => error,
        },
    };
    let (mut heading, whole) = (Heading::default(), BufReader::new(text.chain((&mut line).take(MOST_SEARCHED_BYTES))));
    // What was found before a fault is all that there is to go by.
    let is_whole = serde_json::Deserializer::from_reader(whole).deserialize_map(&mut heading).is_ok();
    io::copy(&mut line, &mut io::sink())?;
    // Neither a response nor a notification may be answered.
    Ok(match heading.is_response || is_whole && heading.id.is_none() && heading.has_method {
        true => Line::Ignored,
        false => Line::Refused(ServerJsonRpcMessage::error(error, heading.id.flatten()).into()),
    })
}

fn invalid(cause: impl Into<String>) -> ErrorData {
    ErrorData::invalid_request(cause.into(), None)
}

fn parse(line: &[u8], room: &Arc<Semaphore>) -> Result<ClientJsonRpcMessage, ErrorData> {
    let unreadable =
        |cause: &dyn fmt::Display| ErrorData::parse_error(format!("the message is not JSON: {cause}"), None);
    let text = str::from_utf8(line).map_err(|cause| unreadable(&cause))?;
    serde_json::from_str::<IgnoredAny>(text).map_err(|cause| unreadable(&cause))?;
    let (arguments, rest) = match arguments_of(text) {
        Some(arguments) => {
            let start = arguments.as_ptr().addr() - text.as_ptr().addr();
            (arguments, [&text[..start], "{}", &text[start + arguments.len()..]])
        }
        None => ("{}", [text, "", ""]),
    };
    let beside: usize = rest.iter().map(|part| part.len()).sum();
    if beside > MOST_BYTES_BESIDE_ARGUMENTS {
        return Err(invalid("a message may have 1 MiB besides a tool's arguments"));
    }
    let mut message: ClientJsonRpcMessage = serde_json::from_str(&rest.concat())
        .map_err(|cause| invalid(format!("the message is not one of MCP: {}", brief(&cause.to_string()))))?;
    if let ClientJsonRpcMessage::Request(request) = &mut message
        && matches!(request.request, ClientRequest::CallToolRequest(_))
    {
        let share = room.clone().try_acquire_many_owned((arguments.len() + PARSED_PER_BYTE * beside) as u32);
        let share = share.map_err(|_| invalid("the calls under way take 64 MiB; wait for their answers"))?;
        request.request.extensions_mut().insert(Written(Arc::new((arguments.into(), share))));
    }
    Ok(message)
}

fn arguments_of(message: &str) -> Option<&str> {
    #[derive(Deserialize)]
    struct Request<'a> {
        method: String,
        #[serde(borrow)]
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }
    let request: Request = serde_json::from_str(message).ok()?;
    Some(request.params.arguments.filter(|_| request.method == "tools/call")?.get())
}

/// What says whether a message is to be answered, and to whom. The rest is skipped, however deep or malformed its text is.
#[derive(Default)]
struct Heading {
    /// The inner None is for an id that is not a string or a number.
    id: Option<Option<RequestId>>,
    has_method: bool,
    is_response: bool,
}

impl<'de> Visitor<'de> for &mut Heading {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key::<String>()? {
            self.has_method |= name == "method";
            self.is_response |= name == "result" || name == "error";
            if name == "id" {
                let id: Box<RawValue> = members.next_value()?;
                let id = Some(id.get()).filter(|id| id.len() <= MOST_BYTES_BESIDE_ARGUMENTS);
                self.id = Some(id.and_then(|id| serde_json::from_str(id).ok()));
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Reads up to and including the next line break.
struct RestOfLine<'a, R> {
    input: &'a mut R,
    has_ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let available = self.input.fill_buf()?;
        let mut line = available.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let length = line.read(buffer)?;
        self.has_ended = buffer[..length].ends_with(b"\n");
        self.input.consume(length);
        Ok(length)
    }
}
