//! Reads XML for our `pyexpat`. RustPython's own starts a thread for each document.

use rustpython_vm::function::ArgBytesLike;
use rustpython_vm::{PyObjectRef, PyResult, VirtualMachine};
use xml::common::Position;
use xml::name::OwnedName;
use xml::namespace::Namespace;
use xml::reader::{ParserConfig, XmlEvent};

use crate::interpreter::limits::stop::checkpoint;

/// Parses a whole UTF-8 document into tuples of an event's kind and its details. The last may be an
/// error.
pub fn events(document: ArgBytesLike, vm: &VirtualMachine) -> PyResult<Vec<PyObjectRef>> {
    let document = document.borrow_buf().to_vec();
    let mut reader = ParserConfig::new()
        .ignore_comments(false)
        .whitespace_to_characters(true)
        .allow_multiple_root_elements(false)
        .override_encoding(Some(xml::Encoding::Utf8))
        .ignore_invalid_encoding_declarations(true)
        .create_reader(document.as_slice());
    let name = |name: OwnedName| vm.new_pyobj((name.namespace, name.local_name, name.prefix));
    let (mut events, mut scopes) = (Vec::new(), Vec::<Namespace>::new());
    loop {
        checkpoint(vm)?;
        events.push(match reader.next() {
            Ok(XmlEvent::StartDocument { .. }) => continue,
            Ok(XmlEvent::EndDocument) => return Ok(events),
            Ok(XmlEvent::StartElement {
                name: tag,
                attributes,
                namespace,
            }) => {
                let is_new = |(prefix, uri): &(&str, &str)| {
                    let outer = scopes.last().and_then(|outer| outer.get(prefix));
                    !matches!(*prefix, "xml" | "xmlns") && outer.unwrap_or_default() != *uri
                };
                let declared: Vec<_> = namespace
                    .iter()
                    .filter(is_new)
                    .map(|pair| vm.new_pyobj(pair))
                    .collect();
                let attributes: Vec<_> = attributes
                    .into_iter()
                    .map(|it| vm.new_pyobj((name(it.name), it.value)))
                    .collect();
                scopes.push(namespace);
                vm.new_pyobj(("start", name(tag), attributes, declared))
            }
            Ok(XmlEvent::EndElement { name: tag }) => {
                scopes.pop();
                vm.new_pyobj(("end", name(tag)))
            }
            Ok(XmlEvent::Characters(text) | XmlEvent::Whitespace(text)) => {
                vm.new_pyobj(("text", text))
            }
            Ok(XmlEvent::CData(text)) => vm.new_pyobj(("cdata", text)),
            Ok(XmlEvent::Comment(text)) => vm.new_pyobj(("comment", text)),
            Ok(XmlEvent::ProcessingInstruction { name, data }) => {
                vm.new_pyobj(("instruction", name, data.unwrap_or_default()))
            }
            Ok(XmlEvent::Doctype { syntax }) => vm.new_pyobj(("doctype", syntax)),
            Err(error) => {
                let place = error.position();
                events.push(vm.new_pyobj((
                    "error",
                    error.to_string(),
                    place.row + 1,
                    place.column,
                )));
                return Ok(events);
            }
        });
    }
}
