//! A call as one JSON object.

use clscope_record::{Extra, Origin};
use clscope_stack::Frame;
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use crate::{Decoder, List, Style, Value, spell};

#[derive(Serialize)]
struct Line<'a> {
    name: &'static str,
    pid: u32,
    tid: u32,
    /// Nanoseconds since the Unix epoch.
    start_ns: u64,
    duration_ns: Option<u64>,
    args: Arguments<'a>,
    result: Option<Json<'a>>,
    status: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Json<'a>>,
    #[serde(skip_serializing_if = "is_false")]
    unfinished: bool,
    #[serde(skip_serializing_if = "is_false")]
    untraced: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    build_logs: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stack: Vec<StackFrame<'a>>,
}

#[derive(Serialize)]
struct StackFrame<'a> {
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    module: String,
    offset: u64,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// The object for a call that began at `unix_ns`.
pub(crate) fn line<'a>(
    decoder: Decoder<'a>,
    style: Style,
    origin: &Origin,
    unix_ns: u64,
    stack: &'a [Frame],
) -> String {
    let call = decoder.call;
    let json = |value| Json { decoder, style, value };
    let frame = |frame: &'a Frame| StackFrame {
        function: frame.function.as_deref(),
        file: frame.file.as_deref(),
        line: frame.line,
        module: frame.module.display().to_string(),
        offset: frame.offset,
    };
    let line = Line {
        name: call.function.name(),
        pid: origin.pid,
        tid: origin.tid,
        start_ns: unix_ns,
        duration_ns: call.end_ns.map(|_| call.duration_ns()),
        args: Arguments(json(Value::Null)),
        result: decoder.result().map(json),
        status: call.end_ns.map(|_| call.status),
        error: call.failed().then(|| json(Decoder::status(call.status))),
        unfinished: call.end_ns.is_none(),
        untraced: call.extras(Extra::Untraced).next().is_some(),
        build_logs: call
            .extras(Extra::BuildLog)
            .map(|log| String::from_utf8_lossy(log.bytes).into_owned())
            .collect(),
        stack: stack.iter().map(frame).collect(),
    };
    serde_json::to_string(&line).unwrap_or_default()
}

#[derive(Clone, Copy)]
struct Json<'a> {
    decoder: Decoder<'a>,
    style: Style,
    value: Value<'a>,
}

struct Arguments<'a>(Json<'a>);

impl Serialize for Arguments<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let decoder = self.0.decoder;
        let params = decoder.call.function.params().iter().enumerate();
        out.collect_map(
            params.map(|(index, param)| (param.name, Json { value: decoder.argument(index), ..self.0 })),
        )
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Null => out.serialize_none(),
            Value::Signed(number) => out.serialize_i64(number),
            Value::Unsigned(number) => out.serialize_u64(number),
            Value::Float(number) => out.serialize_f32(number),
            Value::Text(text) => out.serialize_str(&String::from_utf8_lossy(text.bytes)),
            Value::WideText(text) => out.serialize_str(&spell::narrow(text)),
            Value::List(list) => {
                let mut items = Vec::new();
                self.decoder.each(list, &mut |field, value| {
                    items.push((field, Self { value, ..*self }));
                    true
                });
                if let List::Struct { .. } = list {
                    let mut map = out.serialize_map(None)?;
                    items.iter().try_for_each(|(field, value)| {
                        map.serialize_entry(field.unwrap_or_default(), value)
                    })?;
                    map.end()
                } else {
                    let mut sequence = out.serialize_seq(None)?;
                    items.iter().try_for_each(|(_, value)| sequence.serialize_element(value))?;
                    sequence.end()
                }
            }
            value => {
                let value = if let Value::FloatBits { bits, .. } = value { Value::Hex(bits) } else { value };
                let mut text = String::new();
                self.style.write_value(self.decoder, value, &mut text);
                out.serialize_str(&text)
            }
        }
    }
}
